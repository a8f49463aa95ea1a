// The ways of preparing pictures that are tried on a model.
import { portNamed } from '../data/preprocessing.js';
import { presets } from '../data/presets.js';
import { isFloat } from '../tensor.js';
import type { ImagePreprocessing, Model, PreprocessingChoice, PresetName } from '../types/index.js';

export interface Candidate {
  readonly preset?: PresetName;
  readonly preprocessing: ImagePreprocessing;
}

/** In the order of how common they are, which decides between equals. */
const NORMALIZATIONS: PresetName[] = ['imagenet', 'inception', 'unit', 'raw', 'caffe'];
const PRESETS_BY_TASK: Partial<Record<Model['task']['kind'], PresetName[]>> = {
  classify: [...NORMALIZATIONS, 'clip'],
  embed: [...NORMALIZATIONS, 'clip'],
  detect: [...NORMALIZATIONS, 'yolo', 'yolox'],
};

/** Two candidates that differ by less than this many pixel values are one, as 127 and 127.5 are. */
const SAME_LEVELS = 1.5;

/** Whether the choice says how pixels are scaled, which is what there is to find. */
export function statesNormalization(choice: PreprocessingChoice | undefined): boolean {
  if (typeof choice !== 'object') return choice !== undefined;
  const { preset, mean, std } = choice as Partial<ImagePreprocessing> & { preset?: PresetName };
  return (preset ?? mean ?? std) !== undefined;
}

export function geometryOf({ resize, cropFraction, fill }: ImagePreprocessing): string {
  return resize === 'stretch' ? resize : `${resize} ${resize === 'crop' ? cropFraction : fill}`;
}

function areSame(a: ImagePreprocessing, b: ImagePreprocessing): boolean {
  const agreeOn = (pixel: number): boolean =>
    a.mean.every((mean, i) => Math.abs(((pixel - mean) / a.std[i]!) * b.std[i]! + b.mean[i]! - pixel) < SAME_LEVELS);
  return a.color === b.color && geometryOf(a) === geometryOf(b) && agreeOn(0) && agreeOn(255);
}

function withPreset(base: ImagePreprocessing, preset: PresetName, kept: object): ImagePreprocessing {
  const laid = { ...base, ...presets[preset].settings, ...kept } as ImagePreprocessing;
  if (base.color !== 'gray') return laid;
  const average = (values: readonly number[]): number[] => [values.reduce((a, b) => a + b) / values.length];
  return { ...laid, color: 'gray', mean: average(laid.mean), std: average(laid.std) };
}

/** The one in use comes first. What the choice says of anything but the scaling holds for all. */
export function candidatesFor(model: Model, used: ImagePreprocessing, choice?: PreprocessingChoice): Candidate[] {
  const given = statesNormalization(choice) ? [] : Object.entries<unknown>({ ...(choice as object) });
  const kept = Object.fromEntries(given.filter(([, value]) => value !== undefined));
  const { type, quantization } = portNamed(model, used.input);
  const names = PRESETS_BY_TASK[model.task.kind] ?? NORMALIZATIONS;
  const laid = names.map((preset) => ({ preset, preprocessing: withPreset(used, preset, kept) }));
  // Plain bytes hold no fractions and no negative numbers.
  const fitting = laid.filter(
    ({ preprocessing: { mean, std } }) => isFloat(type) || quantization || (mean[0] === 0 && std[0] === 1),
  );
  const all = [{ ...fitting.find((each) => areSame(each.preprocessing, used)), preprocessing: used }, ...fitting];
  return all.filter((each, i) => all.findIndex((other) => areSame(other.preprocessing, each.preprocessing)) === i);
}
