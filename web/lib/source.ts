// Turns every kind of source into bytes.
import { checkFileSize } from './bytes.js';
import { fetchUrl, reading, readResponse } from './download.js';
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
  const opened = await openSource(source, options);
  return isResponse(opened) ? readResponse(opened, options) : opened;
}

/** The bytes, or the response that brings them. */
export async function openSource(source: Source, options: TaskOptions): Promise<Uint8Array | Response> {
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
  if (isResponse(source)) return source;
  const place = placeOf(source);
  if (place !== undefined) {
    if (isOnDisk(place)) return (await nodeSystem()).readPath(place, signal);
    return fetchUrl(place as URL, signal);
  }
  const { size, byteLength } = source as { size?: number; byteLength?: number };
  checkFileSize(size ?? byteLength ?? 0);
  if (kind === 'Uint8Array') return source as Uint8Array;
  return reading('read the file', signal, async () => {
    return new Uint8Array(size === undefined ? (source as ArrayBuffer) : await (source as Blob).arrayBuffer());
  });
}
