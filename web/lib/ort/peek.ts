// Tells a .nfm from other files by its first bytes, which decides whether the optimizer is needed at all.
import { fetchUrl } from '../download.js';
import { isOnDisk, isResponse, openSource, placeOf } from '../source.js';
import type { Source } from '../types/index.js';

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

/** Read on from the `source` that it gives: for a URL, that is the download which it began. */
export async function peekAt(given: Source): Promise<{ source: Source; isNfm: boolean }> {
  const place = isResponse(given) ? undefined : placeOf(given);
  const source = place === undefined || isOnDisk(place) ? given : await fetchUrl(place as URL);
  const start = await startOf(isResponse(source) ? source.clone() : source, IDENTIFIER.end);
  return { source, isNfm: String.fromCharCode(...start.slice(IDENTIFIER.start)) === IDENTIFIER.text };
}
