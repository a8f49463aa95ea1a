// A model that hears one short frame in each run, and remembers the earlier ones in its state.
import { guessAudio, imageLayoutOf, isOne, isSampleRateInput, takesSound } from '../data/guess.js';
import { toFloat32 } from '../data/numbers.js';
import {
  dataInputsOf,
  DTLN_HOP,
  isDtln,
  isSileroWithContext,
  takesFeatures,
  visibleStateOf,
} from '../data/streaming.js';
import { fail, quote } from '../errors.js';
import { aString, type Check, isListOf } from '../options.js';
import { areNamedAlike, canFeed, isPair } from '../state/pairs.js';
import { isReal, showDims } from '../tensor.js';
import type { Frame, ModelInfo, Port, StatePair, StreamTask, Tensor } from '../types/index.js';
import { aShare, doubtThat, type Subject, type TaskDefinition } from './definition.js';
import { mayBeProbabilities, outputNamed } from './outputs.js';
import { tensors } from './tensors.js';

const CLOSE = 0.05;

const pairs: Check = ['an array of { input, output }', (value) => isListOf(value, isPair)];
const seconds: Check = ['a number above 0', (value) => typeof value === 'number' && value > 0 && value < Infinity];

const takesTokens = ({ type }: Port): boolean => type === 'int32' || type === 'int64';

/** The outputs that are not state. */
function answersOf({ outputs }: ModelInfo, state: readonly StatePair[] = []): Port[] {
  return outputs.filter(({ name }) => !state.some(({ output }) => output === name));
}

function isProbability(port: Port, model: Subject): boolean {
  const ending = model.endingOf?.(port.name);
  if (!isReal(port) || port.unknownRank || !port.dims.slice(0, -1).every(isOne)) return false;
  if (ending === 'softmax' || ending === 'log-softmax') return true;
  const count = port.dims.at(-1) ?? 1;
  const isSingle = count === 1 || (port.dims.length === 1 && isOne(count));
  if (!isSingle) return ending === undefined && model.labels?.length === count;
  if (ending !== undefined) return ending === 'sigmoid';
  // TFLite gives every quantized sigmoid this scale.
  const isSigmoid = port.quantization?.scales[0] === 1 / 256;
  return isSigmoid || isSileroWithContext(model) || model.inputs.some(isSampleRateInput) || /prob/i.test(port.name);
}

function doubtAbout(model: ModelInfo, data: Port): string | undefined {
  if (isDtln(data, model) || isSileroWithContext(model)) return undefined;
  const doubts = visibleStateOf(model)
    .filter(({ input, output }) => !areNamedAlike(input, output))
    .map(({ input, output }) => `only their types say that ${quote(output)} feeds ${quote(input)} in the next run`);
  if (!takesSound(data) || takesFeatures(data, model)) {
    doubts.push('the model does not say how long a frame lasts, so without frameSeconds a time counts frames');
  } else if (!model.preprocessing && !model.inputs.some(isSampleRateInput)) {
    const { sampleRate, length } = guessAudio(data, model);
    doubts.push(
      `unless the preprocessing says otherwise, it hears blocks of ${length} samples at ${sampleRate} Hz that do not overlap`,
    );
  }
  return doubts.length > 0 ? doubtThat(`This looks like a stream, but ${doubts.join('; and ')}`) : undefined;
}

/** The fields that follow from the ports, once the state is known. */
function fieldsFor(model: Subject, state: readonly StatePair[]): StreamTask {
  const [data] = dataInputsOf(model);
  const probability = answersOf(model, state).find((port) => isProbability(port, model));
  return {
    kind: 'stream',
    ...(state.length > 0 && { state: state.map(({ input, output }) => ({ input, output })) }),
    ...(probability && { probability: probability.name }),
    ...(data && takesFeatures(data, model) && isDtln(data, model) && { frameSeconds: DTLN_HOP / 16_000 }),
  };
}

function checkState(model: ModelInfo, state: readonly StatePair[]): void {
  const refuse = (problem: string): never => fail('invalid-argument', `the task's state does not fit: ${problem}`);
  const describe = (port: Port): string => `${quote(port.name)} is ${port.type} ${showDims(port.dims)}`;
  for (const [i, pair] of state.entries()) {
    if (state.findIndex(({ input }) => input === pair.input) < i) refuse(`${quote(pair.input)} is fed twice`);
    // A session that keeps a pair inside no longer shows its ports.
    if (visibleStateOf(model).some(({ input, output }) => input === pair.input && output === pair.output)) continue;
    const names = model.inputs.map(({ name }) => quote(name)).join(', ');
    const input =
      model.inputs.find(({ name }) => name === pair.input) ??
      refuse(`the model has no input ${quote(pair.input)}; its inputs are ${names}`);
    const output = outputNamed(model, pair.output);
    if (!canFeed(output, input)) refuse(`${describe(output)}, but ${describe(input)}`);
  }
  if (answersOf(model, state).length === 0) refuse('no output is left to give the answer');
}

/** Whether the two say yes or no alike, or have one top class. A number that is no probability must simply be close. */
function decideAlike(expected: Float32Array, actual: Float32Array, threshold: number): boolean {
  if (expected.length !== actual.length || actual.some(Number.isNaN)) return false;
  const topOf = (values: Float32Array): number => values.reduce((top, value, i) => (value > values[top]! ? i : top), 0);
  if (expected.length !== 1) return topOf(expected) === topOf(actual);
  const [wanted, given] = [expected[0]!, actual[0]!];
  if (!mayBeProbabilities(expected)) return Math.abs(given - wanted) <= CLOSE * Math.abs(wanted);
  return wanted >= threshold === given >= threshold;
}

/** Each output of all frames as one tensor. */
function joinOutputs(frames: readonly Frame[]): Record<string, Tensor> {
  const join = (name: string): [string, Tensor] => {
    const data = Float32Array.from(frames.flatMap(({ outputs }) => [...toFloat32(outputs[name]!)]));
    return [name, { type: 'float32', dims: [data.length], data }];
  };
  return Object.fromEntries(Object.keys(frames[0]?.outputs ?? {}).map(join));
}

/** The root mean square. Frames count by it, or else the ratios of near silence, which nobody hears, would decide. */
function levelOf(outputs: Record<string, Tensor>): number {
  const values = Object.values(outputs).flatMap((tensor) => [...toFloat32(tensor).filter(Number.isFinite)]);
  return Math.sqrt(values.reduce((sum, value) => sum + value ** 2, 0) / Math.max(values.length, 1));
}

export const stream: TaskDefinition<'stream'> = {
  fields: { state: pairs, probability: aString, threshold: aShare, frameSeconds: seconds },

  /** A model of pictures or of tokens may have state too, and still answers in its own terms. */
  recognize(model) {
    const data = dataInputsOf(model).find((port) => port.dims.length > 0);
    if (!model.state?.length || !data || takesTokens(data) || imageLayoutOf(data) !== undefined) return undefined;
    if (model.state.some(({ input }) => input.startsWith('past_key'))) return undefined;
    const doubt = doubtAbout(model, data);
    return { ...fieldsFor(model, visibleStateOf(model)), ...(doubt && { doubt }) };
  },

  fit(model, given) {
    const state = given.state ?? visibleStateOf(model);
    checkState(model, state);
    if (given.probability !== undefined && !isReal(outputNamed(model, given.probability))) {
      fail('invalid-argument', `the output ${quote(given.probability)} holds no real numbers, so it is no probability`);
    }
    // The copy keeps the caller's pairs from being frozen with the task.
    const copy = given.state && { state: state.map(({ input, output }) => ({ input, output })) };
    return { ...fieldsFor(model, state), ...given, ...copy };
  },

  /** A quantized output is given as the real numbers that it stands for. */
  decode(run, task) {
    const model = { ...run.model, outputs: answersOf(run.model, task.state) };
    return { frames: [{ time: run.time ?? 0, ...tensors.decode({ ...run, model }, { kind: 'tensors' }) }] };
  },

  join: (answers) => ({ frames: answers.flatMap(({ frames }) => frames) }),

  score(expected, actual, { probability, threshold = 0.5 }) {
    if (probability === undefined) {
      const outputs = joinOutputs(expected.frames);
      const score = tensors.score({ outputs }, { outputs: joinOutputs(actual.frames) }, { kind: 'tensors' });
      return { ...score, weight: levelOf(outputs) };
    }
    const agrees = ({ outputs }: Frame, i: number): boolean => {
      const given = actual.frames[i]?.outputs[probability];
      return given !== undefined && decideAlike(toFloat32(outputs[probability]!), toFloat32(given), threshold);
    };
    const weight = expected.frames.length;
    return {
      measure: 'frame-decisions',
      value: weight > 0 ? expected.frames.filter(agrees).length / weight : 1,
      weight,
    };
  },
};
