// Makes the file that each engine gets. Nothing here is timed.
import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join, parse, resolve } from 'node:path';
import { generateFeeds, load, type Model, type Tensors } from 'netfold';
import { ToolError } from '../tools/lib/process.js';
import { ensureModels, modelPath } from '../tools/setup/models.js';
import { CALIBRATION, Photos, SCORED } from './accuracy/photos.js';
import { PRETRAINED } from './accuracy/subjects.js';
import { MODELS, type Precision, SHAPES } from './models.js';
import type { Engine } from './page.js';

export interface Prepared {
  name: string;
  /** A timed run takes each of these in turn. */
  feeds: Tensors[];
  /** The output on which the engines are compared. */
  output: string;
  /** How well they must agree on the source file. */
  decibels: number;
  files: { engine: Engine; precision: Precision; path: string }[];
}

async function exported(name: string): Promise<string> {
  await ensureModels([name]);
  return modelPath(name);
}

function ownFile(path: string): string {
  if (existsSync(path)) return resolve(path);
  throw new ToolError(`'${path}' is neither a file nor one of ${Object.keys(MODELS).join(', ')}.`);
}

function roundsActivations(model: Model): boolean {
  return model
    .summary()
    .values.some(({ kind, type, quantization }) => kind !== 'constant' && (quantization ?? type === 'float16'));
}

/** Converts a model of the table, or a file, into `folder`. */
export async function prepare(model: string, precisions: Precision[], folder: string): Promise<Prepared> {
  const known = MODELS[model];
  const { name } = parse(model);
  const subject = PRETRAINED[model];
  const file = known ? await exported(known.exported) : ((await subject?.path()) ?? ownFile(model));
  using source = await load(file);
  using optimized = await source.optimize();
  const input = source.inputs[0]?.name ?? '';
  const photos = subject && precisions.includes('auto') ? await Photos.open(subject.recipe) : undefined;
  // Integer products take longer where activations leave their usual range, so calibrated ones are timed on a photo.
  const feeds = photos
    ? [...photos.feeds(input, SCORED.slice(0, 1))]
    : (SHAPES[name] ?? [undefined]).map((shapes) => generateFeeds(source, { shapes }));
  const peer = source.format === 'tflite' ? 'LiteRT.js' : 'onnxruntime-web';
  const files: Prepared['files'] = [];
  const add = async (precision: Precision, ours: Model, theirs?: string): Promise<void> => {
    const path = join(folder, `${precision}.nfm`);
    await writeFile(path, await ours.save());
    files.push({ engine: 'netfold', precision, path });
    if (theirs) files.push({ engine: peer, precision, path: theirs });
  };
  for (const precision of precisions) {
    if (precision === 'float' || precision === 'as given') {
      await add(precision, optimized, file);
    } else if (precision === 'auto' && photos) {
      using auto = await optimized.quantize({ mode: 'auto', calibration: photos.feeds(input, CALIBRATION) });
      await add('auto', auto);
    } else if (precision === 'int4') {
      using int4 = await optimized.quantize({ mode: 'int4' });
      await add('int4', int4);
    } else if (precision === 'int8' && known?.int8) {
      // Like onnxruntime's, a static model is calibrated on noise and keeps no layer in float for accuracy's sake.
      using int8 = await optimized.quantize(
        known.int8.mode === 'static' ? { calibration: feeds, fallback: false, activationBits: 7 } : { mode: 'dynamic' },
      );
      await add('int8', int8, await exported(known.int8.peer));
    }
  }
  const output = source.outputs[0]?.name ?? '';
  return { name, feeds, output, decibels: roundsActivations(source) ? 20 : 60, files };
}
