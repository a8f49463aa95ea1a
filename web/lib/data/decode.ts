// Decodes pictures and sounds: with the browser's own decoders, or in Node with ones that are loaded when needed.
import { fail, kindOf } from '../errors.js';
import { aCount, isRecord } from '../options.js';
import { isNode } from '../platform.js';
import { isSource, readSource } from '../source.js';
import type { Media, Pixels, Sound } from '../types/index.js';
import { mixDown, type Track } from './audio.js';
import { decoding, failToDecode } from './damage.js';
import { orientationOf, turnUpright } from './orientation.js';
import { checkPictureSize, readPictureFile } from './picture-file.js';
import { type FileKind, sniff } from './sniff.js';
import { openWav } from './wav.js';

const DRAWABLE = /^(HTML(Image|Video|Canvas)Element|SVGImageElement|OffscreenCanvas|ImageBitmap|VideoFrame)$/;
const DECODING_RATE = 48_000;

function isPixels(media: unknown): media is Pixels {
  const { width, height, data } = Object(media) as Partial<Pixels>;
  return typeof width === 'number' && typeof height === 'number' && ArrayBuffer.isView(data);
}

function isSound(media: unknown): media is Sound {
  return isRecord(media) && typeof media.sampleRate === 'number' && 'samples' in media;
}

/** Of media that is no file. */
export function decodedKindOf(media: unknown): 'image' | 'audio' | undefined {
  if (isPixels(media) || DRAWABLE.test(kindOf(media))) return 'image';
  return isSound(media) || kindOf(media) === 'AudioBuffer' ? 'audio' : undefined;
}

/** The bytes of a file of one of these kinds, and the name of its format. */
async function readMedia(media: unknown, noun: string, ...kinds: FileKind[]): Promise<[Uint8Array, string]> {
  if (!isSource(media)) fail('invalid-input', `expected ${noun}, not ${kindOf(media)}`);
  const bytes = await readSource(media);
  const format = sniff(bytes);
  if (!format || !kinds.includes(format.kind)) fail('invalid-input', `the file is not ${noun}`);
  return [bytes, format.name];
}

async function drawToPixels(source: ImageBitmapSource): Promise<Pixels> {
  if (kindOf(source) === 'HTMLImageElement') await (source as HTMLImageElement).decode();
  // Colour profiles are ignored, as they are by the loaders that models are trained with.
  const bitmap = await createImageBitmap(source, { colorSpaceConversion: 'none' });
  const { width, height } = bitmap;
  try {
    checkPictureSize(bitmap);
    const context = new OffscreenCanvas(width, height).getContext('2d', { willReadFrequently: true })!;
    context.drawImage(bitmap, 0, 0);
    return { width, height, data: context.getImageData(0, 0, width, height).data };
  } finally {
    bitmap.close();
  }
}

async function decodePictureFile(bytes: Uint8Array, format: string): Promise<Pixels> {
  const { plain, exif } = readPictureFile(bytes, format);
  const stored = isNode
    ? await (await import('../node/images.js')).decodeFile(plain, format)
    : await drawToPixels(new Blob([plain as Uint8Array<ArrayBuffer>]));
  return turnUpright(stored, orientationOf(exif));
}

/** A picture's pixels, turned upright as its EXIF data says. */
export async function decodeImage(media: Media): Promise<Pixels> {
  if (isPixels(media)) {
    const { width, height, data } = media;
    const isRgba = data.BYTES_PER_ELEMENT === 1 && data.length === width * height * 4;
    if (aCount[1](width) && aCount[1](height) && isRgba) return media;
    fail('invalid-input', `a picture of ${width} by ${height} pixels must have four bytes (RGBA) for each`);
  }
  if (DRAWABLE.test(kindOf(media))) {
    return drawToPixels(media as ImageBitmapSource).catch((error: unknown) => failToDecode('picture', error));
  }
  const [bytes, format] = await readMedia(media, 'a picture', 'image');
  return decodePictureFile(bytes, format).catch((error: unknown) => failToDecode(`${format} picture`, error));
}

function trackOf(buffer: AudioBuffer): Track {
  const channels = Array.from({ length: buffer.numberOfChannels }, (_, i) => buffer.getChannelData(i));
  return mixDown(buffer.sampleRate, buffer.length, channels.length, (frame, channel) => channels[channel]![frame]!);
}

/** As `decodeAudio`, but a WAV file is converted only as far as it is read. */
export async function openAudio(media: Media): Promise<Track> {
  if (isSound(media)) {
    const { sampleRate, samples, continues } = media;
    if (kindOf(samples) !== 'Float32Array' || !(sampleRate >= 1000)) {
      fail('invalid-input', 'a sound must have a Float32Array of samples, and a sampleRate of at least 1000');
    }
    return { sampleRate, length: samples.length, continues, read: (start, end) => samples.subarray(start, end) };
  }
  if (kindOf(media) === 'AudioBuffer') return trackOf(media as AudioBuffer);
  const [bytes, format] = await readMedia(media, 'a sound', 'audio', 'video');
  const track = format === 'WAV' ? decoding('WAV file', () => openWav(bytes)) : undefined;
  if (track) return track;
  const what = `${format === 'WAV' ? 'compressed WAV' : format} sound`;
  if (typeof OfflineAudioContext !== 'function') {
    const advice = isNode
      ? 'convert it to WAV with PCM'
      : "call decodeAudio() on the page's main thread and post the result";
    fail('unsupported-environment', `${what} cannot be decoded here; ${advice}`);
  }
  const context = new OfflineAudioContext(1, 1, DECODING_RATE);
  return context.decodeAudioData(new Uint8Array(bytes).buffer).then(trackOf, (error) => failToDecode(what, error));
}

/** A sound, mixed to one channel. WAV is read everywhere, and other formats on a page's main thread. */
export async function decodeAudio(media: Media): Promise<Sound> {
  const { sampleRate, length, read } = await openAudio(media);
  return isSound(media) ? media : { sampleRate, samples: decoding('sound', () => read(0, length)) };
}
