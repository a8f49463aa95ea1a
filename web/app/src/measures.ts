// The package's measures, modes and precisions in plain words.
import type { Measure, Precision, QuantizationReport, Verdict } from 'netfold';
import * as format from './format.js';

interface Wording {
  /** What is measured. */
  readonly title: string;
  /** A value, as a short phrase. */
  readonly say: (value: number) => string;
  /** The technical figure that follows the plain one, where they differ. */
  readonly exactly?: (value: number) => string;
  /** What the measure forgives, and the user may yet see. */
  readonly caveat?: string;
  /** From 0 to 1, for a bar or an axis. */
  readonly likeness: (value: number) => number;
  /** The budgets that are offered. */
  readonly budgets: { readonly min: number; readonly max: number; readonly step: number };
}

const share = (title: string, words: string): Wording => ({
  title,
  say: (value) => `${format.percent(value)} ${words}`,
  likeness: (value) => value,
  budgets: { min: 0.8, max: 1, step: 0.005 },
});

const error = (title: string, figure: string): Wording => ({
  title,
  say: (value) => (value === Infinity ? 'exactly the same' : `${format.relativeError(value)} apart`),
  exactly: (value) => `${figure} ${format.decibels(value)}`,
  likeness: (value) => 1 - 10 ** (-value / 20),
  budgets: { min: 10, max: 70, step: 1 },
});

export const MEASURES: Record<Measure, Wording> = {
  'top-class': share('The top class', 'the same'),
  'matched-boxes': {
    ...share('The boxes', 'matched'),
    caveat: 'A box that only just misses the lowest score still matches, though it is not drawn.',
  },
  'mask-overlap': share('The masks', 'overlap'),
  'frame-decisions': share('The decision', 'the same'),
  'next-token': share('The next token', 'the same'),
  'matched-words': share('The words', 'the same'),
  cosine: {
    ...share('The vectors', 'alike'),
    exactly: (value) => `cosine ${(Math.floor(value * 1e4) / 1e4).toFixed(4)}`,
    budgets: { min: 0.95, max: 0.9999, step: 0.0001 },
  },
  psnr: error('The pixels', 'PSNR'),
  decibels: error('The numbers', 'signal to noise'),
};

/** Plain words first, and the technical figure second. */
export function sayInFull(measure: Measure, value: number): string {
  const { say, exactly } = MEASURES[measure];
  return exactly && value !== Infinity ? `${say(value)} (${exactly(value)})` : say(value);
}

type Mode = QuantizationReport['mode'];

/** `bits` is the short name of a model of that mode, and `tag` marks its files. */
const MODES: Record<Mode, { bits: string; tag: string }> = {
  static: { bits: 'int8', tag: 'int8' },
  dynamic: { bits: 'int8', tag: 'dynamic-int8' },
  int4: { bits: 'int4', tag: 'int4' },
  'int8-weights': { bits: 'int8', tag: 'int8-weights' },
  'int4-weights': { bits: 'int4', tag: 'int4-weights' },
  float16: { bits: 'float16', tag: 'float16' },
};

export const bitsOf = (mode: Mode): string => MODES[mode].bits;
export const tagOf = (mode: Mode): string => MODES[mode].tag;

export const PRECISIONS: Record<Precision, string> = {
  int8: 'int8',
  dynamic: 'dynamic int8',
  int4: 'int4',
  'int4-weights': 'int4 weights',
  'int8-weights': 'int8 weights',
  float16: 'float16 weights',
  float: 'float',
};

/** Such as "24 layers in int8 and 4 in float". */
export function countLayers({ layers }: Verdict): string {
  const counts = Object.entries(PRECISIONS).flatMap(([precision, name]) => {
    const count = layers[precision as Precision];
    return count ? [{ count, name }] : [];
  });
  const parts = counts.map(({ count, name }, i) => `${i === 0 ? format.plural(count, 'layer') : count} in ${name}`);
  return parts.length > 0 ? format.list(parts) : 'no layers with weights';
}
