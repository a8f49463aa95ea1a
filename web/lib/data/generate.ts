// Feeds of noise, for timing a model without data.
import { fail, quote } from '../errors.js';
import { checkOptions, isSize, shapesByName } from '../options.js';
import { checkFeeds, countOf } from '../tensor.js';
import type { GenerateOptions, ModelInfo, Port, Tensor, Tensors } from '../types/index.js';
import { isSampleRateInput, isStateInput } from './guess.js';
import { fromNumbers } from './numbers.js';
import { dimsFor, guessPreprocessing, portNamed } from './preprocessing.js';

const DEFAULT_SEQUENCE = 16;
const MAX_ELEMENTS = 2 ** 28;

/** From 0 to 1: a linear congruential generator, which is noise enough. */
function randomFrom(seed: number): () => number {
  let state = seed;
  return () => (state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0) / 2 ** 32;
}

/** Sizes of one name are equal, so one that is given or chosen carries over to the other inputs. */
function chooseShapes(info: ModelInfo, given: GenerateOptions['shapes'] = {}): [Port, readonly number[]][] {
  const shapes = new Map(Object.entries(given).map(([name, dims]) => [portNamed(info, name), dims]));
  const preprocessing = guessPreprocessing(info);
  const media = preprocessing && portNamed(info, preprocessing.input);
  if (media && !shapes.has(media)) shapes.set(media, dimsFor(media, preprocessing));

  const sizes = new Map<string, number>();
  for (const [port, dims] of shapes) {
    port.dims.forEach((size, axis) => typeof size === 'string' && size !== '?' && sizes.set(size, dims[axis] ?? 1));
  }
  const choose = (size: number | string, axis: number, port: Port): number => {
    if (typeof size === 'number') return size;
    const isBatch = axis === 0 || /batch/i.test(size) || isStateInput(port);
    const chosen = sizes.get(size) ?? (isBatch ? 1 : DEFAULT_SEQUENCE);
    if (size !== '?') sizes.set(size, chosen);
    return chosen;
  };
  const needed = info.inputs.filter((port) => !port.optional || shapes.has(port));
  return needed.map((port) => [port, shapes.get(port) ?? port.dims.map((size, axis) => choose(size, axis, port))]);
}

function fill(port: Port, dims: readonly number[], random: () => number): Tensor {
  if (countOf(dims) > MAX_ELEMENTS) fail('limit-exceeded', `input ${quote(port.name)} is too large to be generated`);
  const values = new Float32Array(countOf(dims));
  const stored = { ...port, quantization: undefined };
  if (isSampleRateInput(port)) return fromNumbers(port, dims, values.fill(16_000));
  // Wide integers are token ids, masks or lengths, for all of which 1 is valid.
  if (port.type === 'int32' || port.type === 'int64' || port.type === 'bool')
    return fromNumbers(stored, dims, values.fill(1));
  const [low, high] = port.type === 'uint8' ? [0, 255] : port.type === 'int8' ? [-128, 127] : [-1, 1];
  return fromNumbers(
    stored,
    dims,
    values.map(() => low + (high - low) * random()),
  );
}

const generated = new WeakSet<object>();

/** Whether `generateFeeds` made all of these. */
export function isGenerated(feeds: Tensors): boolean {
  return Object.values(feeds).every(({ data }) => generated.has(data.buffer));
}

/** Noise that fits the inputs. Dynamic sizes are taken from `shapes`, or else are chosen small. */
export function generateFeeds(info: ModelInfo, options: GenerateOptions = {}): Tensors {
  checkOptions('generateFeeds', options, { shapes: shapesByName, seed: ['a whole number', isSize] });
  const random = randomFrom(options.seed ?? 1);
  const entries = chooseShapes(info, options.shapes).map(([port, dims]) => [port.name, fill(port, dims, random)]);
  const feeds = checkFeeds(info.inputs, Object.fromEntries(entries));
  for (const { data } of Object.values(feeds)) generated.add(data.buffer);
  return feeds;
}
