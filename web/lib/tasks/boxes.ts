// The geometry of boxes.
import type { Box } from '../types/index.js';
import type { Mapping, View } from './view.js';

export function intersectionOverUnion(a: Box, b: Box): number {
  const across = Math.min(a.x + a.width, b.x + b.width) - Math.max(a.x, b.x);
  const down = Math.min(a.y + a.height, b.y + b.height) - Math.max(a.y, b.y);
  if (across <= 0 || down <= 0) return 0;
  return (across * down) / (a.width * a.height + b.width * b.height - across * down);
}

/** Greedy non-maximum suppression within each class. The result is best first. */
export function suppress(boxes: readonly Box[], iou: number, most: number): Box[] {
  const kept: Box[] = [];
  for (const box of [...boxes].sort((a, b) => b.score - a.score)) {
    if (kept.length === most) break;
    const hides = (other: Box): boolean => other.index === box.index && intersectionOverUnion(other, box) > iou;
    if (iou >= 1 || !kept.some(hides)) kept.push(box);
  }
  return kept;
}

/** From the input's pixels to the picture's, cut at its edges. */
export function toPicture(box: Box, { picture, across, down }: View): Box {
  const span = (start: number, length: number, { offset, scale }: Mapping, size: number): [number, number] => {
    const back = (position: number): number => Math.min(Math.max((position - offset) / scale, 0), size);
    return [back(start), back(start + length) - back(start)];
  };
  const [x, width] = span(box.x, box.width, across, picture.width);
  const [y, height] = span(box.y, box.height, down, picture.height);
  return { ...box, x, y, width, height };
}
