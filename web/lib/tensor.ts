// Checks feeds, and moves tensors in and out of the form that the wasm modules take.
import { fail, kindOf, quote } from './errors.js';
import { isListOf, isRecord, isSize } from './options.js';
import type { Dim, Feeds, Port, Tensor, TensorLike, Tensors, TensorType } from './types/index.js';
import type { Given } from './wasm/contract.js';
import type { EncodedTensor } from './wasm/native.js';

export const ARRAYS = {
  float32: Float32Array,
  float16: Uint16Array,
  int8: Int8Array,
  uint8: Uint8Array,
  int32: Int32Array,
  int64: BigInt64Array,
  bool: Uint8Array,
} as const;

/** Other arrays that hold the same bytes. */
const ALIASES: Partial<Record<TensorType, string>> = { float16: 'Float16Array', uint8: 'Uint8ClampedArray' };

export function isFloat(type: TensorType): boolean {
  return type === 'float32' || type === 'float16';
}

/** Whether its elements stand for real numbers. */
export function isReal(port: Port): boolean {
  return isFloat(port.type) || port.quantization !== undefined;
}

export function countOf(dims: readonly number[]): number {
  return dims.reduce((count, size) => count * size, 1);
}

export function showDims(dims: readonly Dim[]): string {
  return `[${dims.map((size) => (typeof size === 'number' ? size : quote(size).slice(1, -1))).join(',')}]`;
}

export function fitsDims(port: Port, dims: readonly number[]): boolean {
  if (port.unknownRank) return true;
  return dims.length === port.dims.length && port.dims.every((size, i) => typeof size === 'string' || size === dims[i]);
}

export function isTensorLike(value: unknown): value is TensorLike {
  return typeof value === 'object' && value !== null && 'type' in value && 'dims' in value && 'data' in value;
}

export function isFeeds(value: unknown): value is Feeds {
  return isRecord(value) && Object.values(value).every(isTensorLike);
}

function checkTensor(port: Port, tensor: unknown): Tensor {
  const refuse = (problem: string): never => fail('invalid-input', `input ${quote(port.name)} ${problem}`);
  if (!isTensorLike(tensor)) return refuse(`must be a tensor, { type, dims, data }, not ${kindOf(tensor)}`);
  const { type, dims, data } = tensor;
  if (type !== port.type) refuse(`must have the type ${port.type}, not ${quote(String(type))}`);
  const Elements = ARRAYS[port.type];
  if (!ArrayBuffer.isView(data) || (kindOf(data) !== Elements.name && kindOf(data) !== ALIASES[port.type])) {
    return refuse(`is ${port.type}, so its data must be a ${Elements.name}, not ${kindOf(data)}`);
  }
  if (!isListOf(dims, isSize)) refuse('must have dims that are an array of whole numbers, none negative');
  if (!fitsDims(port, dims)) refuse(`must have the shape ${showDims(port.dims)}, not ${showDims(dims)}`);
  if (data.length !== countOf(dims)) {
    refuse(`has ${data.length} elements, but its shape ${showDims(dims)} needs ${countOf(dims)}`);
  }
  return { type, dims, data: new Elements(data.buffer as ArrayBuffer, data.byteOffset, data.length) } as Tensor;
}

/** The feeds in the order of the ports, sharing their data. Fails with 'invalid-input' unless they fit. */
export function checkFeeds(ports: readonly Port[], feeds: unknown): Tensors {
  const names = (): string => ports.map((port) => quote(port.name)).join(', ') || 'none';
  if (!isRecord(feeds) || (isTensorLike(feeds) && typeof feeds.type === 'string')) {
    fail('invalid-input', `feeds must be an object of tensors by input name; the inputs are ${names()}`);
  }
  for (const name of Object.keys(feeds)) {
    if (ports.some((port) => port.name === name)) continue;
    fail('invalid-input', `the model has no input ${quote(name)}; its inputs are ${names()}`);
  }
  const entries: [string, Tensor][] = [];
  for (const port of ports) {
    const tensor = Object.hasOwn(feeds, port.name) ? feeds[port.name] : undefined;
    if (tensor !== undefined) entries.push([port.name, checkTensor(port, tensor)]);
    else if (!port.optional) {
      fail('invalid-input', `input ${quote(port.name)} is missing; feed it ${port.type} ${showDims(port.dims)}`);
    }
  }
  return Object.fromEntries(entries);
}

type EncodedFeeds = Record<string, Required<Given<EncodedTensor>>>;

export function encodeFeeds(ports: readonly Port[], feeds: Feeds): EncodedFeeds {
  return encodeTensors(checkFeeds(ports, feeds));
}

export function encodeTensors(checked: Tensors): EncodedFeeds {
  return Object.fromEntries(
    Object.entries(checked).map(([name, { type, dims, data }]) => {
      return [name, { type, dims, bytes: new Uint8Array(data.buffer, data.byteOffset, data.byteLength) }];
    }),
  );
}

/** Takes over the bytes, which must fill their buffer. */
export function decodeTensor({ type, dims, bytes }: EncodedTensor): Tensor {
  return { type, dims, data: new ARRAYS[type](bytes.buffer) } as Tensor;
}
