// Writes down what is said in a sound, with Whisper.
import type { Feeder } from '../data/feeder.js';
import { fail, quote } from '../errors.js';
import type { Tokenizer } from '../libraries/tokenizers.js';
import { isRecord } from '../options.js';
import { Pacer } from '../pacer.js';
import { piecesOf } from '../state/listener.js';
import { isFeeds } from '../tensor.js';
import { Detokenizer } from '../text/detokenizer.js';
import { TOKENIZER_KEY } from '../text/ports.js';
import { tokenizationOf } from '../text/tokenize.js';
import type { Answers, PredictInput, PredictOptions, Progress, Sound, Tensors } from '../types/index.js';
import { continueFrom } from './continuation.js';
import type { Decoder } from './decoder.js';
import { likeliest, logProbability, Sampler } from './sampling.js';
import { generationSettingsOf } from './settings.js';

/** Whisper makes words up for silence. A window is dropped if it seems silent and the words' mean is unsure. */
const SILENT_PROBABILITY = 0.6;
const UNSURE_LOG_PROBABILITY = -1;
/** In log-mel, the level of a tone 80 dB below full scale. Whisper is sure of its words for what is quieter still. */
const INAUDIBLE = -0.4;

function isAudible(feeds: Tensors): boolean {
  return Object.values(feeds).some(({ type, data }) => type !== 'float32' || data.some((level) => level > INAUDIBLE));
}

function tokenNamed(tokenizer: Tokenizer, name: string): number {
  const token = tokenizer.token_to_id(`<|${name}|>`);
  return token ?? fail('invalid-model', `the model's tokenizer is not Whisper's: it lacks <|${name}|>`);
}

/** The tokens that tell Whisper what to do. Those of the languages lie between the start and "translate". */
class Prompts {
  readonly start: number;
  readonly noTimestamps: number;
  readonly noSpeech: number;
  /** Their codes, in the order of their tokens. None for a model of English alone. */
  readonly languages: readonly string[];

  constructor(
    readonly tokenizer: Tokenizer,
    isMultilingual: boolean,
  ) {
    this.start = tokenNamed(tokenizer, 'startoftranscript');
    this.noTimestamps = tokenNamed(tokenizer, 'notimestamps');
    this.noSpeech = this.noTimestamps - 1;
    const length = isMultilingual ? tokenNamed(tokenizer, 'translate') - this.start - 1 : 0;
    this.languages = Array.from({ length }, (_, i) => tokenizer.id_to_token(this.start + 1 + i)?.slice(2, -2) ?? '');
  }

  /** The code of a language that is given by its code or by its English name. */
  codeOf(language: string): string {
    const known = this.languages.length > 0 ? this.languages : ['en'];
    const names = new Intl.DisplayNames('en', { type: 'language' });
    const wanted = language.toLowerCase();
    const code =
      known.find((each) => each === wanted) ?? known.find((each) => names.of(each)?.toLowerCase() === wanted);
    return code ?? fail('invalid-argument', `the model has no language ${quote(language)}; it has ${known.join(', ')}`);
  }

  /** From the logits that follow the start. */
  detect(logits: Float32Array): string {
    return this.languages[likeliest(logits.subarray(this.start + 1, this.start + 1 + this.languages.length))] ?? 'en';
  }

  promptFor(language: string): number[] {
    const told = this.languages.length > 0 ? [language, 'transcribe'] : [];
    return [this.start, ...told.map((name) => tokenNamed(this.tokenizer, name)), this.noTimestamps];
  }
}

/** One recording, whose windows share a language. */
class Transcript {
  text = '';
  language: string | undefined;
  readonly #prompts: Prompts;
  readonly #sampler: Sampler;
  readonly #pacer: Pacer<Progress>;

  constructor(
    readonly decoder: Decoder,
    tokenizer: Tokenizer,
    readonly options: PredictOptions,
  ) {
    const { isMultilingual = true, endTokens, suppressed = [], suppressedFirst } = generationSettingsOf(decoder.model);
    this.#prompts = new Prompts(tokenizer, isMultilingual);
    this.language = options.language === undefined ? undefined : this.#prompts.codeOf(options.language);
    const ends = endTokens ?? [tokenNamed(tokenizer, 'endoftext')];
    this.#sampler = new Sampler({ endTokens: ends, suppressed, suppressedFirst });
    this.#pacer = new Pacer({ signal: options.signal });
  }

  #write(piece: string): void {
    const shown = this.text === '' ? piece.trimStart() : piece;
    this.text += shown;
    if (shown !== '') this.options.onText?.(shown);
  }

  /** Adds what is said in one window. */
  async add(feeds: Tensors): Promise<void> {
    const { decoder } = this;
    const prompts = this.#prompts;
    await this.#pacer.report({ step: 'encode', done: 0 });
    if (!isAudible(feeds)) return;
    await decoder.encode(feeds);
    const first = await decoder.logitsAfter([prompts.start], this.#pacer);
    const language = this.language ?? prompts.detect(first);
    const seemsSilent = Math.exp(logProbability(first, prompts.noSpeech)) > SILENT_PROBABILITY;

    const writer = new Detokenizer(prompts.tokenizer, (piece) => seemsSilent || this.#write(piece));
    let [certainty, count] = [0, 0];
    const setting = { decoder, sampler: this.#sampler, pacer: this.#pacer };
    await continueFrom(prompts.promptFor(language), setting, (token, logits) => {
      if (seemsSilent) [certainty, count] = [certainty + logProbability(logits, token), count + 1];
      // Timestamps come last in the vocabulary, and not every tokenizer marks them as special.
      if (token < prompts.noTimestamps) writer.add(token);
    });
    const text = writer.finish();
    if (seemsSilent && certainty <= count * UNSURE_LOG_PROBABILITY) return;
    if (seemsSilent) this.#write(text);
    this.language = language;
  }
}

/** The feeds of each window. A last piece that was to be continued ends the recording all the same. */
async function* windowsOf(feeder: Feeder, input: PredictInput): AsyncGenerator<Tensors, void> {
  let last: unknown;
  for await (const piece of piecesOf(input)) {
    last = piece;
    for await (const { feeds } of isFeeds(piece) ? [{ feeds: piece }] : feeder.feed(piece))
      yield feeder.complete(feeds);
  }
  if (last === undefined) fail('invalid-input', 'there is no sound');
  if (!isRecord(last) || last.continues !== true) return;
  const end: Sound = { sampleRate: last.sampleRate as number, samples: new Float32Array() };
  for await (const { feeds } of feeder.feed(end)) yield feeder.complete(feeds);
}

export async function transcribe(
  decoder: Decoder,
  feeder: Feeder,
  input: PredictInput,
  options: PredictOptions,
): Promise<Answers['transcribe']> {
  if (decoder.model.metadata[TOKENIZER_KEY] === undefined) {
    fail('invalid-model', 'the model has no tokenizer to write with; load it from its folder, with tokenizer.json');
  }
  const transcript = new Transcript(decoder, (await tokenizationOf(decoder.model)).tokenizer, options);
  for await (const feeds of new Pacer({ signal: options.signal }).follow(windowsOf(feeder, input))) {
    await transcript.add(feeds);
  }
  const { text, language } = transcript;
  return { text, ...(language !== undefined && { language }) };
}
