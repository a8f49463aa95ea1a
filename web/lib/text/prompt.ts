// The tokens and the feeds of a text that a language model goes on from.
import { fromNumbers } from '../data/numbers.js';
import { zeroStateFor } from '../data/timeline.js';
import { isState } from '../data/streaming.js';
import { fail } from '../errors.js';
import { generationSettingsOf } from '../generation/settings.js';
import type { ChatInput, ModelInfo, Port, Tensor, Tensors, TextInput } from '../types/index.js';
import { isChat, renderChat } from './chat.js';
import { Detokenizer } from './detokenizer.js';
import { tokenPortsOf } from './ports.js';
import { checkText, MAX_CHARACTERS_PER_TOKEN, tokenizationOf } from './tokenize.js';

/** The logits of so many positions take about 50 MB. */
const SAMPLE_TOKENS = 256;

export function refusePrompt(tokens: number | 'more', limit: number): never {
  const count = tokens === 'more' ? 'far more tokens' : `${tokens} tokens`;
  return fail('limit-exceeded', `the prompt has ${count}, and the context has room for ${limit}; shorten it`);
}

/** Nothing is cut off. A text that cannot fit `limit` is refused before it is tokenized. */
export async function tokensOf(info: ModelInfo, prompt: TextInput | ChatInput, limit = Infinity): Promise<number[]> {
  if (!isChat(prompt)) checkText(prompt);
  const { tokenizer, settings } = await tokenizationOf(info);
  const text = isChat(prompt) ? await renderChat(settings.config, prompt) : prompt.text;
  if (text.length > limit * MAX_CHARACTERS_PER_TOKEN) refusePrompt('more', limit);
  // A template writes the special tokens itself.
  const options = isChat(prompt) ? { add_special_tokens: false } : { text_pair: prompt.textPair };
  const { ids } = tokenizer.encode(text, options);
  if (ids.length > limit) refusePrompt(ids.length, limit);
  if (ids.length > 0) return ids;
  return [generationSettingsOf(info).startToken ?? fail('invalid-input', 'the text has no tokens')];
}

/** The longest sequence that one run takes. */
export function fixedLengthOf(info: ModelInfo): number | undefined {
  const length = tokenPortsOf(info)?.ids.dims.at(-1);
  return typeof length === 'number' ? length : undefined;
}

/** What a decoder takes in this port for these tokens, after `past` others. Undefined if that is none of the usual. */
function rowFor({ name }: Port, ids: readonly number[], past: number): readonly number[] | undefined {
  if (/mask/i.test(name)) return new Array<number>(past + ids.length).fill(1);
  if (/position/i.test(name)) return ids.map((_, i) => past + i);
  if (/type_?ids/i.test(name)) return ids.map(() => 0);
  if (name === 'use_cache_branch') return [Number(past > 0)];
  return name.endsWith('logits_to_keep') ? [0] : undefined;
}

/** The feeds of one run of a decoder, but for its cache. Padding comes last, where no token attends to it. */
export function stepFeeds(info: ModelInfo, tokens: readonly number[], past = 0): Tensors {
  const ports = tokenPortsOf(info) ?? fail('invalid-model', 'the decoder has no input for token ids');
  const ids = Array.from({ length: fixedLengthOf(info) ?? tokens.length }, (_, i) => tokens[i] ?? 0);
  const entries = info.inputs.flatMap((port): [string, Tensor][] => {
    const row = port === ports.ids ? ids : rowFor(port, ids, past);
    const dims = row && [1, row.length].slice(port.unknownRank ? 0 : 2 - port.dims.length);
    return row && dims ? [[port.name, fromNumbers(port, dims, Float64Array.from(row))]] : [];
  });
  return Object.fromEntries(entries);
}

/** A text as samples that each start from an empty cache, and so give the logits of all their positions. */
export async function* samplesOfPrompt(
  info: ModelInfo,
  prompt: TextInput | ChatInput,
): AsyncGenerator<{ feeds: Tensors; text: string; row?: number }, void> {
  const tokens = await tokensOf(info, prompt);
  const { tokenizer } = await tokenizationOf(info);
  const most = Math.min(fixedLengthOf(info) ?? SAMPLE_TOKENS, generationSettingsOf(info).context ?? Infinity);
  const count = Math.ceil(tokens.length / most);
  const cache = info.inputs.filter((port) => isState(port, info));
  for (let row = 0; row < count; row++) {
    const window = tokens.slice(
      Math.ceil((row * tokens.length) / count),
      Math.ceil(((row + 1) * tokens.length) / count),
    );
    const empty = Object.fromEntries(cache.map((port) => [port.name, zeroStateFor(port)]));
    const writer = new Detokenizer(tokenizer);
    for (const token of window) writer.add(token);
    yield { feeds: { ...stepFeeds(info, window), ...empty }, text: writer.finish(), ...(count > 1 && { row }) };
  }
}
