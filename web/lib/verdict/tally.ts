// What two models answered over many samples, in bounded memory.
import { isGenerated } from '../data/generate.js';
import { scoreOf } from '../tasks/index.js';
import type { Answer, Measure, Sample, Score, Task, TaskKind } from '../types/index.js';
import { MEASURES, MOST_DECIBELS } from './measures.js';
import { keptNeighbours } from './neighbours.js';
import { estimate, pooled, sum, type Weighted } from './statistics.js';
import type { Estimate, Verdict } from './types.js';
import { countDistinct, type Sketch, sketchOf } from './variety.js';

const MOST_VECTORS = 500;
const MOST_SKETCHES = 32;
/** One stretch that is heard otherwise changes several words, so those are not so many trials. */
const WORDS_THAT_ERR_TOGETHER = 4;
const PROMPTS = 2;

/** What two models made of one sample. */
export interface Outcome {
  readonly expected: Answer;
  readonly actual: Answer;
  /** For models that generate: at each token. */
  readonly divergences?: readonly number[];
}

const USUAL_MEASURES: Record<TaskKind, Measure> = {
  classify: 'top-class',
  detect: 'matched-boxes',
  segment: 'mask-overlap',
  image: 'psnr',
  embed: 'cosine',
  stream: 'decibels',
  generate: 'next-token',
  transcribe: 'matched-words',
  tensors: 'decibels',
};

export function measureOf(task: Task): Measure {
  return task.kind === 'stream' && task.probability !== undefined ? 'frame-decisions' : USUAL_MEASURES[task.kind];
}

/** A score that a mean can take. An answer with a NaN in it has kept nothing. */
export function boundedScore(task: Task, expected: Answer, actual: Answer): Score {
  const score = scoreOf(task, expected, actual);
  return { ...score, value: Math.max(Math.min(score.value || 0, MOST_DECIBELS), -MOST_DECIBELS) };
}

export class Tally {
  samples = 0;
  /** How many of the samples `generateFeeds` made. */
  generated = 0;
  /** The frames of one second err together, so they make one score. */
  readonly #scores: Weighted[] = [];
  #second: number | undefined;
  readonly #divergences: Weighted[] = [];
  /** The first samples, for both models to answer. */
  readonly prompts: Sample[] = [];
  /** Of every so many samples. */
  #sketches: Sketch[] = [];
  #stride = 1;
  readonly #vectors = { expected: [] as Float32Array[], actual: [] as Float32Array[] };
  readonly #right = { before: 0, after: 0, samples: 0 };
  /** How often the original gave each top class. */
  readonly #topClasses = new Map<number, number>();
  /** The original's scores against its answer to the first sample. */
  #first: Answer | undefined;
  readonly #likeFirst: Weighted[] = [];

  constructor(readonly task: Task) {}

  add(sample: Sample, { expected, actual, divergences }: Outcome): Score {
    const score = boundedScore(this.task, expected, actual);
    const second = sample.time === undefined ? undefined : Math.floor(sample.time);
    const goesOn = second !== undefined && second === this.#second && sample.time !== 0;
    this.#scores.push(goesOn ? pooled([this.#scores.pop()!, score]) : score);
    this.#second = second;
    if (divergences) {
      this.#divergences.push(pooled(divergences.map((value) => ({ value, weight: 1 }))));
      // The caller may fill its tensors anew for the next sample.
      if (this.prompts.length < PROMPTS) this.prompts.push({ feeds: structuredClone(sample.feeds) });
    }

    if (this.#first) this.#likeFirst.push(boundedScore(this.task, this.#first, expected));
    this.#first ??= expected;
    this.#sketch(sample);
    this.generated += Number(isGenerated(sample.feeds));
    this.samples++;

    if ('vector' in expected && 'vector' in actual && this.samples <= MOST_VECTORS) {
      this.#vectors.expected.push(expected.vector);
      this.#vectors.actual.push(actual.vector);
    }
    if ('classes' in expected && 'classes' in actual && expected.classes.length > 1) {
      this.#addClasses(sample.label, expected.classes[0]!.index, actual.classes[0]!.index);
    }
    return score;
  }

  #sketch({ feeds }: Sample): void {
    if (this.samples % this.#stride === 0) this.#sketches.push(sketchOf(feeds));
    if (this.#sketches.length <= MOST_SKETCHES) return;
    this.#sketches = this.#sketches.filter((_, i) => i % 2 === 0);
    this.#stride *= 2;
  }

  #addClasses(label: number | undefined, before: number, after: number): void {
    this.#topClasses.set(before, (this.#topClasses.get(before) ?? 0) + 1);
    if (label === undefined) return;
    this.#right.before += Number(before === label);
    this.#right.after += Number(after === label);
    this.#right.samples++;
  }

  get measure(): Measure {
    return measureOf(this.task);
  }

  /** How many things were matched or not: samples, boxes or frames. */
  get weight(): number {
    return sum(this.#scores.map(({ weight }) => weight));
  }

  /** How many samples, or seconds of a stream, had anything to score. */
  get answered(): number {
    return this.#scores.filter(({ weight }) => weight > 0).length;
  }

  estimate(): Estimate | undefined {
    const run = this.measure === 'matched-words' ? WORDS_THAT_ERR_TOGETHER : 1;
    const trials = this.#scores.map(({ value, weight }) => ({ value, weight: weight / run }));
    return estimate(trials, MEASURES[this.measure].scale);
  }

  divergence(): Estimate | undefined {
    const { value, interval } = estimate(this.#divergences, 'decibels') ?? {};
    return interval && { value: value!, interval: [Math.max(interval[0], 0), interval[1]] };
  }

  accuracy(): Verdict['accuracy'] {
    const { before, after, samples } = this.#right;
    return samples > 0 ? { before: before / samples, after: after / samples, samples } : undefined;
  }

  neighbours(): number | undefined {
    return keptNeighbours(this.#vectors.expected, this.#vectors.actual);
  }

  /** Of an even draw from the samples: how many there are, and how many of those differ. */
  variety(): { drawn: number; distinct: number } {
    return { drawn: this.#sketches.length, distinct: countDistinct(this.#sketches) };
  }

  /** The class that the original gives most often, and to how many samples. */
  commonestClass(): [index: number, count: number] | undefined {
    return [...this.#topClasses].sort((a, b) => b[1] - a[1])[0];
  }

  /** Whether the original's answers to different samples are nearly the same. */
  givesOneAnswer(): boolean {
    const { value, weight } = pooled(this.#likeFirst);
    return weight > 0 && value >= MEASURES[this.measure].alike;
  }
}
