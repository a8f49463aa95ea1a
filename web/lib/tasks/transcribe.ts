// Speech to text.
import { melBandsOf } from '../data/guess.js';
import { fail } from '../errors.js';
import { aString } from '../options.js';
import type { ModelInfo } from '../types/index.js';
import type { TaskDefinition } from './definition.js';
import { checkDecoder, decoderOf, needsDecoder } from './methods.js';

const hearsSpeech = ({ inputs }: ModelInfo): boolean => inputs.some((port) => melBandsOf(port) !== undefined);

/** Without case and punctuation. Scripts without spaces are parted into words too. */
function wordsOf(text: string): string[] {
  const segments = new Intl.Segmenter('en', { granularity: 'word' }).segment(text.toLowerCase());
  return [...segments].filter(({ isWordLike }) => isWordLike).map(({ segment }) => segment);
}

/** The fewest words to insert, delete or replace. */
function editDistance(a: readonly string[], b: readonly string[]): number {
  let above = Array.from({ length: b.length + 1 }, (_, j) => j);
  for (const [i, word] of a.entries()) {
    const row = [i + 1];
    for (const [j, other] of b.entries()) {
      row.push(Math.min(above[j]! + Number(word !== other), above[j + 1]! + 1, row[j]! + 1));
    }
    above = row;
  }
  return above[b.length]!;
}

export const transcribe: TaskDefinition<'transcribe'> = {
  fields: { decoder: aString, language: aString },

  recognize(model) {
    const decoder = decoderOf(model);
    return decoder !== undefined && hearsSpeech(model) ? { kind: 'transcribe', decoder } : undefined;
  },

  fit(model, given) {
    if (!hearsSpeech(model))
      fail('invalid-argument', 'the task "transcribe" needs a model that takes log-mel, as Whisper');
    return { kind: 'transcribe', ...given, decoder: checkDecoder(model, given.decoder ?? 'decoder') };
  },

  decode: needsDecoder,

  score(expected, actual) {
    const [a, b] = [wordsOf(expected.text), wordsOf(actual.text)];
    const weight = Math.max(a.length, b.length);
    return { measure: 'matched-words', value: weight > 0 ? 1 - editDistance(a, b) / weight : 1, weight };
  },
};
