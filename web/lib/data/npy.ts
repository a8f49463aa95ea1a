// Reads NumPy's .npy files, and .npz archives of them.
import { checkFileSize } from '../bytes.js';
import { quote } from '../errors.js';
import { isNode, nodeSystem } from '../platform.js';
import { countOf } from '../tensor.js';
import { fromHalf } from './numbers.js';
import { textAt, viewOf } from './sniff.js';

export interface NumpyArray {
  readonly dims: readonly number[];
  readonly isFloat: boolean;
  /** Element `index` in row-major order. A BigInt for a 64-bit integer. */
  at(index: number): number | bigint;
}

type Reader = (view: DataView, at: number, littleEndian: boolean) => number | bigint;

const READERS: Record<string, Reader> = {
  f2: (view, at, little) => fromHalf(view.getUint16(at, little)),
  f4: (view, at, little) => view.getFloat32(at, little),
  f8: (view, at, little) => view.getFloat64(at, little),
  i1: (view, at) => view.getInt8(at),
  i2: (view, at, little) => view.getInt16(at, little),
  i4: (view, at, little) => view.getInt32(at, little),
  i8: (view, at, little) => view.getBigInt64(at, little),
  u1: (view, at) => view.getUint8(at),
  u2: (view, at, little) => view.getUint16(at, little),
  u4: (view, at, little) => view.getUint32(at, little),
  u8: (view, at, little) => view.getBigUint64(at, little),
  b1: (view, at) => view.getUint8(at),
};

const MAX_HEADER_BYTES = 65_535;

/** Where a column-major array holds a row-major index. */
function columnMajorIndex(index: number, dims: readonly number[]): number {
  let result = 0;
  for (let axis = dims.length - 1; axis >= 0; axis--) {
    result = result * dims[axis]! + (index % dims[axis]!);
    index = Math.floor(index / dims[axis]!);
  }
  return result;
}

export function parseNpy(bytes: Uint8Array): NumpyArray {
  const view = viewOf(bytes);
  const start = bytes[6] === 1 ? 10 : 12;
  const length = start === 10 ? view.getUint16(8, true) : view.getUint32(8, true);
  const header = textAt(bytes, start, Math.min(length, MAX_HEADER_BYTES));
  const shape = /['"]shape['"]: *\(([\d, L]*)\)/.exec(header)?.[1];
  const order = /['"]fortran_order['"]: *(True|False)/.exec(header)?.[1];
  if (textAt(bytes, 1, 5) !== 'NUMPY' || shape === undefined || !order) throw new Error('its header is damaged');
  const [, endian, type = ''] = /['"]descr['"]: *['"]([<>|=]?)([a-z]\d)['"]/.exec(header) ?? [];
  const read = READERS[type];
  if (!read) throw new Error('it holds objects, text or records; save a plain array of numbers');

  const dims = (shape.match(/\d+/g) ?? []).map(Number);
  const size = Number(type.slice(1));
  const data = viewOf(bytes.subarray(start + length));
  if (countOf(dims) === 0) throw new Error('it is empty');
  if (!(countOf(dims) * size <= data.byteLength)) throw new Error('it is cut short');
  const place = order === 'True' ? (index: number) => columnMajorIndex(index, dims) : (index: number) => index;
  return { dims, isFloat: type.startsWith('f'), at: (index) => read(data, place(index) * size, endian !== '>') };
}

async function inflate(packed: Uint8Array, size: number): Promise<Uint8Array> {
  checkFileSize(size);
  if (isNode) return (await nodeSystem()).inflateRawSync(packed, { maxOutputLength: Math.max(size, 1) });
  const result = new Uint8Array(size);
  const stream = new Blob([packed as Uint8Array<ArrayBuffer>]).stream();
  const reader = stream.pipeThrough(new DecompressionStream('deflate-raw')).getReader();
  for (let at = 0; ;) {
    const { value } = await reader.read();
    if (!value) return result.subarray(0, at);
    result.set(value, at);
    at += value.length;
  }
}

const END_OF_DIRECTORY = 0x06054b50;
const DIRECTORY_ENTRY = 0x02014b50;
const DEFLATED = 8;

/** The arrays by name. */
export async function parseNpz(bytes: Uint8Array): Promise<Map<string, NumpyArray>> {
  const view = viewOf(bytes);
  const [u16, u32] = [(at: number) => view.getUint16(at, true), (at: number) => view.getUint32(at, true)];
  let end = bytes.length - 22;
  while (end >= 0 && u32(end) !== END_OF_DIRECTORY) end--;
  if (end < 0) throw new Error('it is cut short');

  const arrays = new Map<string, NumpyArray>();
  let unpacked = 0;
  for (let at = u32(end + 16); u32(at) === DIRECTORY_ENTRY; at += 46 + u16(at + 28) + u16(at + 30) + u16(at + 32)) {
    const name = new TextDecoder().decode(bytes.slice(at + 46, at + 46 + u16(at + 28)));
    if (!name.endsWith('.npy')) throw new Error(`it is a zip that holds ${quote(name)}; unpack it first`);
    checkFileSize((unpacked += u32(at + 24)));
    const header = u32(at + 42);
    const start = header + 30 + u16(header + 26) + u16(header + 28);
    const packed = bytes.subarray(start, start + u32(at + 20));
    arrays.set(name.slice(0, -4), parseNpy(u16(at + 10) === DEFLATED ? await inflate(packed, u32(at + 24)) : packed));
  }
  return arrays;
}
