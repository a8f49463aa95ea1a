// A picture from a picture: super-resolution, denoising, a style.
import { presets } from '../data/presets.js';
import { lumaOf, resizePicture } from '../data/resize.js';
import type { UsualPreprocessing } from '../data/guess.js';
import { quote } from '../errors.js';
import { foldedPreprocessingOf } from '../info.js';
import { aFlag, aString, oneOf } from '../options.js';
import type { ImagePreprocessing, ImageTask, ModelInfo, Pixels } from '../types/index.js';
import { doubtThat, type Run, type TaskDefinition } from './definition.js';
import { failToFit, outputNamed, outputsToTry, valuesOf } from './outputs.js';
import { gridOf, inputGridOf, type Mapping, type Overlay, overlayOf, viewOf } from './view.js';

const WHITE = 255;

const isPicture = (overlay: Overlay | undefined): overlay is Overlay => [1, 3].includes(overlay?.channels ?? 0);

/** An output whose size is a plain multiple of a dynamic input's shows that the model takes every size. */
function taskFor(model: ModelInfo, { port, layout, scale }: Overlay): ImageTask {
  const { width, height } = inputGridOf(model)!;
  const anySize = scale !== undefined && typeof width === 'string' && typeof height === 'string';
  return { kind: 'image', output: port.name, layout, ...(anySize && { anySize }) };
}

function isRange(value: unknown): boolean {
  return Array.isArray(value) && value.length === 2 && value.every(Number.isFinite) && value[0] !== value[1];
}

/** For each channel, the pixel value is `value * std + mean`. */
function normalizationOf(
  run: Run,
  task: ImageTask,
  input: ImagePreprocessing,
): Pick<ImagePreprocessing, 'mean' | 'std'> {
  if (task.range) {
    const std = WHITE / (task.range[1] - task.range[0]);
    return { mean: [-task.range[0] * std], std: [std] };
  }
  const { type, quantization } = outputNamed(run.model, task.output);
  if (type === 'uint8' && !quantization) return { mean: [0], std: [1] };
  const folded = foldedPreprocessingOf(run.model);
  return folded?.kind === 'image' ? folded : input;
}

/** The output's pixels that show the picture and not padding, along one axis. */
function shownPart({ offset, scale }: Mapping, picture: number, input: number, output: number): [number, number] {
  const toOutput = (position: number): number => Math.min(Math.max(Math.round((position * output) / input), 0), output);
  const start = Math.min(toOutput(offset), output - 1);
  return [start, Math.max(toOutput(offset + picture * scale) - start, 1)];
}

export const image: TaskDefinition<'image'> = {
  fields: {
    output: aString,
    layout: oneOf('nchw', 'nhwc'),
    range: ['the values of black and white', isRange],
    anySize: aFlag,
  },

  recognize(model) {
    const [port, ...others] = model.outputs;
    const overlay = port && others.length === 0 ? overlayOf(model, port) : undefined;
    if (!isPicture(overlay) || overlay.port.dims.length < 3 || !/^float|^u?int8/.test(overlay.port.type))
      return undefined;
    const { channels, scale } = overlay;
    const { name } = overlay.port;
    const inputChannels = Number(inputGridOf(model)!.channels);
    if (channels < inputChannels || (scale ?? 1) < 1) return undefined;
    const task = taskFor(model, overlay);
    if (scale !== undefined && scale >= 2) return task;
    const ending = model.endingOf?.(name);
    if (ending?.endsWith('softmax') || model.labels || (ending === 'sigmoid' && channels === 1)) return undefined;
    return {
      ...task,
      doubt: doubtThat(`The output ${quote(name)} was taken for a picture, but may be a mask's scores`),
    };
  },

  fit(model, given) {
    const overlay = outputsToTry(model, given.output)
      .map((port) => overlayOf(model, port, given.layout))
      .find(isPicture);
    if (!overlay) return failToFit(model, 'the task "image"', 'one picture in, and one of 1 or 3 channels out');
    // The size may have been pinned since the task was recognized.
    const isFixed = typeof inputGridOf(model)!.width === 'number';
    return { ...taskFor(model, overlay), ...given, ...(isFixed && given.anySize && { anySize: false }) };
  },

  usualPreprocessing: () => presets.unit.settings as UsualPreprocessing,

  decode(run, task) {
    const { preprocessing, input, picture, across, down } = viewOf(run);
    const grid = gridOf(valuesOf(run, task.output), task.layout);
    const { mean, std } = normalizationOf(run, task, preprocessing);
    const level = (pixel: number, channel: number): number =>
      grid.at(pixel, channel % grid.channels) * std[channel % std.length]! + mean[channel % mean.length]!;

    // A model that works on luma alone leaves the colour to the resized picture.
    const isLuma = grid.channels === 1 && preprocessing.color === 'gray' && 'data' in picture;
    const colors =
      isLuma && resizePicture(picture as Pixels, { ...preprocessing, width: grid.width, height: grid.height });

    const [left, width] = shownPart(across, picture.width, input.width, grid.width);
    const [top, height] = shownPart(down, picture.height, input.height, grid.height);
    const data = new Uint8ClampedArray(width * height * 4).fill(WHITE);
    const isBgr = preprocessing.color === 'bgr';
    for (let y = 0, to = 0; y < height; y++) {
      for (let pixel = (top + y) * grid.width + left, x = 0; x < width; x++, pixel++, to += 4) {
        const change = colors ? level(pixel, 0) - lumaOf(colors, pixel * 3) : 0;
        for (let channel = 0; channel < 3; channel++) {
          data[to + channel] = colors
            ? colors[pixel * 3 + channel]! + change
            : level(pixel, grid.channels === 1 ? 0 : isBgr ? 2 - channel : channel);
        }
      }
    }
    return { pixels: { width, height, data } };
  },

  score({ pixels: expected }, { pixels: actual }) {
    if (expected.data.length !== actual.data.length) return { measure: 'psnr', value: 0, weight: 1 };
    let squares = 0;
    for (let i = 0; i < expected.data.length; i++) squares += (expected.data[i]! - actual.data[i]!) ** 2;
    const meanSquare = squares / (expected.width * expected.height * 3);
    return { measure: 'psnr', value: 10 * Math.log10(WHITE ** 2 / meanSquare), weight: 1 };
  },
};
