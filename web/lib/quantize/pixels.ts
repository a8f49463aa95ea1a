// Models that take a picture's bytes, and normalize them themselves.
import { portNamed, resolvePreprocessing } from '../data/preprocessing.js';
import { fail } from '../errors.js';
import { FOLDED_KEY, PREPROCESSING_KEY } from '../info.js';
import type { ImagePreprocessing, ModelInfo, PreprocessingChoice } from '../types/index.js';
import type { Normalization } from '../wasm/native.js';

export { foldedPreprocessingOf } from '../info.js';

export function picturePreprocessing(model: ModelInfo, choice?: PreprocessingChoice): ImagePreprocessing {
  const preprocessing = resolvePreprocessing(model, choice, 'image');
  if (preprocessing.kind === 'image') return preprocessing;
  return fail('invalid-argument', 'inputs: "pixels" is for models that take pictures');
}

export function normalizationOf(model: ModelInfo, { input, layout, mean, std }: ImagePreprocessing): Normalization {
  return {
    input,
    axis: portNamed(model, input).dims.length - (layout === 'nchw' ? 3 : 1),
    mean: [...mean],
    std: [...std],
  };
}

/** The metadata of a model into which this preprocessing's normalization was folded. */
export function foldedEntries(folded: ImagePreprocessing): [key: string, value: string][] {
  const left = { ...folded, mean: folded.mean.map(() => 0), std: folded.std.map(() => 1) };
  return [
    [PREPROCESSING_KEY, JSON.stringify(left)],
    [FOLDED_KEY, JSON.stringify(folded)],
  ];
}
