// Turns every kind of source into bytes, whole or as they arrive.
import { fail, kindOf, messageOf, quote, rethrowKnown, throwIfCancelled } from './errors.js';
import { isNode, nodeSystem } from './platform.js';
import type { Source, TaskOptions } from './types/index.js';

export const MAX_FILE_BYTES = 2 ** 31 - 1;
const PIECE_BYTES = 512 * 1024;

// Told by tag, since `instanceof` fails on values from another frame or test sandbox.
const SOURCE_KINDS = ['Uint8Array', 'ArrayBuffer', 'SharedArrayBuffer', 'Blob', 'File', 'Response', 'URL', 'string'];

export function isSource(value: unknown): value is Source {
  return SOURCE_KINDS.includes(kindOf(value));
}

export function checkFileSize(size: number): void {
  if (size <= MAX_FILE_BYTES) return;
  fail('limit-exceeded', `the file has ${size} bytes, above the limit of 2 GB; move its weights to external data`);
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

/** Leaves out the query, which may hold a token, and the contents of a data URL. */
function showUrl(url: string): string {
  return url === '' ? 'the response' : quote(url.replace(/[?#].*|(?<=^data:[^,]*),.*|(?<=\/\/)[^/]*@/gs, ''));
}

/** Runs a step of reading, and words its failure. */
async function reading<T>(what: string, signal: AbortSignal | undefined, step: () => Promise<T>): Promise<T> {
  try {
    return await step();
  } catch (error) {
    throwIfCancelled(signal);
    rethrowKnown(error);
    const cause = (error as Error | undefined)?.cause;
    return fail('io', `could not ${what}: ${messageOf(error)}${cause ? ` (${messageOf(cause)})` : ''}`, error);
  }
}

export async function fetchUrl(url: URL, signal?: AbortSignal): Promise<Response> {
  return reading(`download ${showUrl(url.href)}`, signal, () => fetch(url, { signal }));
}

export function concatBytes(chunks: readonly Uint8Array[]): Uint8Array<ArrayBuffer> {
  const bytes = new Uint8Array(chunks.reduce((size, chunk) => size + chunk.length, 0));
  let offset = 0;
  for (const chunk of chunks) {
    bytes.set(chunk, offset);
    offset += chunk.length;
  }
  return bytes;
}

/** Zero if unknown. A response from another origin may hide that it is compressed, and so turn out longer. */
function lengthOf({ headers }: Response): number {
  return (!headers.has('content-encoding') && Number(headers.get('content-length'))) || 0;
}

interface PieceReader {
  read(): Promise<{ value?: Uint8Array; done: boolean }>;
  cancel(): Promise<void>;
}

/** Uses one buffer again and again where the stream can: touching new memory costs more than copying into it. */
function pieceReaderOf(body: ReadableStream<Uint8Array>): PieceReader {
  let reader: ReadableStreamBYOBReader;
  try {
    reader = body.getReader({ mode: 'byob' });
  } catch {
    return body.getReader();
  }
  let buffer = new ArrayBuffer(PIECE_BYTES);
  return {
    cancel: () => reader.cancel(),
    async read() {
      const result = await reader.read(new Uint8Array(buffer));
      if (result.value) buffer = result.value.buffer;
      return result;
    },
  };
}

/**
 * A piece lasts only until `take` returns. That may vouch, by giving true, that the file is whole with it. At the
 * announced length this then stops waiting, as the end of a response can come well after its last byte.
 */
export async function readInPieces(
  response: Response,
  { signal, onProgress }: TaskOptions,
  take: (piece: Uint8Array) => boolean,
): Promise<void> {
  const what = `download ${showUrl(response.url)}`;
  if (response.bodyUsed) fail('invalid-argument', "the response's body was already read; pass a clone, or the bytes");
  const reader = await reading(what, signal, async () => response.body && pieceReaderOf(response.body));
  const stop = (): void => void reader?.cancel().catch(() => undefined);
  signal?.addEventListener('abort', stop);
  try {
    throwIfCancelled(signal);
    if (!response.ok) fail('io', `could not ${what}: the server answered ${response.status}; check the URL`);
    const length = lengthOf(response);
    checkFileSize(length);
    for (let done = 0; reader;) {
      const { value, done: hasEnded } = await reading(what, signal, () => reader.read());
      throwIfCancelled(signal);
      if (hasEnded || !value) break;
      checkFileSize((done += value.length));
      const isWhole = await reading(what, signal, async () => take(value));
      onProgress?.({ step: 'download', done, ...(length >= done ? { total: length } : {}) });
      if (isWhole && done === length) return void reader.read().then(stop, stop);
    }
  } catch (error) {
    stop();
    throw error;
  } finally {
    signal?.removeEventListener('abort', stop);
  }
}

async function readResponse(response: Response, options: TaskOptions): Promise<Uint8Array> {
  // With the length known, each piece is put in place while the next is on its way.
  let expected: Uint8Array | undefined;
  const beyond: Uint8Array[] = [];
  let placed = 0;
  await readInPieces(response, options, (piece) => {
    expected ??= new Uint8Array(lengthOf(response));
    if (beyond.length > 0 || placed + piece.length > expected.length) {
      beyond.push(piece.slice());
    } else {
      expected.set(piece, placed);
      placed += piece.length;
    }
    return false;
  });
  const start = expected?.subarray(0, placed) ?? new Uint8Array();
  if (beyond.length === 0) return start;
  return reading(`download ${showUrl(response.url)}`, options.signal, async () => concatBytes([start, ...beyond]));
}

export function isResponse(value: unknown): value is Response {
  return kindOf(value) === 'Response';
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
