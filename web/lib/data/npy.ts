// Reads NumPy's .npy files.
import { countOf } from '../tensor.js';
import { cutShort, decoding } from './damage.js';
import { fromHalf } from './numbers.js';
import { textAt, viewOf } from './sniff.js';

export interface NumpyArray {
  readonly dims: readonly number[];
  readonly isFloat: boolean;
  /** Element `index` in row-major order. A BigInt for a 64-bit integer. */
  at(index: number): number | bigint;
}

/** By name. Each is parsed only if it is needed. */
export type NumpyArrays = ReadonlyMap<string, () => NumpyArray>;

interface NpyFile {
  /** A start of the file that holds its header. */
  readonly head: Uint8Array;
  readonly size: number;
  readonly read: () => Uint8Array;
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

function parseHeader({ head, size }: NpyFile) {
  const start = head[6] === 1 ? 10 : 12;
  if (head.length < start) cutShort();
  const length = start === 10 ? viewOf(head).getUint16(8, true) : viewOf(head).getUint32(8, true);
  if (start + length > size) cutShort();
  const header = textAt(head, start, Math.min(length, MAX_HEADER_BYTES));
  const shape = /['"]shape['"]: *\(([\d, L]*)\)/.exec(header)?.[1];
  const order = /['"]fortran_order['"]: *(True|False)/.exec(header)?.[1];
  if (textAt(head, 1, 5) !== 'NUMPY' || shape === undefined || !order) throw new Error('its header is damaged');
  const [, endian, type = ''] = /['"]descr['"]: *['"]([<>|=]?)([a-z]\d)['"]/.exec(header) ?? [];
  if (!READERS[type]) throw new Error('it holds objects, text or records; save a plain array of numbers');
  const dims = (shape.match(/\d+/g) ?? []).map(Number);
  const width = Number(type.slice(1));
  const end = start + length + countOf(dims) * width;
  if (!(end <= size)) cutShort();
  return { dims, type, width, little: endian !== '>', isColumnMajor: order === 'True', start: start + length, end };
}

/** The file is read when the first element is. */
export function parseNpy(what: string, file: NpyFile): NumpyArray {
  const { dims, type, width, little, isColumnMajor, start, end } = decoding(what, () => parseHeader(file));
  const read = READERS[type]!;
  const readElements = (): DataView => {
    const bytes = file.read();
    return bytes.length < end ? cutShort() : viewOf(bytes.subarray(start));
  };
  let data: DataView | undefined;
  const at = (index: number): number | bigint => {
    data ??= decoding(what, readElements);
    return read(data, (isColumnMajor ? columnMajorIndex(index, dims) : index) * width, little);
  };
  return { dims, isFloat: type.startsWith('f'), at };
}

/** A lone array has no name. */
export function openNpy(bytes: Uint8Array): NumpyArrays {
  return new Map([['', () => parseNpy('.npy file', { head: bytes, size: bytes.length, read: () => bytes })]]);
}
