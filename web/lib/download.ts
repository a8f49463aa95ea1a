// Reads a response as it arrives, and words what goes wrong.
import { checkFileSize, type OpenFile, PIECE_BYTES, type Take } from './bytes.js';
import { fail, messageOf, quote, rethrowKnown, throwIfCancelled } from './errors.js';
import { isNode } from './platform.js';
import type { TaskOptions } from './types/index.js';

/** Leaves out the query, which may hold a token, and the contents of a data URL. */
function showUrl(url: string): string {
  return url === '' ? 'the response' : quote(url.replace(/[?#].*|(?<=^data:[^,]*),.*|(?<=\/\/)[^/]*@/gs, ''));
}

/** Runs a step of reading, and words its failure. */
export async function reading<T>(what: string, signal: AbortSignal | undefined, step: () => Promise<T>): Promise<T> {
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

/** Zero if unknown. A response from another origin may hide that it is compressed, and so turn out longer. */
function lengthOf({ headers }: Response): number {
  return (!headers.has('content-encoding') && Number(headers.get('content-length'))) || 0;
}

interface PieceReader {
  read(): Promise<{ value?: Uint8Array; done: boolean }>;
  cancel(): Promise<void>;
}

/** Uses one buffer again and again where it can: touching new memory costs more than copying into it. */
function pieceReaderOf({ type }: Response, body: ReadableStream<Uint8Array>): PieceReader {
  // A stream that a script made may close without answering such a read, which then never ends.
  if (isNode || type === 'default') return body.getReader();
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

/** Stops once the file is whole at the announced length, as the end of a response can come well after its last byte. */
async function readInPieces(response: Response, { signal, onProgress }: TaskOptions, take: Take): Promise<void> {
  const what = `download ${showUrl(response.url)}`;
  if (response.bodyUsed) fail('invalid-argument', "the response's body was already read; pass a clone, or the bytes");
  const reader = await reading(what, signal, async () => response.body && pieceReaderOf(response, response.body));
  const stop = (): void => void reader?.cancel().catch(() => undefined);
  signal?.addEventListener('abort', stop);
  try {
    throwIfCancelled(signal);
    if (!response.ok) fail('io', `could not ${what}: the server answered ${response.status}; check the URL`);
    const length = lengthOf(response);
    checkFileSize(length);
    if (!reader) return;
    for (let done = 0; ;) {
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

export function openResponse(response: Response, options: TaskOptions): OpenFile {
  return { length: lengthOf(response), isDownload: true, read: (take) => readInPieces(response, options, take) };
}
