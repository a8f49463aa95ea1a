// The models that the benchmark quantizes, and what they take.
import { ensureModels, modelPath } from '../../tools/setup/models.js';
import type { Recipe } from './photos.js';
import { reference, sharedPath } from './references.js';

export interface Subject {
  path(): Promise<string>;
  recipe: Recipe;
}

export async function exported(name: string): Promise<string> {
  await ensureModels([name]);
  return modelPath(name);
}

const shared = (file: string) => (): Promise<string> => Promise.resolve(sharedPath('models', file));
const all = (value: number): number[] => [value, value, value];

function recipe(size: number, changes: Partial<Recipe>): Recipe {
  return { width: size, height: size, kept: 1, layout: 'nchw', color: 'rgb', mean: all(0), std: all(1), ...changes };
}

const imagenet = recipe(224, { kept: 0.875, mean: [123.675, 116.28, 103.53], std: [58.395, 57.12, 57.375] });
const plusMinusOne = { mean: all(127.5), std: all(127.5) };

export const CLASSIFIERS = {
  resnet18: { path: () => exported('resnet18'), recipe: imagenet },
  resnet50: { path: () => exported('resnet50'), recipe: imagenet },
  squeezenet: {
    path: shared('squeezenet_fp32.onnx'),
    recipe: recipe(224, { kept: 0.875, color: 'bgr', mean: [104, 117, 123] }),
  },
  mobilenet: {
    path: shared('mobilenet_v1_025_128_float.tflite'),
    recipe: recipe(128, { kept: 0.875, layout: 'nhwc', ...plusMinusOne }),
  },
  efficientnet: {
    path: () => reference('export-efficientnet', [], 'onnx'),
    recipe: recipe(224, { kept: 0.875, ...plusMinusOne }),
  },
} satisfies Record<string, Subject>;

export const YOLOX: Subject = { path: shared('yolox_nano.onnx'), recipe: recipe(416, { color: 'bgr' }) };
export const ULTRAFACE: Subject = {
  path: shared('ultraface_rfb320.onnx'),
  recipe: recipe(320, { height: 240, mean: all(127), std: all(128) }),
};
export const DEEPLAB: Subject = { path: shared('deeplabv3_mnv2_dm05.onnx'), recipe: recipe(513, plusMinusOne) };
export const DINOV2: Subject = { path: () => exported('dinov2-small'), recipe: imagenet };

/** Those that are timed as well, by the names of their rows. */
export const PRETRAINED: Record<string, Subject> = {
  resnet18: CLASSIFIERS.resnet18,
  resnet50: CLASSIFIERS.resnet50,
  squeezenet: CLASSIFIERS.squeezenet,
  efficientnet: CLASSIFIERS.efficientnet,
  yolox: YOLOX,
  dinov2: DINOV2,
};
