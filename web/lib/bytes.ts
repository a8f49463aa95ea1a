import { fail } from './errors.js';

export const MAX_FILE_BYTES = 2 ** 31 - 1;

export const PIECE_BYTES = 512 * 1024;

/** A piece lasts only until this returns. It may vouch, by giving true, that the file is whole with that piece. */
export type Take = (piece: Uint8Array) => boolean | undefined;

/** A file that is read once, in order, and need never be held whole. */
export interface OpenFile {
  /** Zero if it is unknown. Only a download may turn out longer. */
  readonly length: number;
  readonly isDownload?: boolean;
  /** Set where the caller holds all of it anyway. */
  readonly bytes?: Uint8Array;
  read(take: Take): Promise<void>;
}

export function checkFileSize(size: number): void {
  if (size <= MAX_FILE_BYTES) return;
  fail('limit-exceeded', `the file has ${size} bytes, above the limit of 2 GB; move its weights to external data`);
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
