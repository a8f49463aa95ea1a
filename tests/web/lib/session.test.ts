import { load } from 'netfold';
import { createSession } from 'netfold/runtime';
import { Tensor } from 'onnxruntime-web';
import { expectFailure } from '../support/helpers.js';
import { AFFINE_RESULT, affineFeeds, affineModel, writeOnnx } from '../support/onnx-writer.js';

let bytes, session;
beforeAll(async () => {
  bytes = await (await (await load(affineModel())).optimize()).save();
  session = await createSession(bytes);
});

test('lists its ports, and takes the tensors of onnxruntime-web', async () => {
  expect(session.inputs).toEqual([{ name: 'x', type: 'float32', dims: ['batch', 2] }]);
  const { y } = await session.run({ x: new Tensor('float32', [1, 2], [1, 2]) });
  expect(y).toEqual({ type: 'float32', dims: [1, 3], data: Float32Array.from(AFFINE_RESULT) });
});

test('runs may overlap and reuse a feed, and each output belongs to the caller', async () => {
  const feeds = affineFeeds(0, 0);
  const runs = [1, 2, 3].map((value) => (feeds.x.data.fill(value), session.run(feeds)));
  const outputs = await Promise.all(runs);
  await session.run({ x: { type: 'float32', dims: [2e6, 2], data: new Float32Array(4e6) } });
  expect(outputs.map(({ y }) => [y.data[0], y.data.buffer.byteLength])).toEqual([
    [5.5, 12],
    [10.5, 12],
    [15.5, 12],
  ]);
});

test.each([
  ['float16', Uint16Array.of(0x3c00, 0xc000)],
  ['int8', Int8Array.of(-128, 127)],
  ['uint8', Uint8Array.of(0, 255)],
  ['int32', Int32Array.of(-(2 ** 31), 7)],
  ['int64', BigInt64Array.of(-(2n ** 62n), 7n)],
  ['bool', Uint8Array.of(1, 0)],
  ['float32', new Float32Array()],
])('%s goes in and comes out', async (type, data) => {
  const ports = { inputs: { ['__proto__']: [type, ['n']] }, outputs: { constructor: [type, ['n']] } };
  const model = await load(
    writeOnnx({ ...ports, nodes: [{ op: 'Identity', inputs: ['__proto__'], output: 'constructor' }] }),
  );
  const tensor = { type, dims: [data.length], data };
  expect((await (await model.createSession()).run({ ['__proto__']: tensor })).constructor).toEqual(tensor);
});

const { x } = affineFeeds();
test.each([
  [undefined, /object of tensors/],
  [x, /object of tensors/],
  [{}, /"x" is missing/],
  [{ x, z: x }, /no input "z"/],
  [{ x: x.data }, /must be a tensor/],
  [{ x: { ...x, type: 'int32' } }, /type float32/],
  [{ x: { ...x, data: [1, 2] } }, /Float32Array, not Array/],
  [{ x: { ...x, data: new Float64Array(2) } }, /not Float64Array/],
  [{ x: { ...x, dims: [2] } }, /\[batch,2\], not \[2\]/],
  [{ x: { ...x, dims: [-1, 2] } }, /none negative/],
  [{ x: { ...x, dims: [2, 2] } }, /2 elements.*needs 4/],
])('wrong feeds are refused, and the session goes on (%#)', async (feeds, message) => {
  await expectFailure(session.run(feeds), 'invalid-input', message);
  expect([...(await session.run(affineFeeds())).y.data]).toEqual(AFFINE_RESULT);
});

test('the profile names each step by its sources', async () => {
  const { runs, steps } = await session.profile(affineFeeds(), { runs: 3 });
  expect({ runs, steps }).toMatchObject({ runs: 3, steps: [{ sources: ['product', 'sum', 'y'], multiplyAdds: 6 }] });
});

test("with prefer: 'memory', weights stay near their size in the file", async () => {
  const data = Array.from({ length: 64 * 64 * 9 }, (_, i) => Math.sin(i * i));
  const model = await load(
    writeOnnx({
      inputs: { x: ['float32', [1, 64, 30, 30]] },
      outputs: { y: ['float32', [1, 64, 28, 28]] },
      weights: { w: { dims: [64, 64, 3, 3], data } },
      nodes: [{ op: 'Conv', inputs: ['x', 'w'], output: 'y' }],
    }),
  );
  const file = await (await model.optimize()).save();
  const [fast, small] = [await createSession(file), await createSession(file, { prefer: 'memory' })];
  expect(fast.memory().weights).toBeGreaterThan(1.5 * file.length);
  expect(small.memory().weights).toBeLessThan(1.1 * file.length);

  const ones = { type: 'float32', dims: [1, 64, 30, 30], data: new Float32Array(64 * 900).fill(1) };
  const sumOfFirstFilter = data.slice(0, 64 * 9).reduce((sum, weight) => sum + weight);
  expect((await small.run({ x: ones })).y.data[0]).toBeCloseTo(sumOfFirstFilter, 3);
  await expectFailure(createSession(file, { prefer: 'size' }), 'invalid-argument', /prefer/);
});

test('says what to do with an ONNX file, a wrong option, and after dispose', async () => {
  await expectFailure(createSession(affineModel()), 'unknown-format', /netfold optimize/);
  await expectFailure(createSession(bytes, { threads: 0 }), 'invalid-argument', /threads/);
  await expectFailure(createSession(bytes, { method: 'other' }), 'invalid-argument', /other/);
  const spent = await createSession(bytes);
  const pending = spent.run(affineFeeds());
  spent[Symbol.dispose]();
  expect([...(await pending).y.data]).toEqual(AFFINE_RESULT);
  await expectFailure(spent.run(affineFeeds()), 'disposed');
});
