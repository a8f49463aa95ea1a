// Whether samples differ from each other enough to tell anything.
import { toFloat32 } from '../data/numbers.js';
import type { Tensor, Tensors } from '../types/index.js';

/** The first elements do not stand for a picture, so every so many are compared. */
const COMPARED_ELEMENTS = 4096;
/** Two samples that differ by less than this share of their variance count as one. */
const ALIKE = 0.02;

/** For each feed, a bounded number of its elements. */
export type Sketch = readonly Float32Array[];

function someOf(tensor: Tensor): Float32Array {
  const step = Math.floor(tensor.data.length / COMPARED_ELEMENTS) | 1;
  const all = toFloat32(tensor);
  return new Float32Array(Math.ceil(all.length / step)).map((_, i) => all[i * step]!);
}

export const sketchOf = (feeds: Tensors): Sketch => Object.values(feeds).map(someOf);

function areAlike(a: Float32Array, b: Float32Array | undefined): boolean {
  if (a.length !== b?.length) return false;
  let [total, squares, noise] = [0, 0, 0];
  for (let i = 0; i < a.length; i++) {
    total += a[i]!;
    squares += a[i]! ** 2;
    noise += (a[i]! - b[i]!) ** 2;
  }
  return noise === 0 || noise < ALIKE * (squares - total ** 2 / a.length);
}

export function countDistinct(sketches: readonly Sketch[]): number {
  const distinct: Sketch[] = [];
  for (const sketch of sketches) {
    if (!distinct.some((other) => other.every((feed, i) => areAlike(feed, sketch[i])))) distinct.push(sketch);
  }
  return distinct.length;
}
