// Where a picture lies in a model's input, and a grid of values over that input.
import { imageDimsOf, imageLayoutOf, isOne, pictureInputOf } from '../data/guess.js';
import { place } from '../data/resize.js';
import { fail } from '../errors.js';
import type { Dim, ImagePreprocessing, ModelInfo, Port, Size } from '../types/index.js';
import type { Run } from './definition.js';
import type { Values } from './outputs.js';

export type Layout = ImagePreprocessing['layout'];

/** Along one axis, position p of the picture is at `offset + p * scale` in the input. */
export interface Mapping {
  readonly offset: number;
  readonly scale: number;
}

export interface View {
  readonly preprocessing: ImagePreprocessing;
  readonly input: Size;
  readonly picture: Size;
  readonly across: Mapping;
  readonly down: Mapping;
}

export function viewOf({ preprocessing, feeds, picture }: Run): View {
  if (preprocessing?.kind !== 'image') return fail('invalid-argument', 'the task needs a model that takes a picture');
  const { width, height } = imageDimsOf(feeds[preprocessing.input]!, preprocessing.layout);
  const input = { width: Number(width), height: Number(height) };
  const same = { offset: 0, scale: 1 };
  if (!picture) return { preprocessing, input, picture: input, across: same, down: same };
  const [across, down] = place(picture, { ...preprocessing, ...input });
  return {
    preprocessing,
    input,
    picture,
    across: { offset: across.offset, scale: across.size / picture.width },
    down: { offset: down.offset, scale: down.size / picture.height },
  };
}

export interface GridDims {
  readonly channels: Dim;
  readonly height: Dim;
  readonly width: Dim;
}

/** Reads sizes as those of a picture. [batch, height, width] and [height, width] have one channel. */
export function gridDimsOf(dims: readonly Dim[], layout: Layout): GridDims | undefined {
  const isPlane = dims.length === 2 || (dims.length === 3 && isOne(dims[0]!));
  if (isPlane) return { channels: 1, height: dims.at(-2)!, width: dims.at(-1)! };
  return dims.length === 3 || dims.length === 4 ? (imageDimsOf({ dims }, layout) as GridDims) : undefined;
}

/** The picture that a model takes. */
export function inputGridOf(model: ModelInfo): (GridDims & { readonly layout: Layout }) | undefined {
  const port = pictureInputOf(model);
  const layout = port && imageLayoutOf(port);
  return layout && { ...(imageDimsOf(port, layout) as GridDims), layout };
}

/** How many times the input's size an output's is, where that is known. */
function ratioOf(output: Dim, input: Dim): number | undefined {
  if (typeof output === 'number') return typeof input === 'number' ? output / input : undefined;
  const factor = /^\d+(?=\*)/.exec(output)?.[0];
  if (output === input) return input === '?' ? undefined : 1;
  return output === `${factor}*${input}` ? Number(factor) : undefined;
}

/** An output that lies over the input picture. */
export interface Overlay {
  readonly port: Port;
  readonly layout: Layout;
  readonly channels: number;
  /** Its size over the input's. Absent where dynamic sizes hide that. */
  readonly scale?: number;
}

/** How far the two axes' scales may differ, which they do by rounding. */
const SCALE_TOLERANCE = 0.1;

export function overlayOf(model: ModelInfo, port: Port, given?: Layout): Overlay | undefined {
  const input = inputGridOf(model);
  if (!input) return undefined;
  const layouts: Layout[] = given ? [given] : input.layout === 'nchw' ? ['nchw', 'nhwc'] : ['nhwc', 'nchw'];
  for (const layout of layouts) {
    const grid = gridDimsOf(port.dims, layout);
    if (!grid || typeof grid.channels !== 'number') continue;
    const overlay = { port, layout, channels: grid.channels };
    const [across, down] = [ratioOf(grid.width, input.width), ratioOf(grid.height, input.height)];
    if (across && down && Math.abs(across / down - 1) <= SCALE_TOLERANCE) return { ...overlay, scale: across };
    if (given || (typeof grid.width === 'string' && typeof grid.height === 'string')) return overlay;
  }
  return undefined;
}

/** The first picture of an output. */
export interface Grid extends Size {
  readonly channels: number;
  readonly at: (pixel: number, channel: number) => number;
}

export function gridOf({ dims, data }: Values, layout: Layout): Grid {
  const sizes = gridDimsOf(dims, layout) ?? fail('invalid-argument', `an output of rank ${dims.length} is no picture`);
  const [channels, height, width] = [Number(sizes.channels), Number(sizes.height), Number(sizes.width)];
  const [pixelStride, channelStride] = layout === 'nchw' ? [1, width * height] : [channels, 1];
  return { channels, height, width, at: (pixel, channel) => data[pixel * pixelStride + channel * channelStride]! };
}
