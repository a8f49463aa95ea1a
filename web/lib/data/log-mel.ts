// The log-mel spectrogram that Whisper hears.
import { fourier, zeros } from './fourier.js';

/** In samples, at 16 kHz. */
export const MEL_FRAME = 400;
export const MEL_HOP = 160;
const BINS = MEL_FRAME / 2 + 1;
/** In powers of ten: the level of silence, and how far below the loudest value all others are cut off. */
const SILENCE = -10;
const RANGE = 8;
/** Each transform takes two frames, as its real and its imaginary part. */
const PAIRS = 64;

/** Slaney's scale, which is linear up to 1 kHz and logarithmic above. */
const LOG_STEP = Math.log(6.4) / 27;
const toMel = (hertz: number): number => (hertz < 1000 ? (hertz * 3) / 200 : 15 + Math.log(hertz / 1000) / LOG_STEP);
const toHertz = (mel: number): number => (mel < 15 ? (mel * 200) / 3 : 1000 * Math.exp((mel - 15) * LOG_STEP));

/** Triangles of equal area, each with the first bin that it covers. */
function melFilters(bands: number, sampleRate: number): { first: number; weights: number[] }[] {
  const corner = (index: number): number => toHertz((index * toMel(sampleRate / 2)) / (bands + 1));
  return Array.from({ length: bands }, (_, band) => {
    const [low, middle, high] = [corner(band), corner(band + 1), corner(band + 2)];
    const heights = Array.from({ length: BINS }, (_, bin) => {
      const hertz = (bin * sampleRate) / MEL_FRAME;
      return Math.min((hertz - low) / (middle - low), (high - hertz) / (high - middle));
    });
    const weights = heights.filter((height) => height > 0).map((height) => (height * 2) / (high - low));
    return { first: heights.findIndex((height) => height > 0), weights };
  });
}

/** The power of each bin of 2 * PAIRS frames from `start` on, by bin and then by frame. */
function powersOf(samples: Float32Array, length: number, start: number): Float64Array {
  // A frame is centred on its time, and the sound is mirrored at the window's ends.
  const at = (time: number): number => {
    const index = time < length ? Math.abs(time) : Math.abs(2 * length - 2 - time);
    return index < samples.length ? samples[index]! : 0;
  };
  const frames = zeros(MEL_FRAME * PAIRS);
  for (let i = 0; i < MEL_FRAME; i++) {
    const hann = Math.sin((Math.PI * i) / MEL_FRAME) ** 2;
    for (let pair = 0; pair < PAIRS; pair++) {
      const time = (start + 2 * pair) * MEL_HOP + i - MEL_FRAME / 2;
      frames.re[i * PAIRS + pair] = hann * at(time);
      frames.im[i * PAIRS + pair] = hann * at(time + MEL_HOP);
    }
  }
  const { re, im } = fourier(frames, PAIRS);
  const powers = new Float64Array(BINS * 2 * PAIRS);
  for (let bin = 0; bin < BINS; bin++) {
    for (let pair = 0; pair < PAIRS; pair++) {
      // The spectrum of a real signal is symmetric, which tells the two frames apart again.
      const [a, b] = [bin * PAIRS + pair, ((MEL_FRAME - bin) % MEL_FRAME) * PAIRS + pair];
      powers[2 * a] = ((re[a]! + re[b]!) ** 2 + (im[a]! - im[b]!) ** 2) / 4;
      powers[2 * a + 1] = ((re[a]! - re[b]!) ** 2 + (im[a]! + im[b]!) ** 2) / 4;
    }
  }
  return powers;
}

/** Of the samples and the silence that fills them up to `length`: for each band, a row of `length / MEL_HOP` frames. */
export function logMel(samples: Float32Array, length: number, sampleRate: number, bands: number): Float32Array {
  const frames = Math.floor(length / MEL_HOP);
  const heard = Math.min(Math.ceil((samples.length + MEL_FRAME / 2) / MEL_HOP), frames);
  const filters = melFilters(bands, sampleRate);
  const levels = new Float32Array(bands * frames).fill(SILENCE);
  let loudest = SILENCE;
  for (let start = 0; start < heard; start += 2 * PAIRS) {
    const powers = powersOf(samples, length, start);
    for (const [band, { first, weights }] of filters.entries()) {
      for (let frame = 0; frame < Math.min(2 * PAIRS, heard - start); frame++) {
        let power = 0;
        for (let i = 0; i < weights.length; i++) power += weights[i]! * powers[(first + i) * 2 * PAIRS + frame]!;
        const level = Math.max(Math.log10(power), SILENCE);
        levels[band * frames + start + frame] = level;
        loudest = Math.max(loudest, level);
      }
    }
  }
  for (let i = 0; i < levels.length; i++) levels[i] = (Math.max(levels[i]!, loudest - RANGE) + 4) / 4;
  return levels;
}
