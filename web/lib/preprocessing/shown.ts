// Shows a model one picture, as each candidate prepares it.
import type { SamplePicture } from '../data/samples.js';
import { rgbToTensor } from '../data/image.js';
import { portNamed } from '../data/preprocessing.js';
import { resizePicture } from '../data/resize.js';
import type { ImagePreprocessing, Model, Session, Tensors } from '../types/index.js';
import { geometryOf } from './candidates.js';
import type { Shown } from './evidence.js';

const SHIFT = 0.05;

/** Each column of the result is the picture's column `sourceOf(x)`. */
function withColumns(rgb: Uint8ClampedArray, width: number, sourceOf: (x: number) => number): Uint8ClampedArray {
  const result = new Uint8ClampedArray(rgb.length);
  for (let row = 0; row < rgb.length; row += width * 3) {
    for (let x = 0; x < width; x++) {
      const [from, to] = [row + sourceOf(x) * 3, row + x * 3];
      for (let channel = 0; channel < 3; channel++) result[to + channel] = rgb[from + channel]!;
    }
  }
  return result;
}

/** Candidates that resize alike share the resized picture. */
export function show(
  model: Model,
  session: Session,
  { pixels, label, feeds: others }: SamplePicture,
  candidates: readonly ImagePreprocessing[],
): Shown[] {
  const resized = new Map<string, Uint8ClampedArray>();
  return candidates.map((preprocessing) => {
    const { input, width } = preprocessing;
    const rgb = resized.get(geometryOf(preprocessing)) ?? resizePicture(pixels, preprocessing);
    resized.set(geometryOf(preprocessing), rgb);
    const views = {
      plain: (x: number) => x,
      mirrored: (x: number) => width - 1 - x,
      moved: (x: number) => Math.min(x + Math.ceil(width * SHIFT), width - 1),
    };
    const feedsOf = (view: keyof typeof views = 'plain'): Tensors => ({
      ...others,
      [input]: rgbToTensor(withColumns(rgb, width, views[view]), preprocessing, portNamed(model, input)),
    });
    const run: Shown['run'] = async (view) => {
      const feeds = feedsOf(view);
      return { model, preprocessing, feeds, outputs: await session.run(feeds) };
    };
    return { label, rgb, feeds: feedsOf, run };
  });
}
