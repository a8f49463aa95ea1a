// One vector for a text or a picture.
import { pictureInputOf } from '../data/guess.js';
import { toFloat32 } from '../data/numbers.js';
import { quote } from '../errors.js';
import { aString, oneOf } from '../options.js';
import { countOf, isReal } from '../tensor.js';
import { tokenizerSettingsOf, tokenPortsOf } from '../text/ports.js';
import type { EmbedTask, ModelInfo, Pooling, Port } from '../types/index.js';
import { doubtThat, type Run, type TaskDefinition } from './definition.js';
import { failToFit, outputsToTry, valuesOf } from './outputs.js';

const VECTOR_NAME = /^(\w+_)?embed(s|dings?)?$/i;
const TOKENS_NAME = /^(last_hidden_states?|token_embeddings|sequence_output)$/;
const HEAD_NAME = /logit|box|score|prob|class|pred|mask|^output0$/i;
/** A transformer's width is a multiple of its heads' size, which tells it from a detector's rows of 84 or 85. */
const HEAD_SIZE = 32;
const MIN_PATCHES_ACROSS = 7;
const MAX_VISION_WIDTH = 1536;

const isVector = ({ dims }: Port): boolean => dims.length > 0 && dims.slice(2).every((size) => size === 1);

/** A row for each token of a text, or for each patch of a square picture and the class token. */
function looksLikeTokens({ dims }: Port, model: ModelInfo): boolean {
  const [, rows, width] = dims;
  if (dims.length !== 3 || typeof width !== 'number' || width % HEAD_SIZE !== 0) return false;
  if (tokenPortsOf(model)) return true;
  const side = typeof rows === 'number' ? Math.sqrt(rows - 1) : 0;
  return Number.isInteger(side) && side >= MIN_PATCHES_ACROSS && width <= MAX_VISION_WIDTH;
}

/** BERT's pooler is trained for another job, so for text it comes after the tokens. */
function findNamed(ports: readonly Port[], model: ModelInfo): Port | undefined {
  const vector = ports.find((port) => VECTOR_NAME.test(port.name) && isVector(port));
  const tokens = ports.find(({ name }) => TOKENS_NAME.test(name));
  const pooler = ports.find(({ name }) => /^poole[rd]_output$/.test(name));
  return vector ?? (tokenPortsOf(model) ? (tokens ?? pooler) : (pooler ?? tokens));
}

function taskFor(model: ModelInfo, port: Port): EmbedTask {
  const task = { kind: 'embed', output: port.name } as const;
  if (isVector(port)) return task;
  if (!tokenPortsOf(model)) return { ...task, pooling: port.dims.length === 4 ? 'mean' : 'cls' };
  const doubt =
    'No file says how the tokens are pooled, so their mean is taken, as sentence-transformers then does. ' +
    'Some models, such as BGE, take the first token instead. For those, set the pooling of the task to "cls".';
  return { ...task, pooling: 'mean', doubt };
}

/** The rows that are not padding. */
function keptRows({ model, feeds }: Run, rows: number): number[] {
  const ports = tokenPortsOf(model);
  const tensor = ports && feeds[(ports.mask ?? ports.ids).name];
  const all = Array.from({ length: rows }, (_, row) => row);
  if (!tensor || tensor.dims.at(-1) !== rows) return all;
  const padding = ports.mask ? 0 : tokenizerSettingsOf(model)?.padId;
  const values = toFloat32(tensor);
  const kept = all.filter((row) => values[row] !== padding);
  return kept.length > 0 ? kept : all;
}

function pool(values: readonly number[], pooling: Pooling): number {
  if (pooling === 'max') return values.reduce((a, b) => Math.max(a, b));
  if (pooling === 'mean') return values.reduce((a, b) => a + b) / values.length;
  return values.at(pooling === 'cls' ? 0 : -1)!;
}

function dot(a: Float32Array, b: Float32Array): number {
  return a.reduce((sum, value, i) => sum + value * b[i]!, 0);
}

function normalized(vector: Float32Array): Float32Array {
  const length = Math.sqrt(dot(vector, vector)) || 1;
  return vector.map((value) => value / length);
}

export const embed: TaskDefinition<'embed'> = {
  fields: { output: aString, pooling: oneOf('mean', 'cls', 'last', 'max') },

  recognize(model) {
    const ports = model.outputs.filter(isReal);
    // A model with a head may give its hidden states too.
    const hasHead = ports.some(({ name }) => HEAD_NAME.test(name));
    if (hasHead || !(tokenPortsOf(model) ?? pictureInputOf(model))) return undefined;
    const named = findNamed(ports, model);
    if (named) return taskFor(model, named);
    const [first] = ports;
    if (!first || !looksLikeTokens(first, model)) return undefined;
    const reason = `The rows of ${quote(first.name)} were taken for a transformer's tokens, and are pooled to a vector`;
    return { ...taskFor(model, first), doubt: doubtThat(reason) };
  },

  fit(model, given) {
    const ports = outputsToTry(model, given.output).filter((port) => isReal(port) && port.dims.length <= 4);
    const port = findNamed(ports, model) ?? ports[0];
    if (!port) return failToFit(model, 'the task "embed"', 'an output with a vector, or one for each token');
    const { output, pooling } = taskFor(model, port);
    return { kind: 'embed', output, ...(pooling && { pooling }), ...given };
  },

  usualPreprocessing: () => ({ resize: 'crop' }),

  decode(run, { output, pooling = 'mean' }) {
    const { dims, data } = valuesOf(run, output);
    if (dims.length <= 2) return { vector: normalized(data.subarray(0, dims.at(-1))) };
    // Tokens have their features last, and a convolution's maps have them where the picture has its colours.
    const isLast = dims.length === 3 ? dims[2]! > 1 : pictureInputOf(run.model)?.dims.at(-1) === 3;
    const width = isLast ? dims.at(-1)! : dims[1]!;
    const rows = countOf(dims.slice(1)) / width;
    const kept = keptRows(run, rows);
    const column = (i: number): number[] => kept.map((row) => data[isLast ? row * width + i : i * rows + row]!);
    return { vector: normalized(Float32Array.from({ length: width }, (_, i) => pool(column(i), pooling))) };
  },

  join(answers) {
    const sum = answers[0]!.vector.map((_, i) => answers.reduce((total, { vector }) => total + vector[i]!, 0));
    return { vector: normalized(sum) };
  },

  score({ vector: expected }, { vector: actual }) {
    // A vector that holds NaN has kept nothing.
    return { measure: 'cosine', value: Math.min(dot(expected, actual), 1) || 0, weight: 1 };
  },
};
