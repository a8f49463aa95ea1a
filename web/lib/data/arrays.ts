// Fits NumPy arrays to a model's inputs.
import { fail, quote } from '../errors.js';
import { ARRAYS, countOf, fitsDims, showDims } from '../tensor.js';
import type { Port, Tensor, Tensors } from '../types/index.js';
import type { NumpyArray, NumpyArrays } from './npy.js';
import { fromNumbers, holdsExactly } from './numbers.js';

interface Match {
  readonly port: Port;
  readonly array: NumpyArray;
  /** The shape under which all of the array fits the port, and that under which one row of it does. */
  readonly whole?: readonly number[];
  readonly row?: readonly number[];
}

const MAX_TENSOR_BYTES = 2 ** 31;
const LABEL_NAMES = /^(y|labels?|targets?)$/i;

/** A sample may lack the axis of the batch, and a frame of a stream that of time as well. */
function match(port: Port, array: NumpyArray, isFrame: boolean): Match {
  const fit = (dims: readonly number[]): readonly number[] | undefined =>
    [dims, [1, ...dims], ...(isFrame ? [[1, 1, ...dims]] : [])].find((shape) => fitsDims(port, shape));
  return { port, array, whole: fit(array.dims), row: array.dims.length > 0 ? fit(array.dims.slice(1)) : undefined };
}

/** Floats for a quantized input are quantized; integers are taken as stored. */
function toTensor({ port, array }: Match, dims: readonly number[], row: number): Tensor {
  const count = countOf(dims);
  const start = row * count;
  const refuse = (value: number | bigint): never =>
    fail('invalid-input', `input ${quote(port.name)} is ${port.type}, and cannot hold ${value}`);
  if (count * ARRAYS[port.type].BYTES_PER_ELEMENT > MAX_TENSOR_BYTES) {
    fail(
      'limit-exceeded',
      `input ${quote(port.name)} would be ${showDims(dims)}, above the limit of 2 GiB for a tensor`,
    );
  }
  if (port.type === 'int64' && !array.isFloat) {
    const signed = (value: bigint): bigint => (BigInt.asIntN(64, value) === value ? value : refuse(value));
    return { type: 'int64', dims, data: new BigInt64Array(count).map((_, i) => signed(BigInt(array.at(start + i)))) };
  }
  const values = new Float64Array(count).map((_, i) => Number(array.at(start + i)));
  if (array.isFloat && port.quantization) return fromNumbers(port, dims, values);
  const misfit = values.findIndex((value) => !holdsExactly(port.type, value));
  if (misfit >= 0) refuse(array.at(start + misfit));
  return fromNumbers({ ...port, quantization: undefined }, dims, values);
}

/** A lone array feeds a lone input whatever it is called. */
function matchAll(arrays: NumpyArrays, ports: readonly Port[], areFrames: boolean): Match[] {
  const needed = ports.filter((port) => !port.optional);
  const isInput = (name: string): boolean => ports.some((port) => port.name === name);
  const named = [...arrays].filter(([name]) => isInput(name) || !LABEL_NAMES.test(name));
  if (needed.length === 1 && named.length === 1) return [match(needed[0]!, named[0]![1](), areFrames)];
  if (needed.some((port) => !arrays.has(port.name))) {
    const names = needed.map((port) => quote(port.name)).join(', ');
    fail('invalid-input', `the model needs an .npz file with an array named for each of its inputs: ${names}`);
  }
  return ports.flatMap((port) => (arrays.has(port.name) ? [match(port, arrays.get(port.name)!(), areFrames)] : []));
}

function isBatch({ port, array, row }: Match): boolean {
  const first = port.dims[0];
  const mayBeTime = typeof first === 'string' && /seq|time|len|frame|^t$/i.test(first);
  return row !== undefined && array.dims.length === port.dims.length && !mayBeTime;
}

/** One sample, or one for each row where the arrays stack several. With `split`, a dynamic batch is cut up too. */
export function* samplesOfArrays(
  arrays: NumpyArrays,
  ports: readonly Port[],
  split: boolean,
  areFrames = false,
): Generator<{ feeds: Tensors; label?: number; row?: number }, void> {
  const matches = matchAll(arrays, ports, areFrames);
  for (const { port, array, whole, row } of matches) {
    if (whole || row) continue;
    fail(
      'invalid-input',
      `input ${quote(port.name)} takes the shape ${showDims(port.dims)}, not ${showDims(array.dims)}`,
    );
  }
  const unfit = matches.find(({ whole }) => !whole);
  const shaped = matches.filter(({ array }) => array.dims.length > 0);
  // Rows of nothing are no samples, and a small file could hold any number of them.
  const isEmpty = shaped.every(({ array }) => countOf(array.dims) === 0);
  if (unfit && isEmpty) fail('invalid-input', `the array for input ${quote(unfit.port.name)} is empty`);
  const isOneBatch =
    !isEmpty && shaped.every((each) => isBatch(each) && each.array.dims[0] === shaped[0]!.array.dims[0]);
  const rows = unfit?.array.dims[0] ?? (split && isOneBatch ? shaped[0]?.array.dims[0] : undefined) ?? 1;
  const isStacked = ({ array, row }: Match): boolean => row !== undefined && array.dims[0] === rows;
  if (rows === 0 || !matches.every((each) => each.whole ?? isStacked(each))) {
    fail('invalid-input', 'the arrays stack different numbers of samples');
  }

  const labels = [...arrays].find(
    ([name]) => LABEL_NAMES.test(name) && !ports.some((port) => port.name === name),
  )?.[1]();
  for (let row = 0; row < rows; row++) {
    const tensorOf = (each: Match): Tensor =>
      isStacked(each) && (rows > 1 || !each.whole) ? toTensor(each, each.row!, row) : toTensor(each, each.whole!, 0);
    yield {
      feeds: Object.fromEntries(matches.map((each) => [each.port.name, tensorOf(each)])),
      label: labels && countOf(labels.dims) === rows ? Number(labels.at(row)) : undefined,
      row: rows > 1 ? row : undefined,
    };
  }
}
