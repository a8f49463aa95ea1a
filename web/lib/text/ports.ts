// Which of a model's inputs take tokens, and what the model has saved about making them.
import { parseEntry } from '../info.js';
import { isRecord, isSize, isString } from '../options.js';
import type { ModelInfo, Port } from '../types/index.js';

/** Holds a tokenizer.json. */
export const TOKENIZER_KEY = 'netfold.tokenizer';
/** Holds `TokenizerSettings`. */
export const TOKENIZER_SETTINGS_KEY = 'netfold.tokenizer-settings';

export interface TokenizerSettings {
  /** The most tokens that the model takes, with the special ones. */
  readonly maxLength: number;
  readonly padId: number;
  /** RoBERTa and its kin count positions from 2. */
  readonly firstPosition: number;
  /** Whether the second text of a pair has a token type of its own. */
  readonly hasTypes: boolean;
  /** Put before each text. */
  readonly prompt: string;
  readonly lowercase: boolean;
  /** The model's tokenizer_config.json. */
  readonly config: Readonly<Record<string, unknown>>;
}

export interface TokenPorts {
  readonly ids: Port;
  readonly mask?: Port;
  readonly types?: Port;
  readonly positions?: Port;
}

const IDS_NAME = /input_?(word_?)?ids|(^|_)(tokens|token_ids)\b|^ids$/i;

/** By the names that Transformers, Keras and TensorFlow Hub give them. A lone other input of integers takes the ids. */
export function tokenPortsOf({ inputs }: ModelInfo): TokenPorts | undefined {
  const sequences = inputs.filter(({ dims, unknownRank }) => unknownRank ?? (dims.length === 1 || dims.length === 2));
  const integers = sequences.filter(({ type }) => type === 'int32' || type === 'int64');
  const mask = sequences.find(({ name }) => /mask/i.test(name));
  const types = integers.find(({ name }) => /type_?ids|token_?type|segment/i.test(name));
  const positions = integers.find(({ name }) => /position/i.test(name));
  const needed = inputs.filter((port) => !port.optional && ![mask, types, positions].includes(port));
  const lone = needed.length === 1 ? integers.find((port) => port === needed[0]) : undefined;
  const ids = integers.find(({ name }) => IDS_NAME.test(name)) ?? lone;
  return ids && { ids, mask, types, positions };
}

/** Undefined if the model has no tokenizer, or the entry is damaged. */
export function tokenizerSettingsOf({ metadata }: ModelInfo): TokenizerSettings | undefined {
  const settings = parseEntry(metadata[TOKENIZER_SETTINGS_KEY]);
  if (!isRecord(settings)) return undefined;
  const { maxLength, padId, firstPosition, prompt, config } = settings;
  const isWhole = [maxLength, padId, firstPosition].every(isSize) && isString(prompt) && isRecord(config);
  return isWhole ? (settings as unknown as TokenizerSettings) : undefined;
}

/** Whether the model has a tokenizer and an input for its tokens, and so takes `{ text }` and text files. */
export function takesText(info: ModelInfo): boolean {
  return info.metadata[TOKENIZER_KEY] !== undefined && tokenPortsOf(info) !== undefined;
}
