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

/** How many of a track's samples on each side go into one resampled sample. */
export function radiusOf(step: number): number {
  return step === 1 ? 0 : ZERO_CROSSINGS / (PASS_BAND * Math.min(1, 1 / step));
}

export function resample(track: Track, sampleRate: number): Track {
  if (track.sampleRate === sampleRate) return track;
  const filter = filterTable();
  const step = track.sampleRate / sampleRate;
  const cutoff = PASS_BAND * Math.min(1, 1 / step);
  const radius = radiusOf(step);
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

/** A recording that comes in pieces, as far as it has been cut. */
interface Recording {
  /** Only its end can still be read: what later windows need. */
  readonly track: Track;
  readonly windows: number;
}

export function append(head: Track, tail: Track): Track {
  const read = (start: number, end: number): Float32Array => {
    const seam = Math.min(Math.max(head.length, start), end);
    const samples = new Float32Array(end - start);
    if (start < seam) samples.set(head.read(start, seam));
    if (seam < end) samples.set(tail.read(seam - head.length, end - head.length), seam - start);
    return samples;
  };
  return { ...tail, length: head.length + tail.length, read };
}

/** Copies the samples from `first` on, so that the caller may reuse its array. */
export function endOf(track: Track, first: number): Track {
  const samples = track.read(first, track.length).slice();
  return { ...track, read: (start, end) => samples.subarray(start - first, end - first) };
}

export interface Window {
  readonly tensor: Tensor;
  /** Where its new samples start in the recording, and how long they last, in seconds. */
  readonly time: number;
  readonly duration: number;
}

/** Cuts one sound after another into the tensors that a model takes. Pieces give the windows that the whole would. */
export class Windows {
  #unfinished: Recording | undefined;

  constructor(
    readonly preprocessing: AudioPreprocessing,
    readonly port: Port,
  ) {}

  /** A window is `hop` new samples after those that came before them, or after silence. */
  *of(piece: Track): Generator<Window, void> {
    const { length, sampleRate, hop = length } = this.preprocessing;
    const before = this.#unfinished?.track.sampleRate === piece.sampleRate ? this.#unfinished : undefined;
    const source = before ? append(before.track, piece) : piece;
    if (source.length === 0) fail('invalid-input', 'the sound is empty');
    const track = resample(source, sampleRate);
    const step = source.sampleRate / sampleRate;
    const startOf = (window: number): number => (window + 1) * hop - length;

    // A window waits for the samples that the filter reads past its end.
    const whole = Math.floor((source.length - radiusOf(step)) / step / hop);
    const done = before?.windows ?? 0;
    const windows = Math.max(piece.continues ? whole : this.#countIn(track.length), done);
    const needed = Math.min(Math.max(Math.floor(startOf(windows) * step - radiusOf(step)), 0), source.length);
    this.#unfinished = piece.continues ? { track: endOf(source, needed), windows } : undefined;

    const dims = dimsFor(this.port, this.preprocessing);
    for (let window = done; window < windows; window++) {
      const start = startOf(window);
      const [from, to] = [Math.max(start, 0), Math.min(start + length, track.length)];
      const samples = track.read(from, to);
      const values = new Float32Array(countOf(dims));
      for (let at = 0; at < values.length; at += length) values.set(samples, at + from - start);
      const tensor = fromNumbers(this.port, dims, values);
      yield { tensor, time: (window * hop) / sampleRate, duration: hop / sampleRate };
    }
  }

  /** A last, short window is padded with silence. Without a hop, it must be the only one or at least half full. */
  #countIn(samples: number): number {
    const { length, hop } = this.preprocessing;
    return Math.max(hop === undefined ? Math.round(samples / length) : Math.ceil(samples / hop), 1);
  }
}
