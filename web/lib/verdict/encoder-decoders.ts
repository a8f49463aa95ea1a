// Runs an original and a new encoder-decoder on the same samples, each through its own decoder.
import { convertFeeds } from '../compare/feeds.js';
import { NetfoldError } from '../errors.js';
import { continueFrom } from '../generation/continuation.js';
import { startTokenOf } from '../generation/generate.js';
import { Generator } from '../generation/generator.js';
import { likeliest, Sampler } from '../generation/sampling.js';
import { Pacer } from '../pacer.js';
import { createSession } from '../runtime.js';
import { LOADS_ALL, type OwnSessionOptions } from '../state/inside.js';
import type { WritingTask } from '../tasks/methods.js';
import { timeInTurns } from '../timing.js';
import type { Answer, Model, Sample, Tensors } from '../types/index.js';
import { divergenceOf } from './divergence.js';
import type { Outcome } from './tally.js';
import type { Verdict } from './types.js';

/** Enough of an answer to judge it by. */
const JUDGED_TOKENS = 64;
/** Answers differ in length, so the time is that of the encoder and so many tokens. */
const TIMED_TOKENS = 32;
const TIMING = { milliseconds: 100, warmUp: 0 };

interface Side {
  readonly generator: Generator;
  readonly fileSize: number;
}

async function openSide(model: Model, task: WritingTask): Promise<Side> {
  const file = await model.save();
  const options: OwnSessionOptions = { [LOADS_ALL]: true };
  const session = await createSession(file, options);
  try {
    return { generator: new Generator(session, { ...model, task }), fileSize: file.length };
  } catch (error) {
    session.dispose();
    throw error;
  }
}

function close({ generator: { decoder } }: Side): void {
  decoder.dispose();
  decoder.first.dispose();
}

/** The logits after each beginning of `tokens`. The model's own text would go astray with one change. */
async function logitsAlong(
  { generator: { decoder } }: Side,
  feeds: Tensors,
  tokens: number[],
): Promise<Float32Array[]> {
  const [history, pacer, rows] = [[startTokenOf(decoder.model)], new Pacer({}), [] as Float32Array[]];
  await decoder.encode(feeds);
  for (const token of tokens) {
    rows.push((await decoder.logitsAfter(history, pacer)).slice());
    history.push(token);
  }
  return rows;
}

async function runForTiming({ generator: { decoder } }: Side, feeds: Tensors): Promise<void> {
  await decoder.encode(feeds);
  const setting = { decoder, sampler: new Sampler({ maxTokens: TIMED_TOKENS }), pacer: new Pacer({}) };
  await continueFrom([0], setting, () => undefined);
}

export class EncoderDecoders {
  #first: Tensors | undefined;

  private constructor(
    readonly models: readonly [Model, Model],
    readonly sides: readonly [Side, Side],
  ) {}

  static async open(a: Model, b: Model, task: WritingTask): Promise<EncoderDecoders> {
    const first = await openSide(a, task);
    try {
      return new EncoderDecoders([a, b], [first, await openSide(b, task)]);
    } catch (error) {
      close(first);
      throw error;
    }
  }

  async run({ feeds }: Sample): Promise<Outcome> {
    const [a, b] = this.sides;
    const converted = convertFeeds(feeds, ...this.models);
    this.#first ??= feeds;
    const hears = a.generator.decoder.model.task.kind === 'transcribe';
    const expected = await a.generator.answer(feeds, hears ? {} : { temperature: 0, maxTokens: JUDGED_TOKENS });
    if (!('tokens' in expected)) return { expected, actual: await b.generator.answer(converted, {}) };
    const [wanted, given] = [
      await logitsAlong(a, feeds, expected.tokens),
      await logitsAlong(b, converted, expected.tokens),
    ];
    const answer = (rows: Float32Array[]): Answer => ({ ...expected, text: '', tokens: rows.map(likeliest) });
    const divergences = wanted.map((row, i) => divergenceOf(row, given[i]!));
    return { expected: answer(wanted), actual: answer(given), divergences };
  }

  /** As those of `SideBySide`. */
  async costs(generate?: () => Tensors): Promise<Pick<Verdict, 'size' | 'memory' | 'speed'>> {
    const [a, b] = this.sides;
    const size = { before: a.fileSize, after: b.fileSize };
    try {
      const forA = this.#first ?? generate?.();
      if (!forA) return { size };
      const forB = convertFeeds(forA, ...this.models);
      const [before, after] = await timeInTurns([() => runForTiming(a, forA), () => runForTiming(b, forB)], TIMING);
      const shapes = Object.fromEntries(Object.entries(forA).map(([name, { dims }]) => [name, dims]));
      const memory = { before: a.generator.decoder.bytes(), after: b.generator.decoder.bytes() };
      return { size, memory, speed: { before: before.median, after: after.median, shapes } };
    } catch (error) {
      if (this.#first || !(error instanceof NetfoldError)) throw error;
      return { size };
    }
  }

  dispose(): void {
    this.sides.forEach(close);
  }
}
