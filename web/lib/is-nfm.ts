// Tells a .nfm from other files by its first bytes, which decides whether the optimizer is needed at all.
import { isOnDisk, isResponse, openSource, placeOf, sizeOf } from './source.js';
import type { Source } from './types/index.js';

const IDENTIFIER = { text: 'NFML', start: 4, end: 8 };

async function startOf(source: Source, length: number): Promise<number[]> {
  const start: number[] = [];
  const enough = new AbortController();
  const file = await openSource(source, { signal: enough.signal });
  try {
    await file.read((piece) => {
      if (start.push(...piece.subarray(0, length - start.length)) === length) enough.abort();
      return undefined;
    });
  } catch (error) {
    if (!enough.signal.aborted) throw error;
  }
  return start;
}

/** Reads only the file's start, and leaves a `Response` unread. False for a path at which there is no plain file. */
export async function isNfm(source: Source): Promise<boolean> {
  const place = placeOf(source);
  // What is read from a pipe is gone for the next reader.
  if (place !== undefined && isOnDisk(place) && (await sizeOf(source)) === undefined) return false;
  const start = await startOf(isResponse(source) ? source.clone() : source, IDENTIFIER.end);
  return String.fromCharCode(...start.slice(IDENTIFIER.start)) === IDENTIFIER.text;
}
