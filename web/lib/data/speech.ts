// Cuts speech into windows at its pauses, so that no word is parted, and makes log-mel of each.
import { fail } from '../errors.js';
import type { AudioPreprocessing, Port } from '../types/index.js';
import { append, endOf, radiusOf, resample, type Track, type Window } from './audio.js';
import { logMel } from './log-mel.js';
import { fromNumbers } from './numbers.js';
import { dimsFor } from './preprocessing.js';

/** As shares of a window: its end, in which a pause is looked for, and the pause. Of 30 seconds, 10 and 0.3. */
const SEARCHED = 1 / 3;
const PAUSE = 1 / 100;

/** The middle of the quietest stretch near the end, and of equally quiet ones the last. */
function findPause(samples: Float32Array): number {
  const width = Math.ceil(samples.length * PAUSE);
  const first = Math.floor(samples.length * (1 - SEARCHED));
  // Whole numbers add up exactly, so that all stretches of silence are equally quiet.
  const energyAt = (i: number): number => Math.round(Math.min(Math.abs(samples[i]!), 1) * 2 ** 15) ** 2;
  let [energy, least, middle] = [0, Infinity, samples.length];
  for (let end = first; end < samples.length; end++) {
    energy += energyAt(end) - (end - width >= first ? energyAt(end - width) : 0);
    if (end - first + 1 >= width && energy <= least) [least, middle] = [energy, end + 1 - Math.floor(width / 2)];
  }
  return middle;
}

/** As `Windows`, for a preprocessing that has `melBands`. */
export class SpeechWindows {
  /** The end of a sound that continues, and the sample at which its next window starts. */
  #unfinished: { track: Track; start: number } | undefined;

  constructor(
    readonly preprocessing: AudioPreprocessing,
    readonly port: Port,
  ) {}

  *of(piece: Track): Generator<Window, void> {
    const { length, sampleRate, melBands } = this.preprocessing;
    const before = this.#unfinished;
    if (before && before.track.sampleRate !== piece.sampleRate) {
      yield* this.of({ ...before.track, length: 0, continues: false, read: () => new Float32Array() });
      return yield* this.of(piece);
    }
    this.#unfinished = undefined;
    const source = before ? append(before.track, piece) : piece;
    if (source.length === 0) fail('invalid-input', 'the sound is empty');
    const track = resample(source, sampleRate);
    const step = source.sampleRate / sampleRate;
    // A window waits for the samples that the filter reads past its end.
    const end = piece.continues ? Math.floor((source.length - radiusOf(step)) / step) : Math.max(track.length, 1);

    let start = before?.start ?? 0;
    while (end - start > (piece.continues ? length : 0)) {
      const whole = track.read(start, Math.min(start + length, track.length));
      if (whole.some(Number.isNaN)) fail('invalid-input', 'the sound holds NaN');
      const samples = end - start > length ? whole.subarray(0, findPause(whole)) : whole;
      const values = logMel(samples, length, sampleRate, melBands!);
      const tensor = fromNumbers(this.port, dimsFor(this.port, this.preprocessing), values);
      yield { tensor, time: start / sampleRate, duration: samples.length / sampleRate };
      start += Math.max(samples.length, 1);
    }
    const needed = Math.min(Math.max(Math.floor(start * step - radiusOf(step)), 0), source.length);
    if (piece.continues) this.#unfinished = { track: endOf(source, needed), start };
  }
}
