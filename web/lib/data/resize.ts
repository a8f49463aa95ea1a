// Our own resize, so that a browser and Node give the same tensor. It is antialiased, as Pillow's is.
import type { ImagePreprocessing, Pixels, Size } from '../types/index.js';
import { roundToEven } from './numbers.js';

/** Along one axis: the picture's size once resized, and where it starts in the target. Negative where it is cropped. */
export interface Placement {
  readonly size: number;
  readonly offset: number;
}

/** One target position: a weighted sum of neighbouring source positions. */
interface Tap {
  readonly target: number;
  readonly first: number;
  readonly weights: Float64Array;
}

const WHITE = 255;
/** How far each filter reaches, and the weight of a pixel at a distance. */
const FILTERS = {
  bilinear: { reach: 1, weightAt: (x: number) => Math.max(1 - x, 0) },
  bicubic: {
    reach: 2,
    weightAt: (x: number) => (x < 1 ? (1.5 * x - 2.5) * x * x + 1 : x < 2 ? ((2.5 - 0.5 * x) * x - 4) * x + 2 : 0),
  },
};

/** Where the picture lies in the model's input: across, and down. */
export function place(
  picture: Size,
  { width, height, resize, cropFraction, cropRounding }: ImagePreprocessing,
): [Placement, Placement] {
  const [across, down] = [width / picture.width, height / picture.height];
  const axis = (source: number, target: number): Placement => {
    if (resize === 'stretch') return { size: target, offset: 0 };
    if (resize === 'crop') {
      // As torchvision does: the shorter side goes to a whole number of pixels, and the longer is rounded down.
      const scale = Math.max(
        Math.floor(width / cropFraction) / picture.width,
        Math.floor(height / cropFraction) / picture.height,
      );
      const size = Math.max(Math.floor(source * scale + 1e-6), target);
      const round = cropRounding === 'down' ? Math.floor : roundToEven;
      return { size, offset: -round((size - target) / 2) };
    }
    const size = Math.max(Math.round(source * Math.min(across, down)), 1);
    return { size, offset: resize === 'pad' ? 0 : Math.floor((target - size) / 2) };
  };
  return [axis(picture.width, width), axis(picture.height, height)];
}

function tapsOf(
  sourceSize: number,
  { size, offset }: Placement,
  targetSize: number,
  filter: keyof typeof FILTERS,
): Tap[] {
  const { reach, weightAt } = FILTERS[filter];
  const step = sourceSize / size;
  const spread = Math.max(step, 1);
  const radius = reach * spread;
  const taps: Tap[] = [];
  for (let target = Math.max(offset, 0); target < Math.min(offset + size, targetSize); target++) {
    const centre = (target - offset + 0.5) * step;
    const first = Math.max(Math.floor(centre - radius + 0.5), 0);
    const weights = new Float64Array(Math.min(Math.floor(centre + radius + 0.5), sourceSize) - first);
    let total = 0;
    for (let i = 0; i < weights.length; i++) {
      total += weights[i] = weightAt(Math.abs(first + i + 0.5 - centre) / spread);
    }
    for (let i = 0; i < weights.length; i++) weights[i]! /= total;
    taps.push({ target, first, weights });
  }
  return taps;
}

/** The bicubic filter overshoots at edges, and Pillow cuts that off after each of its two passes. */
const clamp = (value: number): number => Math.min(Math.max(value, 0), WHITE);

/** Resizes one row across into RGB, over a white background. */
function resizeRow({ data, width }: Pixels, y: number, taps: readonly Tap[]): Float32Array {
  const row = new Float32Array(taps.length * 3);
  let out = 0;
  for (const { first, weights } of taps) {
    let [red, green, blue, covered] = [0, 0, 0, 0];
    for (let i = 0, at = (y * width + first) * 4; i < weights.length; i++, at += 4) {
      const weight = weights[i]! * (data[at + 3]! / 255);
      red += weight * data[at]!;
      green += weight * data[at + 1]!;
      blue += weight * data[at + 2]!;
      covered += weight;
    }
    const background = (1 - covered) * WHITE;
    row[out++] = clamp(red + background);
    row[out++] = clamp(green + background);
    row[out++] = clamp(blue + background);
  }
  return row;
}

/** The picture at the preprocessing's size, as 8-bit RGB. */
export function resizePicture(picture: Pixels, preprocessing: ImagePreprocessing): Uint8ClampedArray {
  const { width, height, fill, filter = 'bilinear' } = preprocessing;
  const [across, down] = place(picture, preprocessing);
  const columns = tapsOf(picture.width, across, width, filter);
  const result = new Uint8ClampedArray(width * height * 3).fill(fill);
  const sum = new Float32Array(columns.length * 3);
  const rows = new Map<number, Float32Array>();
  for (const { target, first, weights } of tapsOf(picture.height, down, height, filter)) {
    for (const y of rows.keys()) if (y < first) rows.delete(y);
    sum.fill(0);
    weights.forEach((weight, i) => {
      const row = rows.get(first + i) ?? resizeRow(picture, first + i, columns);
      rows.set(first + i, row);
      for (let x = 0; x < sum.length; x++) sum[x]! += weight * row[x]!;
    });
    result.set(sum, (target * width + Math.max(across.offset, 0)) * 3);
  }
  return result;
}

/** ITU-R 601 luma of the pixel that starts there. */
export function lumaOf(rgb: Uint8ClampedArray, at: number): number {
  return 0.299 * rgb[at]! + 0.587 * rgb[at + 1]! + 0.114 * rgb[at + 2]!;
}
