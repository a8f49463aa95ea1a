// Says in plain words whether a quantized model is worth taking.
import type { Comparison } from 'netfold';
import * as format from './format.js';
import { raceOf, type Variant } from './state/store.js';

export type Tone = 'good' | 'warn' | 'bad';

export interface Verdict {
  readonly tone: Tone;
  /** How alike the answers are, whatever else speaks against it. Absent if that was not measured. */
  readonly fidelity?: Tone;
  readonly title: string;
  readonly text: string;
  /** What limits the trust that it deserves. */
  readonly caveats: readonly string[];
}

/** Each is the least that earns `good`, and the least that earns `warn`. */
const AGREEMENT = [0.95, 0.85] as const;
const DECIBELS = [20, 12] as const;
const ACCURACY_CHANGE = [-0.02, -0.05] as const;

const ENOUGH_EXAMPLES = 20;
const SUSPECT_ACCURACY = 0.4;
/** A ratio nearer to 1 than this is no change worth telling of. */
const NOTICEABLE = 1.1;

export const sizeRatio = (variant: Variant): number => variant.model.originalBytes / variant.saved.blob.size;

export function speedRatio(variant: Variant): number | undefined {
  const race = raceOf(variant.speed);
  return race && race.before.milliseconds / race.after.milliseconds;
}

export function sizeChange(ratio: number): string {
  if (ratio >= NOTICEABLE) return `${format.times(ratio)} smaller`;
  return ratio > 1 / NOTICEABLE ? 'about the same size' : `${format.times(1 / ratio)} larger`;
}

export function speedChange(ratio: number): string {
  if (ratio >= NOTICEABLE) return `${format.times(ratio)} faster`;
  return ratio > 1 / NOTICEABLE ? 'about as fast' : `${format.times(1 / ratio)} slower`;
}

function grade(value: number, [good, warn]: readonly [number, number]): Tone {
  return value >= good ? 'good' : value >= warn ? 'warn' : 'bad';
}

/** The worst grade of any output. Scores of classes are judged by their top class, other numbers by their error. */
function fidelity({ outputs, accuracy }: Comparison): Tone {
  const grades = outputs.map(({ agreement, decibels }) =>
    agreement === undefined ? grade(decibels, DECIBELS) : grade(agreement, AGREEMENT),
  );
  if (accuracy) grades.push(grade(accuracy.b - accuracy.a + 1e-9, ACCURACY_CHANGE));
  return grades.includes('bad') ? 'bad' : grades.includes('warn') ? 'warn' : 'good';
}

/** Whether agreement counts whole examples, as with a classifier, or positions within them, as with a mask. */
export const isClassifier = ({ mostChanged }: Comparison): boolean => mostChanged[0]?.topClass !== undefined;

/** "100 examples", or "222 windows of sound". */
export function countSamples(count: number, { feeding }: Variant): string {
  return feeding.preprocessing?.kind === 'audio'
    ? `${format.plural(count, 'window')} of sound`
    : format.plural(count, 'example');
}

function likeness(comparison: Comparison, variant: Variant): string {
  const { agreement, decibels, samples, outputs } = comparison;
  const examples = countSamples(samples, variant);
  const subject = outputs.length > 1 ? 'its worst output differs' : 'its output differs';
  const error = `${subject} from the original's by about ${format.relativeError(decibels)}`;
  if (agreement === undefined) return `Over ${examples}, ${error}.`;
  const where = isClassifier(comparison) ? `of ${examples}` : `of the positions in ${examples}`;
  const rest = outputs.some((output) => output.agreement === undefined) ? ` In numbers, ${error}.` : '';
  return `It gives the original's answer on ${format.percent(agreement)} ${where}.${rest}`;
}

/** The user's own budget always counts. The default one looks behind a softmax or box decoding, which can hide errors. */
function missesBudget({ report, settings, comparison }: Variant): boolean {
  if (report.budget?.ruined) return true;
  return report.budget?.met === false && (settings.budget !== undefined || comparison?.agreement === undefined);
}

function caveatsOf(variant: Variant): string[] {
  const { comparison, report } = variant;
  const { skipped, lint, budget } = report;
  const caveats = budget && missesBudget(variant) ? [format.sentence(budget.message)] : [];
  if (comparison?.accuracy && comparison.accuracy.a < SUSPECT_ACCURACY) {
    caveats.push(
      `Even the original gets only ${format.percent(comparison.accuracy.a)} of your labelled examples right. ` +
        'Check the preprocessing and the labels before you trust these figures.',
    );
  }
  if (comparison && comparison.samples < ENOUGH_EXAMPLES) {
    caveats.push('So few examples say little about other inputs. About 100 varied ones give a verdict to rely on.');
  }
  if (skipped.length > 0) caveats.push(`${format.plural(skipped.length, 'file')} could not be used: see Checks.`);
  const dataFaults = lint.filter(({ check }) => check === 'uniform-samples' || check === 'nothing-to-quantize');
  return [...caveats, ...dataFaults.map(({ message }) => format.sentence(message))];
}

const TITLES: Record<Tone, string> = {
  good: 'Good to use',
  warn: 'Check it before you use it',
  bad: 'Too different from the original',
};

export function verdictOf(variant: Variant): Verdict {
  const { comparison } = variant;
  const [size, speed] = [sizeRatio(variant), speedRatio(variant)];
  const gains = `The new model is ${sizeChange(size)}${speed ? ` and ${speedChange(speed)} on this device` : ''}.`;
  const caveats = caveatsOf(variant);
  if (!comparison) {
    const tried = variant.report.budget?.generated ? ' It was tried on generated noise alone.' : '';
    const text = `${gains}${tried} Add examples and quantize again to learn whether its answers have changed.`;
    return { tone: 'warn', title: 'Its answers are not checked', text, caveats };
  }
  const text = `${gains} ${likeness(comparison, variant)}`;
  const measured = fidelity(comparison);
  if (measured === 'good' && size < NOTICEABLE && (speed ?? 1) < NOTICEABLE) {
    return { tone: 'warn', fidelity: measured, title: 'Nothing gained', text, caveats };
  }
  const doubtful =
    comparison.samples < ENOUGH_EXAMPLES || (comparison.accuracy?.a ?? 1) < SUSPECT_ACCURACY || missesBudget(variant);
  const tone = measured === 'good' && doubtful ? 'warn' : measured;
  return { tone, fidelity: measured, title: TITLES[tone], text, caveats };
}
