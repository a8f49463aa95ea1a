import { Feeder } from '../data/feeder.js';
import { aFunction, aSignal, aString, type Check, checkOptions, isSize } from '../options.js';
import type { Answers, PredictInput, PredictOptions, PredictorOptions, Session } from '../types/index.js';
import { Decoder } from './decoder.js';
import { generateAlone, generateFromEncoder } from './generate.js';
import { SETTING_CHECKS } from './settings.js';
import { transcribe } from './transcribe.js';

type Answer = Answers['generate' | 'transcribe'];

const { maxTokens, temperature, topP } = SETTING_CHECKS;
const STREAMING = { onText: aFunction, signal: aSignal };
const CHECKS = {
  generate: { maxTokens, temperature, topP, seed: ['a whole number', isSize], ...STREAMING },
  transcribe: { language: aString, ...STREAMING },
} satisfies Record<string, Partial<Record<keyof PredictOptions, Check>>>;

/** Answers for the tasks whose decoder writes one token after another. */
export class Generator {
  readonly decoder: Decoder;
  /** Ends when the calls so far have, however they did. */
  #idle: Promise<unknown> = Promise.resolve();

  constructor(
    session: Session,
    model: Decoder['model'],
    readonly options: Pick<PredictorOptions, 'feeds' | 'context'> = {},
  ) {
    this.decoder = new Decoder(session, model, options.context);
  }

  /** Calls take turns, since they share the cache. */
  answer(input: PredictInput, options: PredictOptions): Promise<Answer> {
    checkOptions('predict', options, CHECKS[this.decoder.model.task.kind]);
    const answered = this.#idle.then(() => this.#answer(input, options));
    this.#idle = answered.catch(() => undefined);
    return answered;
  }

  #answer(input: PredictInput, options: PredictOptions): Promise<Answer> {
    const { decoder } = this;
    const { model } = decoder;
    const { task } = model;
    if (task.decoder === undefined) return generateAlone(decoder, input, options);
    const feeder = new Feeder(model, { feeds: this.options.feeds, signal: options.signal }, false);
    if (task.kind === 'generate') return generateFromEncoder(decoder, feeder, input, options);
    return transcribe(decoder, feeder, input, { ...options, language: options.language ?? task.language });
  }
}
