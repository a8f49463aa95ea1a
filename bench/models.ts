// What is timed.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { findShared } from '../tools/lib/paths.js';
import { progress } from '../tools/lib/process.js';
import { PRETRAINED } from './accuracy/subjects.js';

/** `auto` is calibrated on photos, within the default budget. `as given` is for a file that may be quantized already. */
export const PRECISIONS = ['float', 'int8', 'int4', 'auto', 'as given'] as const;
export type Precision = (typeof PRECISIONS)[number];

interface Known {
  /** Its name in tools/models/export.py. */
  exported: string;
  /** The mode that gives its int8, and the name of onnxruntime's. */
  int8?: { mode: 'static' | 'dynamic'; peer: string };
}

const classifier = (exported: string): Known => ({ exported, int8: { mode: 'static', peer: `${exported}.ort-int8` } });
const minilm: Known = { exported: 'minilm', int8: { mode: 'dynamic', peer: 'minilm-q8' } };

export const MODELS: Record<string, Known> = {
  resnet18: classifier('resnet18'),
  resnet50: classifier('resnet50'),
  mobilenetv2: classifier('mobilenetv2-random'),
  mobilenetv3: classifier('mobilenetv3-large-random'),
  minilm,
  'minilm-queries': minilm,
  'vit-base': { exported: 'vit-base' },
};

type Shapes = Record<string, number[]>;

function tokens(count: number): Shapes {
  return { input_ids: [1, count], attention_mask: [1, count], token_type_ids: [1, count] };
}

/** What dynamic models are fed, one after another in each timed run. Their files stay dynamic. */
export const SHAPES: Record<string, Shapes[]> = {
  minilm: [tokens(128)],
  'minilm-queries': [9, 5, 12, 7, 14, 6, 11, 8, 13, 10].map(tokens),
  yunet_n_dynamic: [{ input: [1, 3, 320, 320] }],
  ppocr_v4_det: [{ x: [1, 3, 320, 320] }],
  ppocr_v2_cls: [{ x: [1, 3, 48, 192] }],
  silero_vad: [{ input: [1, 576], state: [2, 1, 128] }],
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

function pretrainedModels(): string[] {
  if (findShared()) return Object.keys(PRETRAINED);
  progress('Leaving out the models that are calibrated on photos: set NETFOLD_SHARED to their folder');
  return [];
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
  auto: () => ({ models: pretrainedModels(), rows: ['float', 'auto'], threads: [1], alone: true }),
  transformers: () => ({ models: ['minilm', 'vit-base'], rows: ['float'], threads: [1], plainSimd: true }),
  embedder: () => ({ models: ['minilm', 'minilm-queries'], rows: ['float', 'int8', 'int4'], threads: [1] }),
  onnx: () => ({ models: sharedModels('.onnx'), rows: ['as given'], threads: [1] }),
  tflite: () => ({ models: sharedModels('.tflite'), rows: ['as given'], threads: [1] }),
  threads: () => ({ models: ['resnet18', 'mobilenetv2'], rows: ['float'], threads: [1, 2, 16], alone: true }),
  start: () => ({ models: ['mobilenetv2'], rows: ['float'], threads: [1], cold: true }),
};
