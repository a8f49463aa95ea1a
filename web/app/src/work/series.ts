// Long rows of numbers, cut down to what a plot can show.
import type { Envelope, Series } from './types.js';

const PLOT_POINTS = 1000;
const FIRST_NUMBERS = 4;

function rangeOf(data: Float32Array): [min: number, max: number] {
  let [min, max] = [Infinity, -Infinity];
  for (const value of data) {
    if (value < min) min = value;
    if (value > max) max = value;
  }
  return [min, max];
}

export function envelopeOf(data: Float32Array): Envelope {
  const stride = Math.max(1, Math.ceil(data.length / PLOT_POINTS));
  const ranges = Array.from({ length: Math.ceil(data.length / stride) }, (_, i) =>
    rangeOf(data.subarray(i * stride, (i + 1) * stride)),
  );
  return { low: ranges.map(([min]) => min), high: ranges.map(([, max]) => max), stride };
}

export function seriesOf(data: Float32Array): Series {
  const [min, max] = rangeOf(data);
  const mean = data.reduce((sum, value) => sum + value, 0) / data.length;
  const first = Array.from(data.subarray(0, FIRST_NUMBERS));
  return { envelope: envelopeOf(data), first, count: data.length, min, max, mean };
}

export function joined(parts: readonly Float32Array[]): Float32Array {
  const whole = new Float32Array(parts.reduce((sum, { length }) => sum + length, 0));
  let start = 0;
  for (const part of parts) {
    whole.set(part, start);
    start += part.length;
  }
  return whole;
}

/** The columns of rows that are `width` long. */
export function columnsOf(data: Float32Array, width: number): Float32Array[] {
  return Array.from({ length: width }, (_, column) =>
    Float32Array.from({ length: data.length / width }, (_, row) => data[row * width + column]!),
  );
}
