// Resamples sound and cuts it into windows.
import { fail } from '../errors.js';
import { countOf } from '../tensor.js';
import type { AudioPreprocessing, Port, Tensor } from '../types/index.js';
import { fromNumbers } from './numbers.js';
import { dimsFor } from './preprocessing.js';

const ZERO_CROSSINGS = 16;
const TABLE_STEPS = 512;
/** Of the lower Nyquist frequency. The rest is room for the filter to fall in. */
const PASS_BAND = 0.95;

/** One channel of sound, of which only what is read gets computed. */
export interface Track {
  readonly sampleRate: number;
  readonly length: number;
  readonly continues?: boolean;
  /** The bounds lie within the track. */
  readonly read: (start: number, end: number) => Float32Array;
}

export function mixDown(
  sampleRate: number,
  length: number,
  channels: number,
  at: (frame: number, channel: number) => number,
): Track {
  const read = (start: number, end: number): Float32Array => {
    const samples = new Float32Array(end - start);
    for (let frame = start; frame < end; frame++) {
      let sum = 0;
      for (let channel = 0; channel < channels; channel++) sum += at(frame, channel);
      samples[frame - start] = sum / channels;
    }
    return samples;
  };
  return { sampleRate, length, read };
}

let table: Float32Array | undefined;

/** One side of a sinc under a Hann window. */
function filterTable(): Float32Array {
  return (table ??= Float32Array.from({ length: ZERO_CROSSINGS * TABLE_STEPS + 2 }, (_, i) => {
    const x = (Math.PI * i) / TABLE_STEPS;
    return i === 0 ? 1 : (Math.sin(x) / x) * Math.cos(x / (2 * ZERO_CROSSINGS)) ** 2;
  }));
}

function resample(track: Track, sampleRate: number): Track {
  if (track.sampleRate === sampleRate) return track;
  const filter = filterTable();
  const step = track.sampleRate / sampleRate;
  const cutoff = PASS_BAND * Math.min(1, 1 / step);
  const radius = ZERO_CROSSINGS / cutoff;
  const firstFor = (target: number): number => Math.max(Math.ceil(target * step - radius), 0);
  const endFor = (target: number): number => Math.min(Math.floor(target * step + radius) + 1, track.length);
  const read = (start: number, end: number): Float32Array => {
    const offset = firstFor(start);
    const source = track.read(offset, endFor(end));
    return new Float32Array(end - start).map((_, index) => {
      const target = start + index;
      let sum = 0;
      for (let i = firstFor(target), stop = endFor(target); i < stop; i++) {
        const position = Math.abs(i - target * step) * cutoff * TABLE_STEPS;
        const below = Math.floor(position);
        sum += source[i - offset]! * (filter[below]! + (position - below) * (filter[below + 1]! - filter[below]!));
      }
      return sum * cutoff;
    });
  };
  return { sampleRate, length: Math.round(track.length / step), read };
}

/** Cuts one sound after another into the tensors that a model takes. */
export class Windows {
  /** The end of a sound that continues. */
  #rest: Float32Array = new Float32Array(0);

  constructor(
    readonly preprocessing: AudioPreprocessing,
    readonly port: Port,
  ) {}

  /** A last, short window is padded with silence if it is the only one or at least half full. */
  *of(track: Track): Generator<Tensor, void> {
    const { length, sampleRate } = this.preprocessing;
    const [rest, fresh] = [this.#rest, resample(track, sampleRate)];
    const total = rest.length + fresh.length;
    if (total === 0) fail('invalid-input', 'the sound is empty');
    const read = (start: number, end: number): Float32Array => {
      const samples = new Float32Array(end - start);
      const earlier = rest.subarray(start, end);
      samples.set(earlier);
      const from = Math.max(start - rest.length, 0);
      samples.set(fresh.read(from, Math.min(end, total) - rest.length), earlier.length);
      return samples;
    };

    const count = track.continues ? Math.floor(total / length) : Math.max(Math.round(total / length), 1);
    this.#rest = track.continues ? read(count * length, total) : new Float32Array(0);
    const dims = dimsFor(this.port, this.preprocessing);
    for (let i = 0; i < count; i++) {
      const samples = read(i * length, (i + 1) * length);
      const values = new Float32Array(countOf(dims));
      for (let at = 0; at < values.length; at += length) values.set(samples, at);
      yield fromNumbers(this.port, dims, values);
    }
  }
}
