import { appendFileSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createSession, load, type Model, openSamples, type QuantizeOptions } from 'netfold';
import { cacheDir, root } from '../../tools/lib/paths.js';
import { capture, progress } from '../../tools/lib/process.js';
import { languageModelFolder } from '../../tools/setup/language-models.js';
import { ensurePython } from '../../tools/setup/python.js';
import { markdownTable } from '../report.js';

interface Subject {
  readonly name: string;
  readonly bytes: number;
  /** An ONNX model for onnxruntime to run, or the logits that netfold gave. */
  readonly file: string;
  readonly seconds?: number;
}

const FLOAT = languageModelFolder('smollm2-genai');
const PEER = join(languageModelFolder('smollm2-genai-int4'), 'model.onnx');
const OUT = join(cacheDir, 'int4');

async function reference(command: 'texts' | 'scores', ...others: string[]): Promise<void> {
  await capture(await ensurePython(), [join(root, 'bench', 'int4', 'divergence.py'), command, FLOAT, OUT, ...others]);
}

/** Of all threads, so the engine's compiler counts too. */
function processorSeconds(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}

/** Prints how long each stage took, and the longest wait for news of it. */
async function quantize(model: Model, options: QuantizeOptions): Promise<{ small: Model; seconds: number }> {
  const stages = new Map<string, number>();
  const start = processorSeconds();
  let [last, longest] = [start, 0];
  const small = await model.quantize({
    ...options,
    onProgress({ step }) {
      const now = processorSeconds();
      if (!stages.has(step)) progress(`  ${step}`);
      stages.set(step, (stages.get(step) ?? 0) + now - last);
      [last, longest] = [now, Math.max(longest, now - last)];
    },
  });
  const seconds = processorSeconds() - start;
  const parts = [...stages].map(([step, time]) => `${step} ${time.toFixed(0)} s`);
  console.log(`${parts.join(', ')}; at most ${longest.toFixed(1)} s between two reports of progress.`);
  const { summary, layers } = small.quantization!.verdict;
  console.log(summary, layers);
  console.log(`The process has peaked at ${(process.resourceUsage().maxRSS / 1e3).toFixed(0)} MB.\n`);
  return { small, seconds };
}

async function writeLogits(model: Model, saved: Uint8Array, path: string): Promise<void> {
  const windows = JSON.parse(readFileSync(join(OUT, 'held-out.json'), 'utf8')) as number[][];
  const session = await createSession(saved);
  rmSync(path, { force: true });
  // Any text's sample has an empty cache.
  for await (const { feeds } of await openSamples(model, [{ text: 'a' }])) {
    for (const ids of windows) {
      const row = (values: number[]) =>
        ({ type: 'int64', dims: [1, ids.length], data: BigInt64Array.from(values, BigInt) }) as const;
      const { logits } = await session.run({ ...feeds, input_ids: row(ids), attention_mask: row(ids.map(() => 1)) });
      appendFileSync(path, new Uint8Array(logits!.data.buffer, logits!.data.byteOffset, logits!.data.byteLength));
    }
  }
  session.dispose();
}

export async function measure(): Promise<void> {
  mkdirSync(OUT, { recursive: true });
  await reference('texts');
  const model = await (await load(FLOAT)).optimize({ verify: false });

  progress('Quantizing on 8,000 tokens');
  const { small, seconds } = await quantize(model, { mode: 'int4', calibration: join(OUT, 'calibration.txt') });
  model.dispose();
  const [saved, logits, exported] = [await small.save(), join(OUT, 'logits.bin'), join(OUT, 'smollm2-int4.onnx')];
  writeFileSync(join(OUT, 'smollm2-int4.nfm'), saved);
  writeFileSync(exported, await small.save({ format: 'onnx' }));

  progress('Scoring');
  await writeLogits(small, saved, logits);
  const subjects: Subject[] = [
    { name: "onnxruntime's int4", bytes: statSync(PEER).size + statSync(`${PEER}.data`).size, file: PEER },
    { name: "netfold's `int4`", bytes: saved.length, file: logits, seconds },
    { name: 'Its export, in onnxruntime', bytes: statSync(exported).size, file: exported },
  ];
  const files = subjects.map(({ file }) => file);
  await reference('scores', ...files);
  const scores = JSON.parse(readFileSync(join(OUT, 'scores.json'), 'utf8')) as {
    divergence: number;
    agreement: number;
  }[];
  rmSync(logits);

  const rows = subjects.map(({ name, bytes, seconds }, i) => {
    const { divergence, agreement } = scores[i]!;
    const figures = [divergence.toFixed(3), (divergence / scores[0]!.divergence).toFixed(2)];
    return [name, (bytes / 1e6).toFixed(1), ...figures, `${(agreement * 100).toFixed(1)}%`, seconds?.toFixed(0) ?? ''];
  });
  const header = ['Model', 'MB', 'Divergence', "Of onnxruntime's", 'Same next token', 'Seconds to quantize'];
  console.log(markdownTable(header, rows));
}
