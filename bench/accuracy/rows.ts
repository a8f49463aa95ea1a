// Each function measures one row of the benchmark's tables.
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { load, type Model, type Tensor } from 'netfold';
import { root } from '../../tools/lib/paths.js';
import { capture } from '../../tools/lib/process.js';
import type { Cost } from './cost.js';
import { SCORED } from './photos.js';
import { Quantized } from './quantized.js';
import { PEER_SETTINGS, reference, sharedPath } from './references.js';
import { cosine, countMatches, decodeMask, type Detection, mean, percentEqual, topClass } from './scores.js';
import { exported, type Subject } from './subjects.js';

/** Cells by their column's heading. */
export type Row = Record<string, string>;

const percent = (value: number): string => `${value.toFixed(1)}%`;

async function withOnnxFile<T>(model: Model, use: (path: string) => Promise<T>): Promise<T> {
  const folder = await mkdtemp(join(tmpdir(), 'netfold-accuracy-'));
  try {
    await writeFile(join(folder, 'model.onnx'), await model.save({ format: 'onnx' }));
    return await use(join(folder, 'model.onnx'));
  } finally {
    await rm(folder, { recursive: true });
  }
}

async function withQuantized(subject: Subject, measure: (quantized: Quantized) => Promise<Row>): Promise<Row> {
  const quantized = await Quantized.of(subject);
  const size = { 'Times smaller': (await quantized.timesSmaller()).toFixed(2), 'Int8 layers': quantized.int8Layers };
  const row = { ...(await measure(quantized)), ...size };
  quantized.dispose();
  return row;
}

/** With `peer`, onnxruntime's quantizer has its turn too. */
export function classifierRow(subject: Subject, peer: boolean): Promise<Row> {
  return withQuantized(subject, async (quantized) => {
    const { path, photos } = quantized;
    const byPeer = async (model: string, setting?: string): Promise<number[]> =>
      (await photos.peerOutputs(model, setting)).map(topClass);
    const float = await byPeer(path);
    const ours = await quantized.answers('int8', ([scores = new Float32Array()]) => topClass(scores));

    let best = { agreement: -1, setting: '' };
    const quantizeByPeer = async (model: string): Promise<void> => {
      for (const setting of PEER_SETTINGS) {
        const agreement = percentEqual(await byPeer(model, setting), float);
        if (agreement > best.agreement) best = { agreement, setting };
      }
    };
    if (peer) await (path.endsWith('.onnx') ? quantizeByPeer(path) : withOnnxFile(quantized.float, quantizeByPeer));
    return {
      'Top-1, float': percent(percentEqual(float, SCORED)),
      'Top-1, int8': percent(percentEqual(ours, SCORED)),
      'Top-1, exported': percent(percentEqual(await withOnnxFile(quantized.int8, byPeer), SCORED)),
      Agreement: percent(percentEqual(ours, float)),
      ...(peer && { "onnxruntime's best agreement": `${percent(best.agreement)} (${best.setting})` }),
    };
  });
}

export function detectorRow(subject: Subject, decode: (outputs: Float32Array[]) => Detection[]): Promise<Row> {
  return withQuantized(subject, async (quantized) => {
    const [expected, actual] = [await quantized.answers('float', decode), await quantized.answers('int8', decode)];
    const matches = expected.reduce((sum, wanted, i) => sum + countMatches(wanted, actual[i] ?? []), 0);
    const [ofFloat, ofInt8] = [expected.flat().length, actual.flat().length];
    return {
      Agreement: percent((200 * matches) / (ofFloat + ofInt8)),
      Of: `${String(ofFloat)} float and ${String(ofInt8)} int8 boxes`,
    };
  });
}

/** For heavy models, whose scores settle on fewer photos. */
const EVERY_SIXTH = SCORED.filter((_, i) => i % 6 === 0);

export function maskRow(subject: Subject): Promise<Row> {
  return withQuantized(subject, async (quantized) => {
    const expected = await quantized.answers('float', decodeMask, EVERY_SIXTH);
    const actual = await quantized.answers('int8', decodeMask, EVERY_SIXTH);
    return {
      Agreement: percent(mean(expected.map((mask, i) => percentEqual(mask, actual[i] ?? [])))),
      Of: `the pixels of ${String(EVERY_SIXTH.length)} photos`,
    };
  });
}

function meanCosine(expected: Float32Array[], actual: Float32Array[]): string {
  return mean(expected.map((wanted, i) => cosine(wanted, actual[i] ?? new Float32Array()))).toFixed(4);
}

export function pictureEmbedderRow(subject: Subject): Promise<Row> {
  return withQuantized(subject, async (quantized) => {
    const embeddings = (which: 'float' | 'int8'): Promise<Float32Array[]> =>
      quantized.answers(which, ([embedding = new Float32Array()]) => embedding, EVERY_SIXTH);
    const [expected, actual] = [await embeddings('float'), await embeddings('int8')];
    return { 'Mean cosine': meanCosine(expected, actual), Photos: String(EVERY_SIXTH.length) };
  });
}

/** The mean of each sentence's token embeddings. */
async function embed(model: Model, sentences: number[][]): Promise<Float32Array[]> {
  const session = await model.createSession();
  const embeddings: Float32Array[] = [];
  for (const ids of sentences) {
    const list = (values: number[]): Tensor => ({
      type: 'int64',
      dims: [1, ids.length],
      data: BigInt64Array.from(values, BigInt),
    });
    const feeds = {
      input_ids: list(ids),
      attention_mask: list(ids.map(() => 1)),
      token_type_ids: list(ids.map(() => 0)),
    };
    const tokens = Object.values(await session.run(feeds))[0]?.data as Float32Array;
    const width = tokens.length / ids.length;
    embeddings.push(
      new Float32Array(width).map((_, i) => mean(ids.map((_id, token) => tokens[token * width + i] ?? NaN))),
    );
  }
  session.dispose();
  return embeddings;
}

export async function embeddingRow(): Promise<Row> {
  const tokenized = await reference('tokenize', [sharedPath('photos', 'labels.txt')], 'json');
  const sentences = JSON.parse(await readFile(tokenized, 'utf8')) as number[][];
  const float = await (await load(await exported('minilm'))).optimize();
  const int8 = await float.quantize({ mode: 'dynamic' });
  const [expected, actual] = [await embed(float, sentences), await embed(int8, sentences)];
  return {
    'Mean cosine': meanCosine(expected, actual),
    Sentences: String(sentences.length),
    'Times smaller': ((await float.save()).length / (await int8.save()).length).toFixed(2),
  };
}

export async function costRow(subject: string, photos: number): Promise<Row> {
  const script = join(root, 'bench', 'accuracy', 'cost.ts');
  const cost = JSON.parse(
    await capture(process.execPath, ['--import', 'tsx', script, subject, String(photos)]),
  ) as Cost;
  return {
    'CPU time, s': cost.quantizeSeconds.toFixed(1),
    'A float run, ms': (1000 * cost.runSeconds).toFixed(0),
    'In float runs': (cost.quantizeSeconds / cost.runSeconds).toFixed(0),
    'Peak memory, MB': cost.peakMegabytes.toFixed(0),
  };
}
