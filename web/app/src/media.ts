// Every example is a file that the command can read too, so captured and decoded media are written as files.
import type { ModelInfo, Pixels, Sound } from 'netfold';
import { decodeAudio, guessPreprocessing, takesText, videoFrames } from 'netfold/data';
import { isCompressedSound, isVideo } from './file-kinds.js';
import { toImageData } from './pixels.js';
import type { GivenFile, Subject } from './work/types.js';

export type InputKind = 'image' | 'audio' | 'text' | 'tensors';

const VIDEO_FRAMES = 50;
const WAV_HEADER_BYTES = 44;

export function inputKindOf(info: ModelInfo): InputKind {
  if (takesText(info)) return 'text';
  try {
    return guessPreprocessing(info)?.kind ?? 'tensors';
  } catch {
    // What the model has saved does not fit it. The package says so as soon as an example is read.
    return 'tensors';
  }
}

/** A Blob has a `text` too, which is a method. */
export function textOf({ media }: Subject): string | undefined {
  return !(media instanceof Blob) && 'text' in media ? media.text : undefined;
}

export const fileOf = (name: string, ...parts: BlobPart[]): GivenFile => ({ name, media: new File(parts, name) });

/** With leading zeros, so that names sort as their numbers do. */
export const numbered = (stem: string, number: number): string => `${stem} ${String(number).padStart(3, '0')}`;

export async function pictureFile(stem: string, pixels: Pixels, format: 'jpeg' | 'png'): Promise<GivenFile> {
  const canvas = new OffscreenCanvas(pixels.width, pixels.height);
  canvas.getContext('2d')!.putImageData(toImageData(pixels), 0, 0);
  return fileOf(`${stem}.${format}`, await canvas.convertToBlob({ type: `image/${format}`, quality: 0.95 }));
}

/** A WAV file of 16-bit samples. The pieces follow each other. */
export function soundFile(stem: string, pieces: readonly Sound[]): GivenFile {
  const sampleRate = pieces[0]?.sampleRate ?? 16_000;
  const toInteger = (sample: number): number => Math.round(Math.max(-1, Math.min(1, sample)) * 32_767);
  const data = pieces.map(({ samples }) => Int16Array.from(samples, toInteger));
  const bytes = data.reduce((sum, { byteLength }) => sum + byteLength, 0);
  const [pcm, channels, bytesPerSample] = [1, 1, 2];
  return fileOf(
    `${stem}.wav`,
    ...['RIFF', Uint32Array.of(WAV_HEADER_BYTES - 8 + bytes), 'WAVE'],
    ...['fmt ', Uint32Array.of(16), Uint16Array.of(pcm, channels)],
    ...[Uint32Array.of(sampleRate, sampleRate * bytesPerSample), Uint16Array.of(bytesPerSample, 8 * bytesPerSample)],
    ...['data', Uint32Array.of(bytes), ...data],
  );
}

interface DecodeOptions {
  readonly kind?: InputKind;
  readonly frames?: number;
  readonly signal?: AbortSignal;
}

/** What a worker can use of a file. One that does not decode goes as it is, for the package to name and skip. */
export async function decoded(file: GivenFile, options: DecodeOptions): Promise<GivenFile[]> {
  const { kind, frames = VIDEO_FRAMES, signal } = options;
  const isHeard = isCompressedSound(file) || (isVideo(file) && kind === 'audio');
  try {
    if (isHeard) return [soundFile(file.name, [await decodeAudio(file.media)])];
    if (!isVideo(file)) return [file];
    const found: GivenFile[] = [];
    for await (const frame of videoFrames(file.media, { frames, signal })) {
      found.push(await pictureFile(numbered(`${file.name} frame`, found.length + 1), frame, 'jpeg'));
    }
    return found;
  } catch {
    return [file];
  }
}
