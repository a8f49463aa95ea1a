// Turns a photo upright as its EXIF data says.
import type { Pixels } from '../types/index.js';
import { textAt, viewOf } from './sniff.js';

const UPRIGHT = 1;
const ORIENTATION_TAG = 0x0112;

/** From 1 to 8. Damaged EXIF data does not spoil the picture. */
export function orientationOf(exif: Uint8Array = new Uint8Array()): number {
  // Some writers bring JPEG's prefix along into other formats.
  if (textAt(exif, 0, 6) === 'Exif\0\0') exif = exif.subarray(6);
  try {
    const view = viewOf(exif);
    const little = textAt(exif, 0, 2) === 'II';
    const directory = view.getUint32(4, little);
    for (let i = 0; i < view.getUint16(directory, little); i++) {
      const entry = directory + 2 + i * 12;
      if (view.getUint16(entry, little) === ORIENTATION_TAG) return view.getUint16(entry + 8, little);
    }
    return UPRIGHT;
  } catch {
    return UPRIGHT;
  }
}

export function turnUpright(stored: Pixels, orientation: number): Pixels {
  if (orientation <= UPRIGHT || orientation > 8) return stored;
  const swaps = orientation >= 5;
  const flipsColumns = [2, 3, 7, 8].includes(orientation);
  const flipsRows = [3, 4, 6, 7].includes(orientation);
  const [width, height] = swaps ? [stored.height, stored.width] : [stored.width, stored.height];
  const from = new Uint32Array(new Uint8Array(stored.data).buffer);
  const to = new Uint32Array(from.length);
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      const [column, row] = swaps ? [y, x] : [x, y];
      const at = (flipsRows ? stored.height - 1 - row : row) * stored.width;
      to[y * width + x] = from[at + (flipsColumns ? stored.width - 1 - column : column)]!;
    }
  }
  return { width, height, data: new Uint8ClampedArray(to.buffer) };
}
