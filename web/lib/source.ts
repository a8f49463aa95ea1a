// Turns every kind of source into bytes.
import { checkFileSize, concatBytes, type OpenFile, PIECE_BYTES, type Take } from './bytes.js';
import { fetchUrl, openResponse, reading } from './download.js';
import { fail, kindOf, quote, throwIfCancelled } from './errors.js';
import { isNode, nodeSystem } from './platform.js';
import type { Source, TaskOptions } from './types/index.js';

// Told by tag, since `instanceof` fails on values from another frame or test sandbox.
const SOURCE_KINDS = ['Uint8Array', 'ArrayBuffer', 'SharedArrayBuffer', 'Blob', 'File', 'Response', 'URL', 'string'];

export function isSource(value: unknown): value is Source {
  return SOURCE_KINDS.includes(kindOf(value));
}

/** A URL, or a string for a path. Undefined for a source that is not at any place. */
export function placeOf(source: Source): URL | string | undefined {
  if (kindOf(source) === 'URL') return source as URL;
  const text = isResponse(source) ? source.url || undefined : source;
  if (typeof text !== 'string') return undefined;
  if (isNode && !/^(https?|file|data|blob):/i.test(text)) return text;
  try {
    return new URL(text, globalThis.document?.baseURI ?? globalThis.location?.href);
  } catch (error) {
    return fail('invalid-argument', `${quote(text)} is not a valid URL`, error);
  }
}

export function isOnDisk(place: URL | string): boolean {
  return typeof place === 'string' || (isNode && place.protocol === 'file:');
}

export function isResponse(value: unknown): value is Response {
  return kindOf(value) === 'Response';
}

/** Undefined where that is not known without downloading it, and for a path at which there is no file. */
export async function sizeOf(source: Source): Promise<number | undefined> {
  const place = placeOf(source);
  if (place !== undefined) return isOnDisk(place) ? (await nodeSystem()).fileSizeOf(place) : undefined;
  const { size, byteLength } = source as { size?: number; byteLength?: number };
  return isResponse(source) ? undefined : (size ?? byteLength);
}

export async function readSource(source: Source, options: TaskOptions = {}): Promise<Uint8Array> {
  const file = await openSource(source, options);
  if (file.bytes) return file.bytes;
  // With the length known, each piece is put in place while the next is on its way.
  let expected: Uint8Array | undefined;
  const beyond: Uint8Array[] = [];
  let placed = 0;
  await file.read((piece) => {
    expected ??= new Uint8Array(file.length);
    if (beyond.length > 0 || placed + piece.length > expected.length) return void beyond.push(piece.slice());
    expected.set(piece, placed);
    placed += piece.length;
  });
  const start = expected?.subarray(0, placed) ?? new Uint8Array();
  return beyond.length === 0
    ? start
    : reading('read the file', options.signal, async () => concatBytes([start, ...beyond]));
}

function openBlob(blob: Blob, signal?: AbortSignal): OpenFile {
  // Each read of a Blob is a round trip to another process, so its pieces are larger.
  const step = 16 * PIECE_BYTES;
  const read = async (take: Take): Promise<void> => {
    for (let start = 0; start < blob.size; start += step) {
      const piece = await reading('read the file', signal, () => blob.slice(start, start + step).arrayBuffer());
      throwIfCancelled(signal);
      take(new Uint8Array(piece));
    }
  };
  return { length: blob.size, read };
}

export async function openSource(source: Source, options: TaskOptions): Promise<OpenFile> {
  const { signal } = options;
  throwIfCancelled(signal);
  const kind = kindOf(source);
  if (!isSource(source)) {
    const advice = kind === 'Promise' ? '; await it first' : '';
    fail(
      'invalid-argument',
      `a file must be a Uint8Array, ArrayBuffer, Blob, Response, URL or string, not ${kind}${advice}`,
    );
  }
  if (isResponse(source)) return openResponse(source, options);
  const place = placeOf(source);
  if (place !== undefined) {
    if (isOnDisk(place)) return (await nodeSystem()).openPath(place, signal);
    return openResponse(await fetchUrl(place as URL, signal), options);
  }
  const { size, byteLength } = source as { size?: number; byteLength?: number };
  checkFileSize(size ?? byteLength ?? 0);
  if (size !== undefined) return openBlob(source as Blob, signal);
  const bytes = await reading('read the file', signal, async () =>
    kind === 'Uint8Array' ? (source as Uint8Array) : new Uint8Array(source as ArrayBuffer),
  );
  return { length: bytes.length, bytes, read: async (take) => void take(bytes) };
}
