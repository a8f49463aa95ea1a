// One score for each class.
import { imageLayoutOf, isOne, looksLikeSound } from '../data/guess.js';
import { quote } from '../errors.js';
import { aFlag, aString, oneOf } from '../options.js';
import { isReal } from '../tensor.js';
import type { ClassScore, ClassifyTask, ModelInfo, Port } from '../types/index.js';
import { doubtThat, scoresField, type Subject, type TaskDefinition } from './definition.js';
import {
  classScore,
  failToFit,
  mayBeProbabilities,
  outputNamed,
  outputsToTry,
  sigmoid,
  softmax,
  valuesOf,
} from './outputs.js';

const SCORES_NAME = /(?<!start_|end_)logits?$|prob(s|abilit(y|ies))?$|softmax|^(class_)?scores$/i;
/** MNIST, CIFAR, ImageNet and ImageNet-21k. */
const WELL_KNOWN_COUNTS = [10, 100, 1000, 1001, 21_841, 21_843];
/** So many logits do not all fall between 0 and 1 by chance. */
const MANY_CLASSES = 8;

/** How many numbers the port holds for a sample, if they form one row of several. */
export function rowLengthOf({ dims }: Port): number | undefined {
  const [count, ...others] = dims.filter((size, axis) => size !== 1 && !(axis === 0 && isOne(size)));
  return others.length === 0 && typeof count === 'number' ? count : undefined;
}

/** A single score is that of the one class, against all else. */
function scoreCountOf(port: Port): number | undefined {
  const isSingle = !port.unknownRank && port.dims.every((size, axis) => (axis === 0 ? isOne(size) : size === 1));
  return isSingle ? 1 : rowLengthOf(port);
}

function findScores(ports: readonly Port[]): Port | undefined {
  const rows = ports.filter((port) => rowLengthOf(port) ?? (scoreCountOf(port) && port.name === 'logits'));
  return ports.length === 1 ? rows[0] : rows.find((port) => SCORES_NAME.test(port.name));
}

/** Beside boxes, a row of scores is a detector's, and beside a cache it is a language model's next token. */
function standsAlone(scores: Port, { inputs, outputs }: ModelInfo): boolean {
  const hasBoxes = outputs.some((port) => port !== scores && port.dims.length > 1 && port.dims.at(-1) === 4);
  return !hasBoxes && !inputs.some(({ name }) => /^past|cache/.test(name));
}

function takesMedia(model: ModelInfo): boolean {
  return model.inputs.some((port) => imageLayoutOf(port) ?? (looksLikeSound(port, model) || port.name === 'input_ids'));
}

function taskFor(model: Subject, { name }: Port): ClassifyTask {
  const named = /logits?$/i.test(name) && { scores: 'logits' as const };
  return { kind: 'classify', output: name, ...named, ...scoresField(model, name) };
}

function probabilitiesOf(values: Float32Array, { scores, multiLabel }: ClassifyTask): Float32Array {
  const sumsToOne = (): boolean => Math.abs(values.reduce((a, b) => a + b) - 1) < 0.02;
  const areProbabilities = scores
    ? scores === 'probabilities'
    : mayBeProbabilities(values) && (values.length >= MANY_CLASSES || values.length === 1 || sumsToOne());
  if (areProbabilities) return values.map((value) => Math.min(Math.max(value, 0), 1));
  return multiLabel || values.length === 1 ? values.map(sigmoid) : softmax(values);
}

/** The top class or, where there is only one, whether it holds. */
function decisionOf([top, second]: readonly ClassScore[]): number | boolean {
  return second ? top!.index : top!.score >= 0.5;
}

const bestFirst = (a: ClassScore, b: ClassScore): number => b.score - a.score;

export const classify: TaskDefinition<'classify'> = {
  fields: {
    output: aString,
    scores: oneOf('logits', 'probabilities'),
    multiLabel: aFlag,
  },

  recognize(model) {
    const port = findScores(model.outputs);
    if (!port || !isReal(port) || !standsAlone(port, model)) return undefined;
    const [task, count] = [taskFor(model, port), scoreCountOf(port)!];
    const isNamed = model.labels?.length === count || SCORES_NAME.test(port.name);
    if (isNamed || model.endingOf?.(port.name)?.endsWith('softmax')) return task;
    if (!takesMedia(model)) return undefined;
    if (WELL_KNOWN_COUNTS.includes(count)) return task;
    const reason = `The ${count} numbers of ${quote(port.name)} were taken for class scores, but may be an embedding or measurements`;
    return { ...task, doubt: doubtThat(reason) };
  },

  fit(model, given) {
    const ports = outputsToTry(model, given.output);
    const port = findScores(ports) ?? ports.find(rowLengthOf) ?? ports.find(scoreCountOf);
    if (!port) return failToFit(model, 'the task "classify"', 'an output with one score for each class');
    return { ...taskFor(model, port), ...given };
  },

  usualPreprocessing: () => ({ resize: 'crop' }),

  decode(run, task) {
    const count = scoreCountOf(outputNamed(run.model, task.output))!;
    const values = valuesOf(run, task.output).data.subarray(0, count);
    const probabilities = probabilitiesOf(values, task);
    const labels = run.model.labels?.length === count ? run.model.labels : undefined;
    // Sorting by the values keeps the order of classes whose probabilities round to the same.
    const order = [...values.keys()].sort((a, b) => values[b]! - values[a]!);
    return { classes: order.map((index) => classScore(index, probabilities[index]!, labels?.[index])) };
  },

  join(answers) {
    const { classes } = answers[0]!;
    const sums = new Float64Array(classes.length);
    for (const answer of answers) for (const { index, score } of answer.classes) sums[index]! += score;
    return { classes: classes.map((each) => ({ ...each, score: sums[each.index]! / answers.length })).sort(bestFirst) };
  },

  score(expected, actual) {
    return {
      measure: 'top-class',
      value: Number(decisionOf(expected.classes) === decisionOf(actual.classes)),
      weight: 1,
    };
  },
};
