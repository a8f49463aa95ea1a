// Hugging Face's and timm's settings for pictures, as preprocessing.
import { imageDimsOf, imageLayoutOf } from '../data/guess.js';
import { isListOf, isRecord } from '../options.js';
import type { ImagePreprocessing, ModelInfo } from '../types/index.js';
import type { Json } from './companions.js';

type Settings = Partial<ImagePreprocessing>;

/** Pillow's number for the filter. */
const BICUBIC = 3;
/** From this size on, ConvNeXt's processor stretches a picture and does not crop it. */
const CONVNEXT_WARPS_FROM = 384;

const isNumber = (value: unknown): value is number => Number.isFinite(value);

function numbersAt(json: Json, key: string): number[] {
  const values = [json[key]].flat();
  if (isListOf(values, isNumber)) return values;
  throw new Error(json[key] === undefined ? `it does not give ${key}` : `its ${key} is not a list of numbers`);
}

/** A number, `[height, width]`, `{ height, width }` or `{ shortest_edge }`. */
function sizeAt(json: Json, key: string): { height: number; width: number } | undefined {
  const size = json[key] ?? undefined;
  if (size === undefined) return undefined;
  const edge = isRecord(size) ? (size.shortest_edge ?? size.longest_edge) : undefined;
  const [height, width = height] = isRecord(size) ? [size.height ?? edge, size.width ?? edge] : [size].flat();
  if (isNumber(height) && isNumber(width)) return { height, width };
  throw new Error(`its ${key} is not a size`);
}

/** The fraction by which `side` is cropped from exactly `resized`, whichever way the division rounds. */
function fractionOf(side: number, resized: number): number {
  const fraction = Math.min(side / resized, 1);
  return Math.floor(side / fraction) < resized ? fraction - 1e-12 : fraction;
}

function geometryOf(json: Json): Settings {
  const size = json.do_resize === false ? undefined : sizeAt(json, 'size');
  const crop = json.do_center_crop === false ? undefined : sizeAt(json, 'crop_size');
  const cropped = { resize: 'crop', cropRounding: 'down' } as const;
  if (crop) return { ...crop, ...cropped, cropFraction: fractionOf(crop.height, (size ?? crop).height) };
  if (size && isNumber(json.crop_pct) && size.height < CONVNEXT_WARPS_FROM) {
    return { ...size, ...cropped, cropFraction: json.crop_pct };
  }
  return { ...size, resize: 'stretch', cropFraction: 1 };
}

/** The processor computes (pixel * factor - offset - mean) / std. */
function normalizationOf(json: Json): Settings {
  const rescales = json.do_rescale !== false;
  const factor = !rescales ? 1 : isNumber(json.rescale_factor) ? json.rescale_factor : 1 / 255;
  const offset = rescales && json.rescale_offset === true ? 1 : 0;
  // MobileViT's processor, which alone flips the channels, does not normalize.
  const normalizes = json.do_normalize ?? json.do_flip_channel_order === undefined;
  const [mean, std] = normalizes ? [numbersAt(json, 'image_mean'), numbersAt(json, 'image_std')] : [[0], [1]];
  // EfficientNet's divides twice.
  const power = normalizes && json.include_top === true ? 2 : 1;
  const inPixels = (value: number): number => Number((value / factor).toPrecision(7));
  return {
    mean: mean.map((value) => inPixels(value + offset)),
    std: std.map((value) => inPixels(value ** power)),
    ...(json.do_flip_channel_order === true && { color: 'bgr' }),
  };
}

/** Leaves out a size that the model has fixed: it was exported for that one. */
export function fitSize(settings: Settings, model: ModelInfo): Settings {
  const port = model.inputs.find(imageLayoutOf);
  const { height, width } = port ? imageDimsOf(port, imageLayoutOf(port)!) : {};
  return { kind: 'image', ...settings, ...(isNumber(height) && { height }), ...(isNumber(width) && { width }) };
}

/** From preprocessor_config.json. */
export function fromImageProcessor(json: Json): Settings {
  return { ...geometryOf(json), ...normalizationOf(json), ...(json.resample === BICUBIC && { filter: 'bicubic' }) };
}

/** From `pretrained_cfg` in timm's config.json. */
export function fromTimm(json: Json): Settings {
  const [, height, width] = numbersAt(json, 'input_size');
  return {
    height,
    width,
    resize: json.crop_mode === 'squash' ? 'stretch' : 'crop',
    cropFraction: isNumber(json.crop_pct) ? Math.min(json.crop_pct, 1) : undefined,
    ...normalizationOf({ image_mean: numbersAt(json, 'mean'), image_std: numbersAt(json, 'std') }),
    ...(json.interpolation === 'bicubic' && { filter: 'bicubic' }),
  };
}
