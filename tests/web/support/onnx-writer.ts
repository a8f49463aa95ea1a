// Writes the small ONNX models that the package's tests need.

const TYPES = { float32: 1, uint8: 2, int8: 3, int32: 6, int64: 7, bool: 9, float16: 10 };

function varint(value) {
  const bytes = [];
  for (let rest = BigInt.asUintN(64, BigInt(value)); bytes.length === 0 || rest > 0n; rest >>= 7n) {
    bytes.push(Number(rest & 127n) | (rest > 127n ? 128 : 0));
  }
  return Buffer.from(bytes);
}

/** A protobuf message, from values by field number. An array repeats its field. */
function message(fields) {
  const encode = (number, value) => {
    if (typeof value === 'number') return [varint(number * 8), varint(value)];
    const bytes = Buffer.from(value);
    return [varint(number * 8 + 2), varint(bytes.length), bytes];
  };
  const parts = Object.entries(fields).flatMap(([number, values]) =>
    [values ?? []].flat().flatMap((value) => encode(Number(number), value)),
  );
  return Buffer.concat(parts);
}

const entries = (object) => Object.entries(object).map(([key, value]) => message({ 1: key, 2: value }));

function valueInfo([name, [type, dims]]) {
  const shape = message({ 1: dims.map((size) => message(typeof size === 'number' ? { 1: size } : { 2: size })) });
  return message({ 1: name, 2: message({ 1: message({ 1: TYPES[type], 2: shape }) }) });
}

function initializer([name, { dims, data, location, type = 'float32' }]) {
  const values = type === 'int8' ? new Int8Array(data) : new Float32Array(data);
  const contents = location ? { 13: entries({ location }), 14: 1 } : { 9: Buffer.from(values.buffer) };
  return message({ 1: dims, 2: TYPES[type], 8: name, ...contents });
}

function node({ op, inputs, output, name = output, integers = {} }) {
  const attributes = Object.entries(integers).map(([key, value]) => message({ 1: key, 3: value, 20: 2 }));
  return message({ 1: inputs, 2: output, 3: name, 4: op, 5: attributes });
}

/** Ports are `name: [type, dims]`, and weights `name: { dims, data, type? }` or `name: { dims, location }`. */
export function writeOnnx({ inputs, outputs, nodes, weights = {}, metadata = {} }) {
  const graph = message({
    1: nodes.map(node),
    2: 'test',
    5: Object.entries(weights).map(initializer),
    11: Object.entries(inputs).map(valueInfo),
    12: Object.entries(outputs).map(valueInfo),
  });
  return new Uint8Array(message({ 1: 8, 7: graph, 8: message({ 2: 17 }), 14: entries(metadata) }));
}

/** y = relu(x W + b), for x [batch, 2]. With `location`, W is external and `AFFINE_WEIGHTS` is its file. */
export function affineModel({ location = undefined, name = 'product', metadata = {} } = {}) {
  return writeOnnx({
    inputs: { x: ['float32', ['batch', 2]] },
    outputs: { y: ['float32', ['batch', 3]] },
    weights: { w: { dims: [2, 3], data: WEIGHTS, location }, b: { dims: [3], data: [0.5, -100, 0] } },
    nodes: [
      { op: 'MatMul', inputs: ['x', 'w'], output: 'xw', name },
      { op: 'Add', inputs: ['xw', 'b'], output: 'sum' },
      { op: 'Relu', inputs: ['sum'], output: 'y' },
    ],
    metadata,
  });
}

const WEIGHTS = [1, 2, 3, 4, 5, 6];
export const AFFINE_WEIGHTS = new Uint8Array(new Float32Array(WEIGHTS).buffer);
export const affineFeeds = (a = 1, b = 2) => ({ x: { type: 'float32', dims: [1, 2], data: Float32Array.of(a, b) } });
export const AFFINE_RESULT = [9.5, 0, 15];
