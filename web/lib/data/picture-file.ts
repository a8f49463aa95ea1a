// Looks through a picture's file before it is decoded. Decoders disagree on EXIF data, colour profiles and files that
// are cut short, so none of those reaches one.
import { concatBytes } from '../bytes.js';
import { fail } from '../errors.js';
import { imageMeta } from '../libraries/image-meta.js';
import { cutShort } from './damage.js';
import { textAt, viewOf } from './sniff.js';

export interface PictureFile {
  /** The file without its EXIF data and colour profile. */
  readonly plain: Uint8Array;
  readonly exif?: Uint8Array;
}

interface Size {
  readonly width: number;
  readonly height: number;
}

const MAX_PIXELS = 2 ** 27;
const MAX_SIDE = 65_535;

export function checkPictureSize({ width, height }: Size): void {
  if (width * height <= MAX_PIXELS && Math.max(width, height) <= MAX_SIDE) return;
  const limit = width * height > MAX_PIXELS ? `${MAX_PIXELS} in all` : `${MAX_SIDE} on a side`;
  fail('limit-exceeded', `the picture has ${width} by ${height} pixels, above the limit of ${limit}; scale it down`);
}

function take(bytes: Uint8Array, start: number, length: number): Uint8Array {
  return start + length <= bytes.length ? bytes.subarray(start, start + length) : cutShort();
}

const uint32At = (bytes: Uint8Array, at: number, littleEndian = false): number =>
  viewOf(take(bytes, at, 4)).getUint32(0, littleEndian);

const JPEG = { endOfImage: 0xd9, exif: 0xe1, profile: 0xe2 };

/** Skips padding and coded data, in which 0xff comes only before a zero or a restart marker. */
function nextJpegMarker(bytes: Uint8Array, from: number): number {
  for (let at = bytes.indexOf(0xff, from); at >= 0; at = bytes.indexOf(0xff, at + 1)) {
    const code = bytes[at + 1] ?? 0;
    if (code >= 0xc0 && code < 0xff && (code < 0xd0 || code > 0xd8)) return at;
  }
  return cutShort();
}

function readJpeg(bytes: Uint8Array): PictureFile {
  const kept: Uint8Array[] = [];
  let exif: Uint8Array | undefined;
  let keptFrom = 0;
  let at = nextJpegMarker(bytes, 2);
  while (bytes[at + 1] !== JPEG.endOfImage) {
    const segment = take(bytes, at, 2 + viewOf(take(bytes, at + 2, 2)).getUint16(0));
    if (segment[1] === JPEG.exif || segment[1] === JPEG.profile) {
      if (textAt(segment, 4, 5) === 'Exif\0') exif ??= segment.subarray(10);
      kept.push(bytes.subarray(keptFrom, at));
      keptFrom = at + segment.length;
    }
    at = nextJpegMarker(bytes, at + segment.length);
  }
  return { plain: concatBytes([...kept, bytes.subarray(keptFrom, at + 2)]), exif };
}

function readPng(bytes: Uint8Array): PictureFile {
  const kept = [take(bytes, 0, 8)];
  let exif: Uint8Array | undefined;
  for (let at = 8; ;) {
    const chunk = take(bytes, at, 12 + uint32At(bytes, at));
    const type = textAt(chunk, 4, 4);
    if (type === 'eXIf') exif ??= chunk.subarray(8);
    // The chunks that the pixels depend on start with a capital, except for transparency.
    if (/^([A-Z]|tRNS)/.test(type)) kept.push(chunk);
    if (type === 'IEND') return { plain: concatBytes(kept), exif };
    at += chunk.length;
  }
}

const WEBP_FLAGS_AT = 20;
const WEBP_METADATA_FLAGS = 0x2c;

function readWebp(bytes: Uint8Array): PictureFile {
  const file = take(bytes, 0, 8 + uint32At(bytes, 4, true));
  if (textAt(file, 12, 4) !== 'VP8X') return { plain: file };
  const kept = [file.subarray(0, 12)];
  let exif: Uint8Array | undefined;
  for (let at = 12; at + 8 <= file.length;) {
    const size = uint32At(file, at + 4, true);
    const chunk = file.subarray(at, at + 8 + size + (size % 2));
    const type = textAt(chunk, 0, 4);
    if (type === 'EXIF') exif ??= chunk.subarray(8);
    if (!['EXIF', 'ICCP', 'XMP '].includes(type)) kept.push(chunk);
    at += chunk.length;
  }
  const plain = concatBytes(kept);
  viewOf(plain).setUint32(4, plain.length - 8, true);
  plain[WEBP_FLAGS_AT]! &= ~WEBP_METADATA_FLAGS;
  return { plain, exif };
}

const GIF_EXTENSION = 0x21;
const GIF_FRAME = 0x2c;

/** Only the first frame is used, so only that must be whole. It may be larger than the picture. */
function readGif(bytes: Uint8Array): PictureFile {
  const byteAt = (at: number): number => bytes[at] ?? cutShort();
  const paletteBytes = (flags: number): number => (flags & 0x80 ? 6 << (flags & 7) : 0);
  const skipBlocks = (at: number): number => {
    while (byteAt(at) !== 0) at += 1 + byteAt(at);
    return at + 1;
  };
  let at = 13 + paletteBytes(byteAt(10));
  while (byteAt(at) === GIF_EXTENSION) at = skipBlocks(at + 2);
  if (byteAt(at) !== GIF_FRAME) throw new Error('it is damaged');
  const frame = viewOf(take(bytes, at, 10));
  checkPictureSize({ width: frame.getUint16(5, true), height: frame.getUint16(7, true) });
  const end = skipBlocks(at + 11 + paletteBytes(frame.getUint8(9)));
  return { plain: concatBytes([bytes.subarray(0, end), Uint8Array.of(0x3b)]) };
}

const BMP_OLDEST_HEADER = 12;
/** Plain rows, and two kinds of bit fields. The others state their size. */
const BMP_UNCOMPRESSED = [0, 3, 6];

function readBmp(bytes: Uint8Array, { width, height }: Size): PictureFile {
  const isOldest = uint32At(bytes, 14, true) === BMP_OLDEST_HEADER;
  const bits = viewOf(take(bytes, isOldest ? 24 : 28, 2)).getUint16(0, true);
  const rows = (height - 1) * Math.ceil((width * bits) / 32) * 4 + Math.ceil((width * bits) / 8);
  const hasRows = isOldest || BMP_UNCOMPRESSED.includes(uint32At(bytes, 30, true));
  take(bytes, uint32At(bytes, 10, true), hasRows ? rows : uint32At(bytes, 34, true));
  return { plain: bytes };
}

/** AVIF and HEIC are lists of boxes. A size below 8 is that of a box that goes on to the end. */
function readBoxes(bytes: Uint8Array): PictureFile {
  for (let at = 0; at + 8 <= bytes.length && uint32At(bytes, at) >= 8;) {
    const box = take(bytes, at, uint32At(bytes, at));
    if (textAt(box, 4, 4) === 'mdat') break;
    at += box.length;
  }
  return { plain: bytes };
}

const READERS: Record<string, (bytes: Uint8Array, size: Size) => PictureFile> = {
  JPEG: readJpeg,
  PNG: readPng,
  WebP: readWebp,
  GIF: readGif,
  BMP: readBmp,
  AVIF: readBoxes,
  HEIC: readBoxes,
};

function statedSize({ buffer, byteOffset, length }: Uint8Array): Size | undefined {
  try {
    // The library knows only this realm's arrays.
    return imageMeta(new Uint8Array(buffer, byteOffset, length));
  } catch {
    return undefined;
  }
}

/** Refuses a file that is too large or cut short. */
export function readPictureFile(bytes: Uint8Array, format: string): PictureFile {
  const size = statedSize(bytes);
  if (size) checkPictureSize(size);
  // A header that is cut short is called so before it is called damaged.
  const file = READERS[format]?.(bytes, size ?? { width: 0, height: 1 }) ?? { plain: bytes };
  if (!size) throw new Error('its header is damaged');
  return file;
}
