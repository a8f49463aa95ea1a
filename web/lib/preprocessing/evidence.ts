// How a model's answers show, without labels or with them, that its pictures were prepared as in training.
import { intersectionOverUnion } from '../tasks/boxes.js';
import { answerOf, type Run, scoreOf, type TaskOf } from '../tasks/index.js';
import type { Box, Mask, Model, Tensors } from '../types/index.js';
import { sum } from '../verdict/statistics.js';
import type { Evidence } from './types.js';

/** One picture as one candidate prepares it. */
export interface Shown {
  readonly label?: number;
  /** As RGB, at the size of the model's input. */
  readonly rgb: Uint8ClampedArray;
  feeds(): Tensors;
  run(view?: 'mirrored'): Promise<Run>;
}

export interface Scores {
  readonly evidence: Evidence;
  /** One for each picture, or each batch of them. */
  readonly each: readonly number[];
  /** The share of the best score by which another must fall short to be worse. */
  readonly margin: number;
  /** A best score below this tells nothing. */
  readonly least: number;
  /** Whether far too large an input, which makes a model certain of nonsense, may score well. */
  readonly isFooledByScale?: boolean;
}

/** Gathers one candidate's evidence. Its kinds come in the order in which they are trusted. */
export interface Witness {
  add(batch: readonly Shown[]): Promise<void>;
  scores(): Scores[];
}

/** With fewer classes, the information depends more on which classes the pictures show than on their preparation. */
export const MANY_CLASSES = 100;
const FEWEST_LABELS = 8;
const MOST_BOXES = 3;
const LOWEST_SCORE = 0.1;
const DETAIL = 14;

const mean = (values: readonly number[]): number => sum(values) / values.length;

function divergence(p: Float32Array, q: ArrayLike<number>): number {
  return p.reduce((total, value, i) => (value > 0 ? total + value * Math.log(value / q[i]!) : total), 0);
}

function probabilitiesOf(run: Run, task: TaskOf<'classify'>): Float32Array {
  const { classes } = answerOf(run, task);
  if (classes.length === 1) return Float32Array.of(classes[0]!.score, 1 - classes[0]!.score);
  const total = sum(classes.map(({ score }) => score));
  const probabilities = new Float32Array(classes.length);
  // A quantized output may round every score to zero, and a NaN says as little.
  for (const { index, score } of classes) probabilities[index] = total > 0 ? score / total : 1 / classes.length;
  return probabilities;
}

function ofClassifier(task: TaskOf<'classify'>): Witness {
  const seen: { probabilities: Float32Array; label?: number }[] = [];
  return {
    async add(batch) {
      for (const shown of batch) {
        seen.push({ probabilities: probabilitiesOf(await shown.run(), task), label: shown.label });
      }
    },
    scores() {
      const classes = seen[0]!.probabilities.length;
      const average = new Float64Array(classes).map((_, i) => mean(seen.map(({ probabilities }) => probabilities[i]!)));
      const each = seen.map(({ probabilities }) => divergence(probabilities, average));
      const information: Scores = {
        ...{ evidence: 'information', each, least: 0.05 },
        margin: classes >= MANY_CLASSES ? 0.015 : 0.6,
        isFooledByScale: classes < MANY_CLASSES,
      };
      const hits = seen.flatMap(({ probabilities, label }) => {
        const ofTruth = label === undefined ? undefined : probabilities[label];
        if (ofTruth === undefined) return [];
        return (Number(probabilities.filter((value) => value >= ofTruth).length === 1) + ofTruth) / 2;
      });
      // A candidate that always gives the commonest label is that often right. Labels that none does better on are no use.
      const labels = seen.flatMap(({ label }) => label ?? []);
      const commonest = Math.max(...labels.map((label) => labels.filter((other) => other === label).length));
      const accuracy: Scores = {
        evidence: 'accuracy',
        each: hits,
        margin: 0.05,
        least: 0.1 + commonest / labels.length,
      };
      return hits.length >= FEWEST_LABELS ? [accuracy, information] : [information];
    },
  };
}

function perPicture(facts: Omit<Scores, 'each'>, score: (shown: Shown) => Promise<number>): Witness {
  const each: number[] = [];
  return {
    async add(batch) {
      for (const shown of batch) each.push((await score(shown)) || 0);
    },
    scores: () => [{ ...facts, each }],
  };
}

/**
 * A wrong preparation may give confident answers too. But those are either chaotic, and then not the same in a mirror,
 * or they ignore the picture, and then are the same for the picture before.
 */
function ofFinder<Found>(
  margin: number,
  find: (shown: Shown, view?: 'mirrored') => Promise<Found | undefined>,
  agreement: (a: Found, b: Found) => number,
): Witness {
  let before: Found | undefined;
  return perPicture({ evidence: 'confidence', margin, least: 0.02, isFooledByScale: true }, async (shown) => {
    const [found, other] = [await find(shown), before];
    before = found;
    if (!found) return 0;
    const agreementWith = (second: Found | undefined): number => (second ? agreement(found, second) : 0);
    return Math.max(agreementWith(await find(shown, 'mirrored')) - agreementWith(other), 0);
  });
}

function ofDetector(task: TaskOf<'detect'>, width: number): Witness {
  const find = async (shown: Shown, view?: 'mirrored'): Promise<Box[] | undefined> => {
    const { boxes } = answerOf(await shown.run(view), { ...task, threshold: LOWEST_SCORE });
    if (boxes.length === 0) return undefined;
    return view ? boxes.map((box) => ({ ...box, x: width - box.x - box.width })) : boxes;
  };
  return ofFinder(0.15, find, (boxes, others) => {
    const twinOf = (box: Box): Box | undefined =>
      others.find((other) => other.index === box.index && intersectionOverUnion(box, other) >= 0.5);
    return Math.max(...boxes.slice(0, MOST_BOXES).map((box) => box.score * (twinOf(box)?.score ?? 0)));
  });
}

function ofSegmenter(task: TaskOf<'segment'>): Witness {
  const find = async (shown: Shown, view?: 'mirrored'): Promise<{ mask: Mask } | undefined> => {
    const { mask } = answerOf(await shown.run(view), task);
    const { width, data } = mask;
    if (data.every((index) => index === data[0])) return undefined;
    for (let row = 0; view && row < data.length; row += width) data.subarray(row, row + width).reverse();
    return { mask };
  };
  return ofFinder(0.4, find, (a, b) => scoreOf(task, a, b).value ** 2);
}

/** Enlarging and denoising keep a picture much as it was. A style does not, and then this tells nothing. */
function ofPictureMaker(task: TaskOf<'image'>, width: number, height: number): Witness {
  return perPicture({ evidence: 'likeness', margin: 0.15, least: 22 }, async (shown) => {
    const run = await shown.run();
    const { pixels } = answerOf(run, task);
    const brightness = (rgb: ArrayLike<number>, at: number): number =>
      0.299 * rgb[at]! + 0.587 * rgb[at + 1]! + 0.114 * rgb[at + 2]!;
    let squares = 0;
    for (let pixel = 0; pixel < width * height; pixel++) {
      const x = Math.floor((((pixel % width) + 0.5) * pixels.width) / width);
      const y = Math.floor(((Math.floor(pixel / width) + 0.5) * pixels.height) / height);
      squares += (brightness(shown.rgb, pixel * 3) - brightness(pixels.data, (y * pixels.width + x) * 4)) ** 2;
    }
    // A difference of a few levels is detail that the model added. It must not put one candidate ahead of another.
    return 10 * Math.log10(255 ** 2 / Math.max(squares / (width * height), DETAIL ** 2));
  });
}

/** Undefined for a task whose answers do not show whether they are any good. */
export function witnessFor({ task }: Model, width: number, height: number): Witness | undefined {
  if (task.kind === 'classify') return ofClassifier(task);
  if (task.kind === 'detect') return ofDetector(task, width);
  if (task.kind === 'segment') return ofSegmenter(task);
  return task.kind === 'image' ? ofPictureMaker(task, width, height) : undefined;
}
