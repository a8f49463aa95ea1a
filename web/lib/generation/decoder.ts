import { toFloat32 } from '../data/numbers.js';
import { fail, quote } from '../errors.js';
import type { Pacer } from '../pacer.js';
import { HOLD, OPEN, type OwnSession } from '../state/inside.js';
import { areNamedAlike } from '../state/pairs.js';
import type { WritingTask } from '../tasks/methods.js';
import { fixedLengthOf, stepFeeds } from '../text/prompt.js';
import { tokenPortsOf } from '../text/ports.js';
import type { ModelInfo, Progress, Session, Tensor, Tensors } from '../types/index.js';
import { contextOf } from './context.js';
import { GENERATION_KEY } from './settings.js';

/** A prompt is read in runs of so many tokens, between which an abort is heard. */
const RUN_TOKENS = 64;

/** The method of a model that gives the next token's logits, and the sequence that its cache holds. */
export class Decoder {
  /** The most tokens that a sequence may have. */
  readonly context: number;
  readonly #session: OwnSession;
  readonly #output: string;
  /** The session's ports, less those that the encoder fills. */
  readonly #own: ModelInfo;
  #cached: readonly number[] = [];

  /** `first` is the session of the model's first method, which is the decoder itself unless the task names one. */
  constructor(
    readonly first: Session,
    readonly model: ModelInfo & { readonly task: WritingTask },
    wantedContext?: number,
  ) {
    const { task, metadata } = model;
    const context = contextOf(metadata[GENERATION_KEY], wantedContext);
    const own = first as OwnSession;
    const session = (this.#session = task.decoder === undefined ? own : own[OPEN](task.decoder, context));
    this.#output = (task.kind === 'generate' && task.output) || session.outputs[0]!.name;
    this.#own = { ...session, inputs: session.inputs.filter(({ name }) => !/^(encoder_|past)/.test(name)) };
    const fixed = fixedLengthOf(this.#own);
    this.context = Math.min(context, (session.state.length === 0 && fixed) || Infinity);
    if (session.state.length > 0 && fixed !== undefined && fixed > 1) {
      fail('invalid-model', `a decoder with a cache cannot generate if it is pinned to ${fixed} tokens in each run`);
    }
  }

  /** Runs the encoder, whose results the decoder then attends to. */
  async encode(feeds: Tensors): Promise<void> {
    const outputs = await this.first.run(feeds);
    const mask = tokenPortsOf(this.first)?.mask;
    const find = (input: string): Tensor | undefined => {
      if (input === 'encoder_hidden_states') return outputs[this.first.outputs[0]!.name];
      if (input === 'encoder_attention_mask') return mask && feeds[mask.name];
      return Object.entries(outputs).find(([output]) => areNamedAlike(input, output))?.[1];
    };
    const held = this.#session.inputs
      .filter((port) => !this.#own.inputs.includes(port))
      .map(({ name }): [string, Tensor] => [
        name,
        find(name) ?? fail('invalid-model', `the encoder gives nothing for the decoder's input ${quote(name)}`),
      ]);
    this.#session[HOLD](Object.fromEntries(held));
    this.#cached = [];
  }

  #runLength(past: number): number {
    // The branch of a merged decoder that has a past was traced on one token, and masks nothing.
    if (this.#own.inputs.some(({ name }) => name === 'use_cache_branch')) return past > 0 ? 1 : Infinity;
    return fixedLengthOf(this.#own) === undefined ? RUN_TOKENS : 1;
  }

  async #run(tokens: readonly number[], past: number): Promise<Float32Array> {
    const logits = (await this.#session.run(stepFeeds(this.#own, tokens, past)))[this.#output]!;
    const { quantization } = this.#session.outputs.find(({ name }) => name === this.#output)!;
    const values = logits.type === 'float32' ? logits.data : toFloat32(logits, quantization);
    const width = logits.dims.at(-1)!;
    const row = Math.min(tokens.length, values.length / width) - 1;
    return values.subarray(row * width, (row + 1) * width);
  }

  /** The logits of the token after these. Where they go on from the tokens of the call before, only the rest is run. */
  async logitsAfter(tokens: readonly number[], pacer: Pacer<Progress>): Promise<Float32Array> {
    const pause = (done: number): Promise<void> => pacer.report({ step: 'decode', done });
    if (this.#session.state.length === 0) return pause(tokens.length).then(() => this.#run(tokens, 0));
    const goesOn = this.#cached.length < tokens.length && this.#cached.every((token, i) => token === tokens[i]);
    if (!goesOn) this.#cached = [];
    if (this.#cached.length === 0) this.#session.reset();
    for (;;) {
      const past = this.#cached.length;
      await pause(past);
      const end = Math.min(past + this.#runLength(past), tokens.length);
      const logits = await this.#run(tokens.slice(past, end), past);
      this.#cached = tokens.slice(0, end);
      if (end === tokens.length) return logits;
    }
  }

  /** What both sessions take. They share their weights. */
  bytes(): number {
    const sessions = [...new Set([this.first, this.#session])];
    return sessions.reduce((sum, session) => sum + session.memory().activations, this.first.memory().weights);
  }

  /** Leaves the first session to its owner. */
  dispose(): void {
    if (this.#session !== this.first) this.#session.dispose();
  }
}
