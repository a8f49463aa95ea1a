import type { Pixels } from 'netfold';

export function toImageData({ width, height, data }: Pixels): ImageData {
  return new ImageData(new Uint8ClampedArray(data), width, height);
}

/** Bright enough to carry black text. Steps of the golden angle keep neighbouring classes far apart in hue. */
export function classColor(index: number): [red: number, green: number, blue: number] {
  const wave = (phase: number): number => Math.round(175 + 80 * Math.cos((index - 1) * 2.4 + phase));
  return [wave(3.1), wave(1.2), wave(0)];
}

export const cssColor = (index: number): string => `rgb(${classColor(index).join()})`;
