// Recognizes which output of a model feeds which input in the next run.
import { isListOf, isRecord, isString } from '../options.js';
import { isReal } from '../tensor.js';
import type { Port, StateInfo, StatePair } from '../types/index.js';
import { portsWithout } from './inside.js';

const STATE_NAME = /state|hidden|cache|past|prev|mem|carry|buffer|^[hc]([\d_]|n?$)/i;
/** The words by which the two ports of a pair differ, as in h0 and hn, r1i and r1o, or past_0 and present_0. */
const DIRECTION = /^(in|out|(in|out)puts?|past|present|prev(ious)?|next|old|new|init(ial)?|final|updated|[ionr])$/;

function stemOf(name: string): string {
  const plain = name.replace(/^([hc])[0n]$/i, '$1').replace(/key_values?|:0$/, '');
  const words = (plain.match(/[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+/g) ?? []).map((word) => word.toLowerCase());
  const stem = words.filter((word) => !DIRECTION.test(word)).join();
  // Numbers alone, as in input_1 and output_1, say nothing, unless they number a cache or a recurrence.
  return /[a-z]/.test(stem) || /past|present|^r\d/.test(name) ? stem : '';
}

export function areNamedAlike(input: string, output: string): boolean {
  return stemOf(input) !== '' && stemOf(input) === stemOf(output);
}

/** Whether what the output gives may fit the input. A session converts between two encodings of real numbers. */
export function canFeed(output: Port, input: Port): boolean {
  if (isReal(input) ? !isReal(output) : isReal(output) || input.type !== output.type) return false;
  const fits = (size: unknown, axis: number): boolean =>
    size === output.dims[axis] || typeof size === 'string' || typeof output.dims[axis] === 'string';
  return (
    !!(input.unknownRank ?? output.unknownRank) || (input.dims.length === output.dims.length && input.dims.every(fits))
  );
}

/** A stricter test, for when the names say nothing: at most the batch may be left open. */
function hasTypeOf(output: Port, input: Port): boolean {
  const fixed = (port: Port): unknown[] => port.dims.filter((size) => typeof size === 'number');
  const isFixed = fixed(input).length >= Math.max(input.dims.length - 1, 1);
  return (
    isFixed && input.type === output.type && canFeed(output, input) && fixed(input).join() === fixed(output).join()
  );
}

/**
 * Pairs ports by their names, and then by their types where only one choice fits. The first input that is not named
 * like state takes the data, and one output at least is left to give the answer.
 */
function recognizeState(inputs: readonly Port[], outputs: readonly Port[]): StatePair[] {
  const data = inputs.find((port) => port.dims.length > 0 && !STATE_NAME.test(port.name)) ?? inputs[0];
  const [freeInputs, freeOutputs] = [new Set(inputs), new Set(outputs)];
  const pairs: StatePair[] = [];
  const pairUp = (matches: (output: Port, input: Port) => boolean, mayBeState: (input: Port) => boolean): void => {
    for (const input of freeInputs) {
      const [output, rival] = [...freeOutputs].filter((port) => matches(port, input));
      if (input === data || !mayBeState(input) || !output || rival || freeOutputs.size === 1) continue;
      if ([...freeInputs].some((other) => other !== input && matches(output, other))) continue;
      pairs.push({ input: input.name, output: output.name });
      freeInputs.delete(input);
      freeOutputs.delete(output);
    }
  };
  pairUp(
    (output, input) => canFeed(output, input) && areNamedAlike(input.name, output.name),
    () => true,
  );
  // Beside a picture, two ports of one type are more likely a mask and its refinement.
  const sides = data?.dims.slice(1).filter((size) => typeof size === 'string' || size >= 16) ?? [];
  const takesPicture = data?.dims.length === 4 && sides.length >= 2;
  pairUp(hasTypeOf, (port) => STATE_NAME.test(port.name) || (isReal(port) && port.dims.length >= 3 && !takesPicture));
  return pairs;
}

export function isPair(value: unknown): value is StatePair {
  return isRecord(value) && isString(value.input) && isString(value.output);
}

/** A model's ports, and the pairs that its file declares. */
export interface Declared {
  readonly inputs: readonly Port[];
  readonly outputs: readonly Port[];
  readonly state?: readonly (StatePair & Partial<StateInfo>)[];
}

/** The pairs that the task states if they fit, else those that are declared, else those that the ports suggest. */
export function settleState(model: Declared, task: unknown): StateInfo[] {
  const { state = [] } = model;
  const hidden = state.filter((pair) => pair.hidden);
  const declared = state.filter((pair) => !pair.hidden);
  const { inputs, outputs } = portsWithout(model, hidden);
  const inputOf = (pair: StatePair): Port | undefined => inputs.find(({ name }) => name === pair.input);
  // A session that keeps a pair inside no longer shows its ports.
  const twinOf = (pair: StatePair) =>
    declared.find(({ input, output }) => input === pair.input && output === pair.output);
  const fits = (pair: StatePair, index: number, all: readonly StatePair[]): boolean => {
    const [input, output] = [inputOf(pair), outputs.find(({ name }) => name === pair.output)];
    const isFirst = all.findIndex((other) => other.input === pair.input) === index;
    return isFirst && (twinOf(pair) !== undefined || (!!input && !!output && canFeed(output, input)));
  };
  const stated = isRecord(task) && isListOf(task.state, isPair) && task.state.every(fits) ? task.state : undefined;
  const visible = (stated ?? (declared.length > 0 ? declared : recognizeState(inputs, outputs))).map((pair) => {
    return { input: pair.input, output: pair.output, dims: inputOf(pair)?.dims ?? twinOf(pair)?.dims ?? [] };
  });
  return [...visible, ...hidden.map((pair) => ({ ...pair, dims: [] }))];
}
