// Answers a prompt, with a decoder alone or with an encoder before it.
import type { Feeder } from '../data/feeder.js';
import { toFloat32 } from '../data/numbers.js';
import { fail, kindOf } from '../errors.js';
import { isString } from '../options.js';
import { Pacer } from '../pacer.js';
import { isFeeds } from '../tensor.js';
import { isChat } from '../text/chat.js';
import { Detokenizer } from '../text/detokenizer.js';
import { takesText, TOKENIZER_KEY, tokenizerSettingsOf, tokenPortsOf } from '../text/ports.js';
import { fixedLengthOf, refusePrompt, tokensOf } from '../text/prompt.js';
import { isText, tokenizationOf } from '../text/tokenize.js';
import type { Answers, Media, ModelInfo, PredictInput, PredictOptions, Tensors } from '../types/index.js';
import { continueFrom } from './continuation.js';
import type { Decoder } from './decoder.js';
import { Sampler } from './sampling.js';
import { generationSettingsOf } from './settings.js';

const DEFAULT_MAX_TOKENS = 256;

/** Unless the options say otherwise, it samples as the model's own settings say. A topP alone asks for sampling. */
function samplerFor(model: ModelInfo, { maxTokens, temperature, topP, seed }: PredictOptions): Sampler {
  const settings = generationSettingsOf(model);
  return new Sampler(
    {
      ...settings,
      maxTokens: maxTokens ?? settings.maxTokens ?? DEFAULT_MAX_TOKENS,
      temperature: temperature ?? settings.temperature ?? (topP === undefined ? 0 : 1),
      topP: topP ?? settings.topP,
    },
    seed,
  );
}

/** `shown` is the part of the prompt that the text goes on from. */
async function answer(
  decoder: Decoder,
  prompt: readonly number[],
  shown: readonly number[],
  options: PredictOptions,
): Promise<Answers['generate']> {
  const { model } = decoder;
  const tokenization = model.metadata[TOKENIZER_KEY] === undefined ? undefined : await tokenizationOf(model);
  const writer = tokenization && new Detokenizer(tokenization.tokenizer, options.onText, shown);
  const setting = { decoder, sampler: samplerFor(model, options), pacer: new Pacer({ signal: options.signal }) };
  const continuation = await continueFrom(prompt, setting, (token) => writer?.add(token));
  return { text: writer?.finish() ?? '', ...continuation };
}

function idsIn(model: ModelInfo, input: PredictInput): number[] {
  const ids = isFeeds(input) ? input[tokenPortsOf(model)!.ids.name] : undefined;
  if (ids?.type.startsWith('int') && ids.data.length > 0 && ids.dims.at(-1) === ids.data.length) {
    return Array.from(toFloat32(ids as Tensors[string]));
  }
  const given = isString(input) ? 'a string, which is a path or a URL everywhere' : kindOf(input);
  return fail(
    'invalid-input',
    `a prompt must be { text }, { messages } or one row of token ids as feeds, not ${given}`,
  );
}

export async function generateAlone(
  decoder: Decoder,
  input: PredictInput,
  options: PredictOptions,
): Promise<Answers['generate']> {
  const { model } = decoder;
  // The answer needs one position at least.
  const room = decoder.context - 1;
  const prompt = isText(input) || isChat(input) ? await tokensOf(model, input, room) : idsIn(model, input);
  if (prompt.length > room) refusePrompt(prompt.length, room);
  return answer(decoder, prompt, isChat(input) ? [] : prompt, options);
}

async function encoderFeedsOf(feeder: Feeder, input: PredictInput): Promise<Tensors> {
  const { info } = feeder;
  if (isFeeds(input)) return feeder.complete(input);
  // Other tasks cut a long text short, but an answer to half a question would mislead.
  if (takesText(info) && (isText(input) || isChat(input))) {
    await tokensOf(info, input, Math.min(tokenizerSettingsOf(info)?.maxLength ?? 0, fixedLengthOf(info) ?? Infinity));
  }
  for await (const { feeds } of feeder.feed(input as Media)) return feeder.complete(feeds);
  return fail('invalid-input', 'the input is empty');
}

export function startTokenOf(model: ModelInfo): number {
  const advice = 'load it from its folder, with config.json';
  return (
    generationSettingsOf(model).startToken ?? fail('invalid-model', `the decoder's first token is unknown; ${advice}`)
  );
}

export async function generateFromEncoder(
  decoder: Decoder,
  feeder: Feeder,
  input: PredictInput,
  options: PredictOptions,
): Promise<Answers['generate']> {
  const start = startTokenOf(decoder.model);
  await decoder.encode(await encoderFeedsOf(feeder, input));
  return answer(decoder, [start], [], options);
}
