// What is timed.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { findShared } from '../tools/lib/paths.js';
import { progress } from '../tools/lib/process.js';

/** `as given` is for a file that may be quantized already. */
export const PRECISIONS = ['float', 'int8', 'as given'] as const;
export type Precision = (typeof PRECISIONS)[number];

interface Known {
  /** Its name in tools/models/export.py. */
  exported: string;
  /** Whether static int8 suits it. */
  int8?: true;
}

export const MODELS: Record<string, Known> = {
  resnet18: { exported: 'resnet18', int8: true },
  resnet50: { exported: 'resnet50', int8: true },
  mobilenetv2: { exported: 'mobilenetv2-random', int8: true },
  mobilenetv3: { exported: 'mobilenetv3-large-random', int8: true },
  minilm: { exported: 'minilm' },
  'vit-base': { exported: 'vit-base' },
};

const TOKENS = [1, 128];
/** What dynamic models are fed. Their files stay dynamic. */
export const SHAPES: Record<string, Record<string, number[]>> = {
  minilm: { input_ids: TOKENS, attention_mask: TOKENS, token_type_ids: TOKENS },
  yunet_n_dynamic: { input: [1, 3, 320, 320] },
  ppocr_v4_det: { x: [1, 3, 320, 320] },
  ppocr_v2_cls: { x: [1, 3, 48, 192] },
  silero_vad: { input: [1, 576], state: [2, 1, 128] },
};

export interface Suite {
  /** Names of the table above, or files. */
  models: string[];
  rows: Precision[];
  threads: number[];
  /** Whether the build for plain SIMD takes part too. */
  plainSimd?: true;
  /** Whether the peers are left out. */
  alone?: true;
  /** Whether the time is that from an empty page to the first result. */
  cold?: true;
}

function sharedModels(extension: string): string[] {
  const shared = findShared();
  if (!shared) progress(`Leaving out the shared ${extension} models: set NETFOLD_SHARED to their folder`);
  const names = shared ? readdirSync(join(shared, 'models')).filter((name) => name.endsWith(extension)) : [];
  return names.map((name) => join(shared ?? '', 'models', name));
}

export const SUITES: Record<string, () => Suite> = {
  classifiers: () => ({
    models: ['resnet18', 'resnet50', 'mobilenetv2', 'mobilenetv3'],
    rows: ['float', 'int8'],
    threads: [1, 2],
    plainSimd: true,
  }),
  transformers: () => ({ models: ['minilm', 'vit-base'], rows: ['float'], threads: [1], plainSimd: true }),
  onnx: () => ({ models: sharedModels('.onnx'), rows: ['as given'], threads: [1] }),
  tflite: () => ({ models: sharedModels('.tflite'), rows: ['as given'], threads: [1] }),
  threads: () => ({ models: ['resnet18', 'mobilenetv2'], rows: ['float'], threads: [1, 2, 16], alone: true }),
  start: () => ({ models: ['mobilenetv2'], rows: ['float'], threads: [1], cold: true }),
};
