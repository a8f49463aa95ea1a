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

export class SideBySide {
  #first: Tensors | undefined;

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
    const expected = await this.runners[0].run(sample);
    const actual = await this.runners[1].run({ ...sample, feeds: converted });
    // The new model's outputs may be stored otherwise, but mean the same.
    const ofNew = { ...this.described, outputs: a.outputs.map(({ name }) => b.outputs.find((o) => o.name === name)!) };
    const before = { model: this.described, feeds, outputs: expected, preprocessing, time };
    const after = { ...before, model: ofNew, outputs: actual };
    const answers = { expected: answerOf(before, task), actual: answerOf(after, task) };
    if (task.kind !== 'generate') return answers;
    const [wanted, given] = [logitsOf(before, task.output!), logitsOf(after, task.output!)];
    return { ...answers, divergences: wanted.map((row, i) => divergenceOf(row, given[i] ?? new Float32Array())) };
  }

  /** Memory and speed are those of the first sample. Without one, `generate` may make feeds that the models take. */
  async costs(generate?: () => Tensors): Promise<Costs> {
    const [a, b] = this.runners;
    const size = { before: a.fileSize, after: b.fileSize };
    try {
      const forA = this.#first ?? generate?.();
      if (!forA) return { size };
      const forB = convertFeeds(forA, ...this.models);
      // A text is one long run.
      const timing = this.described.task.kind === 'generate' ? { ...TIMING, turns: 1 } : TIMING;
      const [before, after] = await timeInTurns([() => a.run({ feeds: forA }), () => b.run({ feeds: forB })], timing);
      const bytesOf = ({ session }: Runner): number => session.memory().weights + session.memory().activations;
      const shapes = Object.fromEntries(Object.entries(forA).map(([name, { dims }]) => [name, dims]));
      // Of so few turns, other work on the device may slow most, and the median would then claim a gain or a loss.
      const speed = { before: before.min, after: after.min, shapes };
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
