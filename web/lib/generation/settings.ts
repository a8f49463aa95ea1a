// How a model generates by default, as it is saved in its metadata.
import { parseEntry } from '../info.js';
import { fail } from '../errors.js';
import { aCount, aFlag, type Check, isListOf, isRecord, isSize } from '../options.js';
import type { ModelInfo } from '../types/index.js';

export const GENERATION_KEY = 'netfold.generation';

export interface GenerationSettings {
  /** The most positions that the decoder was made for. */
  readonly context?: number;
  /** What a decoder starts from when it has no prompt. */
  readonly startToken?: number;
  /** What must follow that, as BART asks. */
  readonly forcedToken?: number;
  readonly endTokens?: readonly number[];
  /** Tokens that are never chosen, and those that never come first. */
  readonly suppressed?: readonly number[];
  readonly suppressedFirst?: readonly number[];
  readonly minTokens?: number;
  readonly maxTokens?: number;
  readonly temperature?: number;
  readonly topK?: number;
  readonly topP?: number;
  readonly repetitionPenalty?: number;
  /** No run of so many tokens comes twice. */
  readonly uniqueRun?: number;
  /** Whether Whisper is told a language and a task. */
  readonly isMultilingual?: boolean;
}

const aToken: Check = ['a token id', isSize];
const tokens: Check = ['a list of token ids', (value) => isListOf(value, isSize)];
const isNumber = (value: unknown): value is number => Number.isFinite(value);

export const SETTING_CHECKS = {
  context: aCount,
  startToken: aToken,
  forcedToken: aToken,
  endTokens: tokens,
  suppressed: tokens,
  suppressedFirst: tokens,
  minTokens: aCount,
  maxTokens: aCount,
  temperature: ['a number that is not negative', (value) => isNumber(value) && value >= 0],
  topK: aCount,
  topP: ['a number above 0, and at most 1', (value) => isNumber(value) && value > 0 && value <= 1],
  repetitionPenalty: ['a number above 0', (value) => isNumber(value) && value > 0],
  uniqueRun: aCount,
  isMultilingual: aFlag,
} satisfies Record<keyof GenerationSettings, Check>;

export function generationSettingsOf({ metadata }: ModelInfo): GenerationSettings {
  const settings = parseEntry(metadata[GENERATION_KEY] ?? '{}');
  const isWhole =
    isRecord(settings) &&
    Object.entries(SETTING_CHECKS).every(([name, [, test]]) => settings[name] === undefined || test(settings[name]));
  return isWhole ? settings : fail('invalid-model', "the model's settings for generating are damaged");
}
