// Means of scores, with their 95% intervals.
import type { MeasureFacts } from './measures.js';
import type { Estimate } from './types.js';

export interface Weighted {
  readonly value: number;
  readonly weight: number;
}

const Z = 1.96;

export const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

/** Student's t for 95%, from a series that is within 6% of it. */
const studentT = (freedom: number): number => Z + 2.37 / freedom + 2.8 / freedom ** 2 + 5.6 / freedom ** 3;

export function pooled(scores: readonly Weighted[]): Weighted {
  const weight = sum(scores.map((score) => score.weight));
  return { value: weight > 0 ? sum(scores.map((score) => score.value * score.weight)) / weight : 0, weight };
}

/** The standard error of the pooled value. What one score counts, such as a picture's boxes, may err together. */
export function standardError(scores: readonly Weighted[]): number {
  const { value: mean, weight: total } = pooled(scores);
  const squares = sum(scores.map(({ value, weight }) => (weight * (value - mean)) ** 2));
  return Math.sqrt((squares * scores.length) / Math.max(scores.length - 1, 1)) / total;
}

/** Wilson's interval, which stays wide where a few trials all succeed. */
function wilson(share: number, trials: number): [number, number] {
  const spread = Z ** 2 / trials;
  const half = Math.sqrt(spread * share * (1 - share) + spread ** 2 / 4);
  return [(share + spread / 2 - half) / (1 + spread), (share + spread / 2 + half) / (1 + spread)];
}

export function estimate(all: readonly Weighted[], scale: MeasureFacts['scale']): Estimate | undefined {
  const scores = all.filter(({ weight }) => weight > 0);
  if (scores.length === 0) return undefined;
  const { value, weight } = pooled(scores);
  const error = standardError(scores);
  if (scale === 'share') {
    const independent = error > 0 ? Math.min((value * (1 - value)) / error ** 2, weight) : weight;
    const [low, high] = wilson(value, independent);
    return { value, interval: [Math.min(Math.max(low, 0), value), Math.max(Math.min(high, 1), value)] };
  }
  const half = scores.length > 1 ? studentT(scores.length - 1) * error : 0;
  const [low, high] = [value - half, value + half];
  return {
    value,
    interval: scale === 'fraction' ? [Math.max(low, Math.min(value, 0)), Math.min(high, 1)] : [low, high],
  };
}

/** How many trials without a miss it takes to show, with 95% confidence, that a share is at least this. */
export function trialsToShow(share: number): number {
  return share >= 1 ? Infinity : Math.ceil(Math.log(0.05) / Math.log(share));
}
