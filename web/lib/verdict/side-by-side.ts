// Runs an original and a new model on the same samples, as a user's sessions would.
import { convertFeeds } from '../compare/feeds.js';
import { NetfoldError } from '../errors.js';
import { isNode } from '../platform.js';
import { type CarriedSample, createRunner, type Runner } from '../state/carry.js';
import { logitsOf } from '../tasks/generate.js';
import { answerOf } from '../tasks/index.js';
import { hasDecoder } from '../tasks/methods.js';
import { timeInTurns } from '../timing.js';
import type { Model, ModelInfo, Tensors } from '../types/index.js';
import { divergenceOf } from './divergence.js';
import { EncoderDecoders } from './encoder-decoders.js';
import type { Outcome } from './tally.js';
import type { Verdict } from './types.js';

export type Costs = Pick<Verdict, 'size' | 'memory' | 'speed'>;

/** A speed that is good to a tenth is enough, and quantizing a small model should stay quick. A browser's turns are longer. */
const TIMING = isNode ? { milliseconds: 100, warmUp: 50 } : { milliseconds: 500 };

/** Runs as long as this are timed well enough as they are scored, and more of them would keep the user waiting. */
const LONG_RUN_MILLISECONDS = 200;

const shapesOf = (feeds: Tensors): Record<string, readonly number[]> =>
  Object.fromEntries(Object.entries(feeds).map(([name, { dims }]) => [name, dims]));

export class SideBySide {
  #first: Tensors | undefined;
  /** Each model's milliseconds on the samples that are shaped like the first. */
  readonly #turns: [before: number, after: number][] = [];

  private constructor(
    readonly models: readonly [Model, Model],
    readonly runners: readonly [Runner, Runner],
    readonly described: ModelInfo & Pick<Model, 'task'>,
  ) {}

  /** `described` is the original, with the task and the preprocessing by which answers are read. */
  static async open(a: Model, b: Model, described: SideBySide['described']): Promise<SideBySide> {
    const first = await createRunner(a);
    try {
      return new SideBySide([a, b], [first, await createRunner(b)], described);
    } catch (error) {
      first.dispose();
      throw error;
    }
  }

  /** Each model carries its own state, so that errors add up as they would in use. */
  async run(sample: CarriedSample): Promise<Outcome> {
    const [a, b] = this.models;
    const { task, preprocessing } = this.described;
    const { feeds, time } = sample;
    const converted = convertFeeds(feeds, a, b);
    this.#first ??= feeds;
    const start = performance.now();
    const expected = await this.runners[0].run(sample);
    const middle = performance.now();
    const actual = await this.runners[1].run({ ...sample, feeds: converted });
    const isLikeFirst = JSON.stringify(shapesOf(feeds)) === JSON.stringify(shapesOf(this.#first));
    if (isLikeFirst && middle - start >= LONG_RUN_MILLISECONDS)
      this.#turns.push([middle - start, performance.now() - middle]);
    // The new model's outputs may be stored otherwise, but mean the same.
    const ofNew = { ...this.described, outputs: a.outputs.map(({ name }) => b.outputs.find((o) => o.name === name)!) };
    const before = { model: this.described, feeds, outputs: expected, preprocessing, time };
    const after = { ...before, model: ofNew, outputs: actual };
    const answers = { expected: answerOf(before, task), actual: answerOf(after, task) };
    if (task.kind !== 'generate') return answers;
    const [wanted, given] = [logitsOf(before, task.output!), logitsOf(after, task.output!)];
    return { ...answers, divergences: wanted.map((row, i) => divergenceOf(row, given[i] ?? new Float32Array())) };
  }

  /** The fastest turns. Other work on the device may slow most of so few, and a median would claim a gain or a loss. */
  async #time(feeds: Tensors): Promise<{ before: number; after: number }> {
    // The first turn also warms the engine up.
    if (this.#turns.length > 1) {
      const fastest = (side: 0 | 1): number => Math.min(...this.#turns.map((turn) => turn[side]));
      return { before: fastest(0), after: fastest(1) };
    }
    const [a, b] = this.runners;
    const converted = convertFeeds(feeds, ...this.models);
    // A text is one long run.
    const timing = this.described.task.kind === 'generate' ? { ...TIMING, turns: 1 } : TIMING;
    const [before, after] = await timeInTurns([() => a.run({ feeds }), () => b.run({ feeds: converted })], timing);
    return { before: before.min, after: after.min };
  }

  /** Memory and speed are those of the first sample. Without one, `generate` may make feeds that the models take. */
  async costs(generate?: () => Tensors): Promise<Costs> {
    const [a, b] = this.runners;
    const size = { before: a.fileSize, after: b.fileSize };
    try {
      const forA = this.#first ?? generate?.();
      if (!forA) return { size };
      const speed = { ...(await this.#time(forA)), shapes: shapesOf(forA) };
      const bytesOf = ({ session }: Runner): number => session.memory().weights + session.memory().activations;
      return { size, memory: { before: bytesOf(a), after: bytesOf(b) }, speed };
    } catch (error) {
      if (this.#first || !(error instanceof NetfoldError)) throw error;
      return { size };
    }
  }

  dispose(): void {
    for (const runner of this.runners) runner.dispose();
  }
}

export type Both = SideBySide | EncoderDecoders;

export function openBoth(a: Model, b: Model, described: SideBySide['described']): Promise<Both> {
  const { task } = described;
  return hasDecoder(task) ? EncoderDecoders.open(a, b, task) : SideBySide.open(a, b, described);
}
