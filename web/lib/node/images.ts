// Picture decoders for Node. JPEG and WebP use the libraries that browsers do, so the pixels are the same.
import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { textAt } from '../data/sniff.js';
import { fail, rethrowKnown } from '../errors.js';
import type { Pixels } from '../types/index.js';

type Decoder = (bytes: Uint8Array) => Promise<Pixels>;

interface Codec {
  decode(bytes: Uint8Array, applyOrientation?: boolean): Pixels | null;
}

function readWasm(specifier: string): Promise<Uint8Array<ArrayBuffer>> {
  return readFile(createRequire(import.meta.url).resolve(specifier));
}

/** A damaged file makes such a codec print and exit, so its words are kept and the next file gets a new instance. */
function emscriptenDecoder(path: string, ...settings: [] | [applyOrientation: boolean]): Decoder {
  let codec: Promise<Codec> | undefined;
  let complaints: string[] = [];
  const start = async (): Promise<Codec> => {
    const { default: create } = (await import(`${path}.js`)) as { default: (options: object) => Promise<Codec> };
    return create({ wasmBinary: await readWasm(`${path}.wasm`), printErr: (line: string) => complaints.push(line) });
  };
  const decode: Decoder = async (bytes) => {
    const current = (codec ??= start());
    const instance = await current;
    if (codec !== current) return decode(bytes);
    complaints = [];
    try {
      const pixels = instance.decode(bytes, ...settings);
      if (!pixels || complaints.some((line) => /premature end/i.test(line))) throw new Error('it is damaged');
      return pixels;
    } catch (error) {
      codec = undefined;
      throw complaints.length > 0 ? new Error(complaints.join('; '), { cause: error }) : error;
    }
  };
  return decode;
}

const decodeRgbJpeg = emscriptenDecoder('@jsquash/jpeg/codec/dec/mozjpeg_dec', false);

async function decodeJpeg(bytes: Uint8Array): Promise<Pixels> {
  try {
    return await decodeRgbJpeg(bytes);
  } catch (error) {
    const isCmyk = /color conversion/i.test(String(error));
    if (!isCmyk) throw error;
    return (await import('jpeg-js')).default.decode(bytes, { useTArray: true, maxMemoryUsageInMB: 2048 });
  }
}

async function decodePng(bytes: Uint8Array): Promise<Pixels> {
  const { decode } = await import('@cwasm/lodepng');
  try {
    return decode(bytes);
  } catch (error) {
    rethrowKnown(error);
    throw new Error('it is damaged', { cause: error });
  }
}

const decodeStillWebp = emscriptenDecoder('@jsquash/webp/codec/dec/webp_dec');

function decodeWebp(bytes: Uint8Array): Promise<Pixels> {
  if (textAt(bytes, 30, 4) !== 'ANIM') return decodeStillWebp(bytes);
  return fail('unsupported-environment', 'an animated WebP cannot be decoded in Node; save one of its frames');
}

async function decodeGif(bytes: Uint8Array): Promise<Pixels> {
  const reader = new (await import('omggif')).default.GifReader(bytes);
  const { width, height } = reader;
  const data = new Uint8ClampedArray(width * height * 4);
  reader.decodeAndBlitFrameRGBA(0, data);
  return { width, height, data };
}

async function decodeBmp(bytes: Uint8Array): Promise<Pixels> {
  const { width, height, data } = (await import('bmp-ts')).decode(Buffer.from(bytes), { toRGBA: true });
  // Most bitmaps have no alpha, and leave zeros in its place.
  if (data.every((value, i) => i % 4 !== 3 || value === 0)) for (let i = 3; i < data.length; i += 4) data[i] = 255;
  return { width, height, data };
}

const DECODERS: Record<string, Decoder> = {
  JPEG: decodeJpeg,
  PNG: decodePng,
  WebP: decodeWebp,
  GIF: decodeGif,
  BMP: decodeBmp,
};

export async function decodeFile(bytes: Uint8Array, format: string): Promise<Pixels> {
  const decode = DECODERS[format];
  if (!decode)
    fail('unsupported-environment', `${format} pictures cannot be decoded in Node; convert them to JPEG or PNG`);
  const { width, height, data } = await decode(bytes);
  if (width * height === 0 || data.length !== width * height * 4) throw new Error('it is damaged');
  return { width, height, data };
}
