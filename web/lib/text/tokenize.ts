// Turns text into a model's feeds. The tokenizer library is fetched with the first text.
import { fromNumbers } from '../data/numbers.js';
import { fail, messageOf, quote, rethrowKnown } from '../errors.js';
import type { Tokenizer } from '../libraries/tokenizers.js';
import { isRecord, isString } from '../options.js';
import type { ModelInfo, Port, Tensor, Tensors, TextInput } from '../types/index.js';
import { TOKENIZER_KEY, type TokenizerSettings, tokenizerSettingsOf, tokenPortsOf } from './ports.js';

interface Tokenization {
  readonly tokenizer: Tokenizer;
  readonly settings: TokenizerSettings;
}

/** More than any token has. A text is cut to so many for each token that fits, so that a book is not tokenized whole. */
export const MAX_CHARACTERS_PER_TOKEN = 200;

/** By the metadata that they were made from: reading a large vocabulary takes seconds. */
const tokenizations = new WeakMap<object, Promise<Tokenization>>();

/** Whether it is meant as text. `textToFeeds` checks its fields. */
export function isText(media: unknown): media is TextInput {
  return isRecord(media) && media.text !== undefined;
}

/** Why a model without a tokenizer takes no text, and what to do. */
function refuseText(info: ModelInfo): never {
  if (!tokenPortsOf(info)) {
    const names = info.inputs.map(({ name }) => quote(name)).join(', ');
    fail('invalid-input', `the model takes no text: none of its inputs (${names}) is for token ids`);
  }
  return fail(
    'invalid-input',
    'the model has no tokenizer, so it cannot take text; load it from its folder or together with its ' +
      "tokenizer.json, as in load(['model.onnx', 'tokenizer.json']), or give token ids as tensors or .npz files",
  );
}

async function openTokenizer(info: ModelInfo): Promise<Tokenization> {
  const { metadata } = info;
  const settings =
    tokenizerSettingsOf(info) ?? fail('invalid-model', "the settings of the model's tokenizer are damaged");
  const { Tokenizer } = await import('../libraries/tokenizers.js').catch((error: unknown) => {
    tokenizations.delete(metadata);
    return fail('io', `could not fetch the tokenizer's code: ${messageOf(error)}`, error);
  });
  try {
    return { tokenizer: new Tokenizer(JSON.parse(metadata[TOKENIZER_KEY]!) as object, settings.config), settings };
  } catch (error) {
    rethrowKnown(error);
    return fail('invalid-model', `the model's tokenizer.json cannot be used: ${quote(messageOf(error))}`, error);
  }
}

/** The model's tokenizer, which is read once. */
export function tokenizationOf(info: ModelInfo): Promise<Tokenization> {
  if (info.metadata[TOKENIZER_KEY] === undefined) refuseText(info);
  if (!tokenizations.has(info.metadata)) tokenizations.set(info.metadata, openTokenizer(info));
  return tokenizations.get(info.metadata)!;
}

export function checkText({ text, textPair }: TextInput): void {
  if (isString(text) && isString(textPair ?? '')) return;
  fail('invalid-input', 'text must be one string; give a pair as { text, textPair }, and several texts one by one');
}

/** How many tokens of each text fit. The longer text gives way first, as in Transformers. */
function shareOut(room: number, first: number, second: number): [first: number, second: number] {
  const shorter = Math.min(first, second, Math.floor(room / 2));
  return first > second ? [room - shorter, shorter] : [shorter, room - shorter];
}

function encode({ tokenizer, settings }: Tokenization, { text, textPair }: TextInput, limit: number) {
  const keep = <Items extends string | string[]>(items: Items, count: number): Items => {
    const start = settings.config.truncation_side === 'left' ? Math.max(items.length - count, 0) : 0;
    return items.slice(start, start + count) as Items;
  };
  const tokenize = (whole: string): string[] => {
    const part = keep(whole, limit * MAX_CHARACTERS_PER_TOKEN);
    return tokenizer.tokenize(settings.lowercase ? part.toLowerCase() : part);
  };
  const addSpecialTokens = (first: string[], second: string[] | null) => {
    const joined = tokenizer.post_processor?.post_process(first, second, true);
    const tokens = joined ? [...joined.tokens, ...(joined.tokens_pair ?? [])] : [...first, ...(second ?? [])];
    return { tokens, types: (settings.hasTypes && joined?.token_type_ids) || tokens.map(() => 0) };
  };

  const first = tokenize(settings.prompt + text);
  const second = textPair ? tokenize(textPair) : null;
  const room = limit - addSpecialTokens([], second && []).tokens.length;
  if (room < 1) fail('invalid-input', `the model takes ${limit} tokens, which leaves no room for the text`);
  const [ofFirst, ofSecond] = shareOut(room, first.length, second?.length ?? 0);
  const { tokens, types } = addSpecialTokens(keep(first, ofFirst), second && keep(second, ofSecond));
  if (tokens.length === 0) fail('invalid-input', 'the text has no tokens');
  return { ids: tokens.map((token) => tokenizer.token_to_id(token) ?? tokenizer.model?.unk_token_id ?? NaN), types };
}

/** A port with a fixed batch above one gets the row that many times. */
function tensorOf(port: Port, row: readonly number[]): Tensor {
  const batch = typeof port.dims[0] === 'number' && port.dims.length === 2 ? port.dims[0] : 1;
  const values = Float64Array.from({ length: batch * row.length }, (_, i) => row[i % row.length]!);
  return fromNumbers(port, port.dims.length === 1 ? [row.length] : [batch, row.length], values);
}

/** Ids, and the mask, types and positions that the model asks for. They are padded only to a length that is fixed. */
export async function textToFeeds(info: ModelInfo, text: TextInput): Promise<Tensors> {
  checkText(text);
  const ports = tokenPortsOf(info) ?? refuseText(info);
  const tokenization = await tokenizationOf(info);
  const { maxLength, padId, firstPosition, config } = tokenization.settings;

  const length = ports.ids.dims.at(-1);
  const { ids, types } = encode(
    tokenization,
    text,
    Math.min(maxLength, typeof length === 'number' ? length : Infinity),
  );
  const padding = typeof length === 'number' ? length - ids.length : 0;
  const rows = [
    { port: ports.ids, row: ids, pad: padId },
    { port: ports.mask, row: ids.map(() => 1), pad: 0 },
    { port: ports.types, row: types, pad: 0 },
    { port: ports.positions, row: ids.map((_, i) => firstPosition + i), pad: 0 },
  ];
  const feeds: Tensors = {};
  for (const { port, row, pad } of rows) {
    const pads = new Array<number>(padding).fill(pad);
    if (port) feeds[port.name] = tensorOf(port, config.padding_side === 'left' ? pads.concat(row) : row.concat(pads));
  }
  return feeds;
}
