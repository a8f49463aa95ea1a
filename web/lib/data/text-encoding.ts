// Turns a file's bytes into text.

/** UTF-8, UTF-16 with or without its mark, or Windows-1252. Libraries that guess get short lists of words wrong. */
export function decodeText(bytes: Uint8Array): string {
  // Streaming avoids a shortcut of Node 20's, which reads Windows-1252 as Latin-1.
  const decode = (encoding: string): string => new TextDecoder(encoding).decode(bytes.slice(), { stream: true });
  const [first, second] = bytes;
  if ((first === 0xff && second === 0xfe) || (first && second === 0)) return decode('utf-16le');
  if ((first === 0xfe && second === 0xff) || (first === 0 && second)) return decode('utf-16be');
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes.slice());
  } catch {
    return decode('windows-1252');
  }
}

/** Whether the file starts as text does: with no control characters but those of spacing. */
export function isTextFile(bytes: Uint8Array): boolean {
  // eslint-disable-next-line no-control-regex -- they are what is looked for
  return bytes.length > 0 && !/[\0-\x08\x0e-\x19\x1c-\x1f]/.test(decodeText(bytes.subarray(0, 512)));
}
