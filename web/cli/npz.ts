// Writes tensors for NumPy.
import { zipSync } from 'fflate';
import type { Tensor, Tensors } from 'netfold';

const DESCRIPTIONS = {
  float32: '<f4',
  float16: '<f2',
  int8: '|i1',
  uint8: '|u1',
  int32: '<i4',
  int64: '<i8',
  bool: '|b1',
};

export function toNpy({ type, dims, data }: Tensor): Buffer {
  const shape = dims.map((size) => `${size},`).join(' ');
  const text = `{'descr': '${DESCRIPTIONS[type]}', 'fortran_order': False, 'shape': (${shape}), }`;
  const header = `${text.padEnd(Math.ceil((text.length + 11) / 64) * 64 - 11)}\n`;
  const elements = Buffer.from(data.buffer, data.byteOffset, data.byteLength);
  return Buffer.concat([
    Buffer.from('\x93NUMPY\x01\0', 'latin1'),
    Uint8Array.of(header.length & 255, header.length >> 8),
    Buffer.from(header),
    elements,
  ]);
}

export function toNpz(tensors: Tensors): Uint8Array {
  // A name must stay inside the folder of whoever unpacks the archive.
  const nameOf = (key: string): string => `${key.replace(/^[/\\]+|(?<=^|[/\\])\.\.(?=[/\\])/g, '_')}.npy`;
  const files = Object.entries(tensors).map(([key, tensor]) => [nameOf(key), toNpy(tensor)] as const);
  // With a fixed date, the same tensors give the same file.
  return zipSync(Object.fromEntries(files), { level: 1, mtime: new Date(1980, 0, 1) });
}
