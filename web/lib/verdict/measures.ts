// What each measure must reach, and how it is told.
import type { Measure } from '../types/index.js';
import type { Estimate, Grade } from './types.js';

export interface MeasureFacts {
  /** A share counts things that match or do not. The others are means of real numbers. */
  readonly scale: 'share' | 'fraction' | 'decibels';
  /** The least that is good. */
  readonly good: number;
  /** A model that is surely below this is bad. */
  readonly bad: number;
  /** If the original's answers to different samples are this close, they are one answer. */
  readonly alike: number;
  readonly show: (value: number) => string;
  /** Goes on from "It". */
  readonly tell: (value: number) => string;
}

/** Equal answers are infinitely many decibels apart, which no mean can take. */
export const MOST_DECIBELS = 120;

/** These round down, so that nothing short of a limit reads as reaching it. */
const floored = (value: number, digits: number): string =>
  String(Math.floor(value * 10 ** digits + 1e-9) / 10 ** digits);
export const percent = (share: number): string => `${floored(share * 100, 1)}%`;
export const decibels = (value: number): string => (value === Infinity ? 'infinite dB' : `${floored(value, 1)} dB`);
export const fraction = (value: number): string => floored(value, 4);

/** The size of an error that is so many decibels below the signal. */
const errorAt = (value: number): string => `${Number((100 * 10 ** (-value / 20)).toPrecision(2))}%`;

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

export const MEASURES: Record<Measure, MeasureFacts> = {
  'top-class': {
    ...{ scale: 'share', good: 0.95, bad: 0.9, alike: 0.95, show: percent },
    tell: (value) => `gives the original's top class ${percent(value)} of the time`,
  },
  'matched-boxes': {
    ...{ scale: 'share', good: 0.9, bad: 0.8, alike: 0.8, show: percent },
    tell: (value) => `matches ${percent(value)} of the boxes that it or the original finds`,
  },
  'frame-decisions': {
    ...{ scale: 'share', good: 0.97, bad: 0.92, alike: 0.99, show: percent },
    tell: (value) => `makes the original's decision in ${percent(value)} of the frames`,
  },
  'next-token': {
    ...{ scale: 'share', good: 0.8, bad: 0.6, alike: 0.95, show: percent },
    tell: (value) => `chooses the original's next token ${percent(value)} of the time`,
  },
  'matched-words': {
    ...{ scale: 'share', good: 0.95, bad: 0.85, alike: 0.95, show: percent },
    tell: (value) => `writes ${percent(value)} of the words as the original does`,
  },
  'mask-overlap': {
    ...{ scale: 'fraction', good: 0.9, bad: 0.8, alike: 0.9, show: percent },
    tell: (value) => `gives masks that overlap the original's by ${percent(value)}`,
  },
  cosine: {
    ...{ scale: 'fraction', good: 0.99, bad: 0.96, alike: 0.98, show: fraction },
    tell: (value) => `gives vectors whose cosine with the original's is ${fraction(value)}`,
  },
  psnr: {
    ...{ scale: 'decibels', good: 35, bad: 28, alike: 30, show: decibels },
    tell: (value) =>
      `gives pictures that differ from the original's by ${errorAt(value)}, a PSNR of ${decibels(value)}`,
  },
  decibels: {
    ...{ scale: 'decibels', good: 20, bad: 12, alike: 25, show: decibels },
    tell: (value) =>
      `gives outputs that differ from the original's by ${errorAt(value)}, a signal-to-noise ratio of ${decibels(value)}`,
  },
};

/** The most divergence that is good, and that which a bad model is surely above. */
export const DIVERGENCE = { good: 0.1, bad: 0.5 };

/** This rounds up, for the same reason as the others round down. */
export function nats(value: number): string {
  const digits = value < 0.01 ? 4 : 3;
  return String(Math.ceil(value * 10 ** digits - 1e-9) / 10 ** digits || 0);
}

export function gradeOfDivergence({ value, interval }: Estimate): Grade {
  return value <= DIVERGENCE.good ? 'good' : interval[0] <= DIVERGENCE.bad ? 'check' : 'bad';
}

export function fidelityOf(measure: Measure, { value, interval }: Estimate): Grade {
  const { good, bad } = MEASURES[measure];
  return value >= good ? 'good' : interval[1] >= bad ? 'check' : 'bad';
}
