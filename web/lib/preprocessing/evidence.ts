// How a model's answers show, without labels or with them, that its pictures were prepared as in training.
import { intersectionOverUnion } from '../tasks/boxes.js';
import { answerOf, confidenceOf, type Run, type TaskOf } from '../tasks/index.js';
import type { Box, Model, Tensors } from '../types/index.js';
import { sum } from '../verdict/statistics.js';
import type { Evidence } from './types.js';

/** One picture as one candidate prepares it. */
export interface Shown {
  readonly label?: number;
  /** As RGB, at the size of the model's input. */
  readonly rgb: Uint8ClampedArray;
  feeds(): Tensors;
  /** `moved` shifts the picture by a few pixels. */
  run(view?: 'mirrored' | 'moved'): Promise<Run>;
}

export interface Scores {
  readonly evidence: Evidence;
  /** One for each picture, or each batch of them. */
  readonly each: readonly number[];
  /** The share of the best score by which another must fall short to be worse. */
  readonly margin: number;
  /** A best score below this tells nothing. */
  readonly least: number;
}

/** Gathers one candidate's evidence. Its kinds come in the order in which they are trusted. */
export interface Witness {
  add(batch: readonly Shown[]): Promise<void>;
  scores(): Scores[];
}

/** With fewer classes, the information depends more on which classes the pictures show than on their preparation. */
export const MANY_CLASSES = 100;
const SATURATED = 0.9999;
const FEWEST_LABELS = 8;
const MOST_BOXES = 3;
const LOWEST_SCORE = 0.1;

const mean = (values: readonly number[]): number => sum(values) / values.length;

function divergence(p: Float32Array, q: ArrayLike<number>, floor: number): number {
  return p.reduce(
    (total, value, i) => (value > 0 ? total + value * Math.log(value / Math.max(q[i]!, floor)) : total),
    0,
  );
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
  const seen: { probabilities: Float32Array; label?: number; unsteadiness: number }[] = [];
  return {
    async add(batch) {
      for (const shown of batch) {
        const probabilities = probabilitiesOf(await shown.run(), task);
        // Far too large an input also makes a model certain, but of answers that the least shift overturns.
        const isSuspect = probabilities.length < MANY_CLASSES && probabilities.some((value) => value > SATURATED);
        const moved = isSuspect ? probabilitiesOf(await shown.run('moved'), task) : probabilities;
        seen.push({ probabilities, label: shown.label, unsteadiness: divergence(probabilities, moved, 1e-6) });
      }
    },
    scores() {
      const classes = seen[0]!.probabilities.length;
      const average = new Float64Array(classes).map((_, i) => mean(seen.map(({ probabilities }) => probabilities[i]!)));
      const each = seen.map(({ probabilities, unsteadiness }) => divergence(probabilities, average, 0) - unsteadiness);
      const information: Scores = {
        ...{ evidence: 'information', each, least: 0.05 },
        margin: classes >= MANY_CLASSES ? 0.015 : 0.6,
      };
      const hits = seen.flatMap(({ probabilities, label }) => {
        const ofTruth = label === undefined ? undefined : probabilities[label];
        if (ofTruth === undefined) return [];
        return (Number(probabilities.filter((value) => value >= ofTruth).length === 1) + ofTruth) / 2;
      });
      // Labels that no candidate gets right are themselves wrong.
      const accuracy: Scores = { evidence: 'accuracy', each: hits, margin: 0.05, least: 0.15 + 1 / classes };
      return hits.length >= FEWEST_LABELS ? [accuracy, information] : [information];
    },
  };
}

function perPicture(facts: Omit<Scores, 'each'>, scoreOf: (shown: Shown) => Promise<number>): Witness {
  const each: number[] = [];
  return {
    async add(batch) {
      for (const shown of batch) each.push((await scoreOf(shown)) || 0);
    },
    scores: () => [{ ...facts, each }],
  };
}

/** A wrong preparation may give confident boxes too, but not the same ones in a mirror. */
function ofDetector(task: TaskOf<'detect'>, width: number): Witness {
  const boxesOf = (run: Run): Box[] => answerOf(run, { ...task, threshold: LOWEST_SCORE }).boxes;
  return perPicture({ evidence: 'confidence', margin: 0.15, least: 0.02 }, async (shown) => {
    const best = boxesOf(await shown.run()).slice(0, MOST_BOXES);
    if (best.length === 0) return 0;
    const mirrored = boxesOf(await shown.run('mirrored')).map((box) => ({ ...box, x: width - box.x - box.width }));
    const twinOf = (box: Box): Box | undefined =>
      mirrored.find((other) => other.index === box.index && intersectionOverUnion(box, other) >= 0.5);
    return Math.max(...best.map((box) => box.score * (twinOf(box)?.score ?? 0)));
  });
}

function ofSegmenter(task: TaskOf<'segment'>): Witness {
  return perPicture({ evidence: 'confidence', margin: 0.3, least: 0.02 }, async (shown) => {
    const run = await shown.run();
    const { width, data } = answerOf(run, task).mask;
    // A mask of one class agrees with any mirror image.
    if (data.every((index) => index === data[0])) return 0;
    const mirrored = answerOf(await shown.run('mirrored'), task).mask.data;
    let [same, either] = [0, 0];
    data.forEach((index, pixel) => {
      const other = mirrored[pixel + width - 1 - 2 * (pixel % width)];
      either += Number(index !== 0 || other !== 0);
      same += Number(index !== 0 && other === index);
    });
    const confidence = confidenceOf(run, task);
    return (same / either) ** 2 * (confidence ? confidence.reduce((a, b) => a + b) / confidence.length : 1);
  });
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
    return 10 * Math.log10(255 ** 2 / (squares / (width * height) + 1));
  });
}

/** Undefined for a task whose answers do not show whether they are any good. */
export function witnessFor({ task }: Model, width: number, height: number): Witness | undefined {
  if (task.kind === 'classify') return ofClassifier(task);
  if (task.kind === 'detect') return ofDetector(task, width);
  if (task.kind === 'segment') return ofSegmenter(task);
  return task.kind === 'image' ? ofPictureMaker(task, width, height) : undefined;
}
