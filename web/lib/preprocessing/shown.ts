// Shows a model one picture, as each candidate prepares it.
import type { SamplePicture } from '../data/samples.js';
import { rgbToTensor } from '../data/image.js';
import { portNamed } from '../data/preprocessing.js';
import { resizePicture } from '../data/resize.js';
import type { ImagePreprocessing, Model, Session, Tensors } from '../types/index.js';
import { geometryOf } from './candidates.js';
import type { Shown } from './evidence.js';

function mirrored(rgb: Uint8ClampedArray, width: number): Uint8ClampedArray {
  const result = new Uint8ClampedArray(rgb.length);
  for (let pixel = 0; pixel < rgb.length / 3; pixel++) {
    const opposite = pixel + width - 1 - 2 * (pixel % width);
    for (let channel = 0; channel < 3; channel++) result[pixel * 3 + channel] = rgb[opposite * 3 + channel]!;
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
    const feedsOf = (view?: 'mirrored'): Tensors => ({
      ...others,
      [input]: rgbToTensor(view ? mirrored(rgb, width) : rgb.slice(), preprocessing, portNamed(model, input)),
    });
    const run: Shown['run'] = async (view) => {
      const feeds = feedsOf(view);
      return { model, preprocessing, feeds, outputs: await session.run(feeds) };
    };
    return { label, rgb, feeds: feedsOf, run };
  });
}
