// What a model's ports suggest about its data.
import { isFloat, isReal } from '../tensor.js';
import type { AudioPreprocessing, Dim, ImagePreprocessing, ModelInfo, Port } from '../types/index.js';
import { MEL_HOP } from './log-mel.js';
import { presets } from './presets.js';
import { DTLN_HOP, isDtln, isSileroWithContext, SILERO_HOP, SILERO_WINDOW, takesFeatures } from './streaming.js';

type Layout = ImagePreprocessing['layout'];
type Normalization = Pick<ImagePreprocessing, 'color' | 'mean' | 'std'>;

/** How the models of a task or a family mostly take their pictures. */
export interface UsualPreprocessing extends Partial<Pick<ImagePreprocessing, 'resize' | 'fill'> & Normalization> {
  /** Where the model leaves the size open. */
  readonly side?: number;
}

const DEFAULT_SIDE = 224;
const MIN_SIDE = 8;
const DEFAULT_SAMPLE_RATE = 16_000;
const MIN_CLIP_SAMPLES = 4000;
const WHISPER_FRAMES = 3000;

/** As a batch is, when one sample is run. */
export const isOne = (size: Dim): boolean => size === 1 || typeof size === 'string';

export function isSampleRateInput(port: Port): boolean {
  return /^(sr|sampl(e|ing)_?rate)$/i.test(port.name) && port.dims.every(isOne);
}

/** What a streaming model gave in its run before. */
export function isStateInput(port: Port): boolean {
  return /state|hidden|cache|^[hc][0n]?$/i.test(port.name);
}

/** Which pixels are not padding, as DETR's exports ask. */
export function isPixelMaskInput(port: Port): boolean {
  return port.name === 'pixel_mask';
}

/** The sizes of a port of rank 3 or 4, read in that layout. */
export function imageDimsOf(port: Pick<Port, 'dims'>, layout: Layout): { channels?: Dim; height?: Dim; width?: Dim } {
  const [a, b, c] = port.dims.slice(-3);
  return layout === 'nchw' ? { channels: a, height: b, width: c } : { height: a, width: b, channels: c };
}

export function imageLayoutOf(port: Port): Layout | undefined {
  if (port.dims.length !== 3 && port.dims.length !== 4) return undefined;
  return (['nchw', 'nhwc'] as const).find((layout) => {
    const { channels, height, width } = imageDimsOf(port, layout);
    const isLarge = [height, width].every((side) => typeof side === 'string' || Number(side) >= MIN_SIDE);
    // [1, 80, 3000] is a spectrogram or a sequence, where [1, 28, 28] is a picture.
    return isLarge && (channels === 3 || (channels === 1 && (port.dims.length === 4 || height === width)));
  });
}

export function takesSound(port: Port): boolean {
  return isReal(port) && port.dims.length >= 1 && port.dims.length <= 3 && port.dims.slice(0, -1).every(isOne);
}

/** Of the input through which Whisper hears. */
export function melBandsOf({ name, dims: [, bands, frames, ...others] }: Port): number | undefined {
  const fits = name === 'input_features' && (bands === 80 || bands === 128) && frames !== undefined;
  return fits && others.length === 0 ? bands : undefined;
}

/** Stricter than `takesSound`, for when nothing else says that the model listens. */
export function looksLikeSound(port: Port, info: ModelInfo): boolean {
  const { inputs, state = [] } = info;
  if (melBandsOf(port)) return true;
  if (state.length > 0) return takesSound(port) && !takesFeatures(port, info);
  const length = port.dims.at(-1) ?? 0;
  return (
    takesSound(port) && (typeof length === 'string' || length >= MIN_CLIP_SAMPLES || inputs.some(isSampleRateInput))
  );
}

/** The input of a model that takes one picture. */
export function pictureInputOf({ inputs }: ModelInfo): Port | undefined {
  const pictures = inputs.filter((port) => !port.optional && !isPixelMaskInput(port) && imageLayoutOf(port));
  return pictures.length === 1 ? pictures[0] : undefined;
}

function guessNormalization(
  port: Port,
  { metadata }: ModelInfo,
  isGray: boolean,
  usual: UsualPreprocessing,
): Normalization {
  if (port.type === 'uint8' || port.type === 'int8') {
    // An 8-bit input takes the pixels as they are: pixel 0 is the lowest stored value.
    const [scale = 1, zeroPoint = 0] = [port.quantization?.scales[0], port.quantization?.zeroPoints[0]];
    return { color: usual.color ?? 'rgb', mean: [zeroPoint + (port.type === 'int8' ? 128 : 0)], std: [1 / scale] };
  }
  // ONNX has standard metadata for this, which a few exporters write.
  const stated = (key: string): string | undefined => metadata[`Image.${key}`]?.toLowerCase();
  const range = stated('NominalPixelRange');
  const byRange = { nominalrange_0_255: 'raw', normalized_0_1: 'unit', normalized_1_1: 'inception' } as const;
  const known = Object.entries(byRange).find(([name]) => name === range)?.[1];
  const fallback = !isFloat(port.type) ? 'raw' : isGray ? 'unit' : 'imagenet';
  const preset = presets[known ?? fallback].settings as Normalization;
  const { color, mean, std } = isFloat(port.type) && !known ? { ...preset, ...usual } : preset;
  return { color: known && stated('BitmapPixelFormat') === 'bgr8' ? 'bgr' : color, mean, std };
}

export function guessImage(port: Port, info: ModelInfo, layout: Layout, usual: UsualPreprocessing): ImagePreprocessing {
  const { channels, height, width } = imageDimsOf(port, layout);
  const side = (size?: Dim): number => (typeof size === 'number' ? size : (usual.side ?? DEFAULT_SIDE));
  const isGray = channels === 1;
  const { resize = 'stretch', fill = 0 } = usual;
  const normalization = guessNormalization(port, info, isGray, usual);
  return {
    kind: 'image',
    input: port.name,
    width: side(width),
    height: side(height),
    resize,
    cropFraction: resize === 'crop' && !isGray && side(height) >= 128 ? 0.875 : 1,
    fill,
    layout,
    ...normalization,
    color: isGray ? 'gray' : normalization.color,
  };
}

export function guessAudio(port: Port, info: ModelInfo, given: Partial<AudioPreprocessing> = {}): AudioPreprocessing {
  const { sampleRate = DEFAULT_SAMPLE_RATE } = given;
  const melBands = given.melBands ?? melBandsOf(port);
  if (melBands !== undefined) {
    const frames = port.dims.at(-1);
    const length = given.length ?? (typeof frames === 'number' ? frames : WHISPER_FRAMES) * MEL_HOP;
    return { kind: 'audio', input: port.name, sampleRate, length, melBands };
  }
  const scaled = (samples: number): number => Math.round((samples * sampleRate) / DEFAULT_SAMPLE_RATE);
  const [isStream, hasContext] = [Boolean(info.state?.length), isSileroWithContext(info)];
  const isVoiceDetector = hasContext || info.inputs.some(isSampleRateInput);
  const open = isVoiceDetector ? scaled(isStream && !hasContext ? SILERO_HOP : SILERO_WINDOW) : sampleRate;
  const last = port.dims.at(-1);
  const length = given.length ?? (typeof last === 'number' ? last : open);
  const audio = { kind: 'audio', input: port.name, sampleRate, length } as const;
  if (!isStream) return audio;
  if (hasContext && length === scaled(SILERO_WINDOW)) return { ...audio, hop: scaled(SILERO_HOP) };
  return { ...audio, hop: isDtln(port, info) && length > DTLN_HOP ? DTLN_HOP : length };
}
