// Everything that can speak against a new model, or against trusting its figures.
import { quote } from '../errors.js';
import { isBeaten, nameOf } from '../preprocessing/report.js';
import type { PreprocessingReport } from '../preprocessing/types.js';
import { classCountOf } from '../tasks/index.js';
import { continuesText } from '../tasks/methods.js';
import type { Model, SampleSet } from '../types/index.js';
import { DIVERGENCE, fidelityOf, gradeOfDivergence, MEASURES, nats, percent, plural } from './measures.js';
import { estimate } from './statistics.js';
import type { Tally } from './tally.js';
import type { Grade, Reason, ReasonCode } from './types.js';

export interface Findings {
  readonly original: Model;
  readonly labels?: readonly string[];
  readonly tally: Tally;
  readonly samples?: Pick<SampleSet, 'skipped' | 'labelling'>;
  readonly preprocessing?: PreprocessingReport;
  /** Whether the new model computes and stores as the original does. */
  readonly isUnchanged: boolean;
  /** Whether netfold made the inputs, for want of samples. */
  readonly isGenerated: boolean;
  /** Says that the models could not be run, and why. */
  readonly notMeasured?: string;
}

export const ENOUGH_SAMPLES = 20;
const ENOUGH_TOKENS = 500;
const ENOUGH_WORDS = 200;
/** So few cannot show that a model always says the same. */
const FEWEST_TO_SEE_A_PATTERN = 4;
const FEWEST_ANSWERED = 5;
const FEWEST_NEIGHBOURS = 0.8;
const MOST_ACCURACY_LOST = 0.02;
const SUSPECT_ACCURACY = 0.4;

const CLOSER = 'Set a higher budget, keep the layers with the largest share of the error in float, or use float16.';
const CLOSER_ODDS = 'Calibrate the mode int4 on more text, set a budget of divergence, or use the mode dynamic.';
const RIGHT_INPUT = 'Check the preprocessing, and give samples like those that the model will meet.';

const reason = (code: ReasonCode, grade: Grade, message: string): Reason => ({ code, message, grade });

type Check = (findings: Findings) => Reason | undefined;

const answersDiffer: Check = ({ tally }) => {
  const measured = tally.estimate();
  const grade = measured && fidelityOf(tally.measure, measured);
  if (!measured || grade === 'good') return undefined;
  const { good, show, tell } = MEASURES[tally.measure];
  const mayBeChance = measured.interval[1] >= good ? ' That may be chance: more samples would tell.' : '';
  const message = `It ${tell(measured.value)}, where ${show(good)} would be good.${mayBeChance} ${CLOSER}`;
  return reason('answers-differ', grade!, message);
};

const oddsDiffer: Check = ({ tally }) => {
  const measured = tally.divergence();
  const grade = measured && gradeOfDivergence(measured);
  if (!measured || grade === 'good') return undefined;
  const mayBeChance = measured.interval[0] <= DIVERGENCE.good ? ' That may be chance: more text would tell.' : '';
  const fact = `Its divergence from the original is ${nats(measured.value)}, where ${DIVERGENCE.good} would be good.`;
  return reason('odds-differ', grade!, `${fact}${mayBeChance} ${CLOSER_ODDS}`);
};

const neighboursDiffer: Check = ({ tally }) => {
  const kept = tally.neighbours();
  if (kept === undefined || kept >= FEWEST_NEIGHBOURS) return undefined;
  const message = `A search finds only ${percent(kept)} of the neighbours that it finds with the original. ${CLOSER}`;
  return reason('neighbours-differ', 'check', message);
};

const accuracyFell: Check = ({ tally }) => {
  const { before = 0, after = 0, samples = 0 } = tally.accuracy() ?? {};
  // One sample more or less says nothing.
  if (before - after <= Math.max(MOST_ACCURACY_LOST, 1.5 / samples) + 1e-9) return undefined;
  const fell = `Accuracy on ${plural(samples, 'labelled sample')} fell from ${percent(before)} to ${percent(after)}.`;
  return reason('accuracy-fell', 'check', `${fell} ${CLOSER}`);
};

const originalInaccurate: Check = ({ tally, original }) => {
  const accuracy = tally.accuracy();
  if (!accuracy) return undefined;
  const { interval } = estimate([{ value: accuracy.before, weight: accuracy.samples }], 'share')!;
  const byChance = 1 / (classCountOf(original) ?? Infinity);
  if (interval[1] >= SUSPECT_ACCURACY && accuracy.before > byChance * 1.1) return undefined;
  const only = `Even the original gets only ${percent(accuracy.before)} of the labelled samples right.`;
  return reason('original-inaccurate', 'check', `${only} Check the labels and the preprocessing.`);
};

const oneAnswer: Check = ({ tally, original, labels }) => {
  if (tally.samples < FEWEST_TO_SEE_A_PATTERN) return undefined;
  const [index, count] = tally.commonestClass() ?? [];
  const proves = 'so agreeing with it shows little.';
  if (index === undefined || count === undefined) {
    const message = `The original gives nearly the same answer to every sample, ${proves} ${RIGHT_INPUT}`;
    return tally.givesOneAnswer() ? reason('one-answer', 'check', message) : undefined;
  }
  // With few classes, one of them may well be far commoner than the rest.
  const suspect = Math.min(0.6 + 0.7 / (classCountOf(original) ?? 2), 0.95);
  if (count < suspect * tally.samples) return undefined;
  const name = labels?.[index] === undefined ? `class ${index}` : quote(labels[index]);
  const message = `The original answers ${name} for ${count} of ${tally.samples} samples, ${proves} ${RIGHT_INPUT}`;
  return reason('one-answer', 'check', message);
};

const noAnswer: Check = ({ tally }) => {
  const { samples, answered, measure } = tally;
  const findsThings = measure === 'matched-boxes' || measure === 'mask-overlap';
  if (samples === 0 || answered >= (findsThings ? Math.min(FEWEST_ANSWERED, samples) : 1)) return undefined;
  const found = answered === 0 ? 'nothing in any' : `something in only ${answered}`;
  const message = `The models find ${found} of ${plural(samples, 'sample')}, so there is little to compare.`;
  return reason('no-answer', 'check', `${message} ${RIGHT_INPUT}`);
};

const wrongPreprocessing: Check = ({ preprocessing }) => {
  if (!preprocessing) return undefined;
  const { standing, ranked, origin, certainty, message } = preprocessing;
  if (isBeaten(preprocessing)) {
    const isRuinous = standing === 'ruinous';
    const far = isRuinous ? ' The gap is so wide that the answers are probably nonsense.' : '';
    const advice = `Use ${nameOf(ranked[0]!)}, unless you know that the model was trained otherwise.`;
    return reason('better-preprocessing', isRuinous ? 'bad' : 'check', `${message}${far} ${advice}`);
  }
  if (origin === 'given' || certainty === 'clear') return undefined;
  const advice = "Look up the model's own preprocessing, and give it.";
  return reason('preprocessing-unsure', certainty === 'none' ? 'check' : 'good', `${message} ${advice}`);
};

/** Two embedders whose vectors agree under one pooling do so under the others too. */
const taskUnsure: Check = ({ tally: { task } }) =>
  task.doubt === undefined ? undefined : reason('task-unsure', task.kind === 'embed' ? 'good' : 'check', task.doubt);

const fewSamples: Check = ({ tally: { samples, task, answered, weight } }) => {
  if (samples === 0) return undefined;
  if (task.kind === 'transcribe') {
    const message = `With only ${plural(weight, 'word')}, little is known of other speech. Give a few minutes of it.`;
    return weight < ENOUGH_WORDS ? reason('few-samples', 'check', message) : undefined;
  }
  if (continuesText(task)) {
    const message = `With only ${plural(weight, 'token')}, little is known of other text. Give several thousand words.`;
    return weight < ENOUGH_TOKENS ? reason('few-samples', 'check', message) : undefined;
  }
  if (samples < ENOUGH_SAMPLES) {
    const message = `With only ${plural(samples, 'sample')}, little is known of other inputs. Give about 100.`;
    return reason('few-samples', 'check', message);
  }
  if (task.kind !== 'stream' || answered >= FEWEST_ANSWERED) return undefined;
  return reason('few-samples', 'check', 'So short a stream says little about others. Give half a minute or more.');
};

const alikeSamples: Check = ({ tally }) => {
  const { drawn, distinct } = tally.variety();
  if (drawn < 2 || (distinct > 1 && distinct * 4 > drawn)) return undefined;
  const alike = `The samples are nearly alike: among ${drawn} of them, only ${distinct} ${distinct > 1 ? 'are' : 'is'} distinct.`;
  return reason('alike-samples', 'check', `${alike} Give data as varied as the model will meet.`);
};

const skippedSamples: Check = ({ samples }) => {
  const count = samples?.skipped.length;
  const message = `${plural(count ?? 0, 'sample')} could not be used. The list of skipped samples says why.`;
  return count ? reason('skipped-samples', 'good', message) : undefined;
};

const unmatchedLabels: Check = ({ samples }) => {
  const { matched = 0, of = 0, message = '' } = samples?.labelling ?? {};
  return matched < of ? reason('unmatched-labels', matched === 0 ? 'check' : 'good', message) : undefined;
};

const nothingChanged: Check = ({ isUnchanged }) => {
  const message =
    'No layer has another precision than before, so nothing was gained. The model may be quantized already, ' +
    'or its settings or its budget leave all of it in float.';
  return isUnchanged ? reason('nothing-changed', 'check', message) : undefined;
};

const notOnRealSamples: Check = ({ isGenerated, notMeasured }) => {
  if (notMeasured) return reason('not-measured', 'check', `${notMeasured[0]!.toUpperCase()}${notMeasured.slice(1)}.`);
  const message = 'It was tried on generated noise alone, and may keep far less on real inputs. Give real samples.';
  return isGenerated ? reason('generated-inputs', 'check', message) : undefined;
};

/** Causes come before what follows from them. */
const OF_SAMPLES = [
  ...[wrongPreprocessing, alikeSamples, oneAnswer, noAnswer, originalInaccurate],
  ...[
    oddsDiffer,
    answersDiffer,
    neighboursDiffer,
    accuracyFell,
    fewSamples,
    taskUnsure,
    unmatchedLabels,
    skippedSamples,
  ],
];

export function reasonsFor(findings: Findings): Reason[] {
  const checks = [nothingChanged, notOnRealSamples, ...(findings.isGenerated ? [] : OF_SAMPLES)];
  return checks.flatMap((check) => check(findings) ?? []);
}
