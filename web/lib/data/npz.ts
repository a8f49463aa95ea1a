// Reads NumPy's .npz archives. An array is inflated only when its elements are asked for.
import { MAX_FILE_BYTES } from '../bytes.js';
import { fail, quote } from '../errors.js';
import { Unzip, UnzipInflate, unzipSync } from '../libraries/zip.js';
import { cutShort, decoding } from './damage.js';
import { type NumpyArrays, parseNpy } from './npy.js';
import { textAt } from './sniff.js';

const WHAT = '.npz file';
/** This much of a deflated array holds its header. */
const PACKED_HEAD_BYTES = 4096;
const MAX_COMMENT_BYTES = 65_535;

class HeadInflater extends UnzipInflate {
  override push(packed: Uint8Array): void {
    super.push(packed.subarray(0, PACKED_HEAD_BYTES), false);
  }
}

/** The start of a deflated entry. Undefined for a stored one. */
function headOf(archive: Uint8Array, name: string): Uint8Array | undefined {
  let head: Uint8Array | undefined;
  const reader = new Unzip((entry) => {
    if (entry.name !== name || entry.compression !== HeadInflater.compression) return;
    entry.ondata = (error, bytes) => void (head ??= error ? undefined : bytes);
    entry.start();
  });
  reader.register(HeadInflater);
  reader.push(archive);
  return head;
}

function sizesOfEntries(archive: Uint8Array): Map<string, number> {
  const end = textAt(archive, Math.max(archive.length - 22 - MAX_COMMENT_BYTES, 0), Infinity);
  if (!/PK\x05\x06.{18}/s.test(end)) cutShort(); // eslint-disable-line no-control-regex -- a signature is bytes
  const sizes = new Map<string, number>();
  unzipSync(archive, { filter: ({ name, originalSize }) => !sizes.set(name, originalSize) });
  return sizes;
}

export function parseNpz(archive: Uint8Array): NumpyArrays {
  const sizes = [...decoding(WHAT, () => sizesOfEntries(archive))];
  const other = sizes.find(([name]) => !name.endsWith('.npy'));
  if (other) fail('invalid-input', `the file is a zip that holds ${quote(other[0])}; unpack it first`);
  const total = sizes.reduce((sum, [, size]) => sum + size, 0);
  if (total > MAX_FILE_BYTES) {
    fail('limit-exceeded', `the .npz file unpacks to ${total} bytes, above the limit of 2 GB; split it up`);
  }
  const open = (name: string, size: number) => {
    let contents: Uint8Array | undefined;
    const unpack = () => (contents ??= unzipSync(archive, { filter: (entry) => entry.name === name })[name]!);
    return parseNpy(WHAT, { head: decoding(WHAT, () => headOf(archive, name) ?? unpack()), size, read: unpack });
  };
  return new Map(sizes.map(([name, size]) => [name.slice(0, -'.npy'.length), () => open(name, size)]));
}
