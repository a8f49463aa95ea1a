import { fail } from './errors.js';

export const MAX_FILE_BYTES = 2 ** 31 - 1;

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
