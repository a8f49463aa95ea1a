// What programs rely on in onnxruntime-web's interface.
import { join } from 'node:path';
import { jest } from '@jest/globals';
import { isNfm, load } from 'netfold';
import ort, { env, InferenceSession, Tensor } from 'netfold/ort';
import { serveStatic } from '../../../tools/lib/static-server.js';
import { expectFailure, runScript, scratchFolders } from '../support/helpers.js';
import { AFFINE_RESULT, AFFINE_WEIGHTS, affineModel, writeOnnx } from '../support/onnx-writer.js';

const nfm = await (await load(affineModel())).save();
const split = affineModel({ location: 'weights.bin' });
const folder = scratchFolders()({
  'model.onnx': affineModel(),
  'swapped.onnx': nfm,
  'split.onnx': split,
  'damaged/model.onnx': affineModel(),
  'damaged/config.json': '{',
  'weights.bin': AFFINE_WEIGHTS,
});
const twoOutputs = writeOnnx({
  inputs: { x: ['float32', ['rows', 'columns']] },
  outputs: { negated: ['float32', ['rows', 'columns']], positive: ['float32', ['rows', 'columns']] },
  nodes: [
    { op: 'Neg', inputs: ['x'], output: 'negated' },
    { op: 'Relu', inputs: ['x'], output: 'positive' },
  ],
});
const x = new Tensor('float32', [1, 2], [1, 2]);
const answerOf = async (...args) => [...(await (await InferenceSession.create(...args)).run({ x })).y.data];

let server;
beforeAll(async () => {
  env.wasm.numThreads = 1;
  server = await serveStatic(new Map([['models', folder]]));
});
afterAll(() => server.close());
afterEach(() => jest.restoreAllMocks());

test.each([
  ['a path', () => [join(folder, 'model.onnx')]],
  ['a URL', () => [`${server.url}models/model.onnx`]],
  ['bytes', () => [affineModel()]],
  ['a part of a buffer', () => [Uint8Array.from([9, ...affineModel(), 9]).buffer, 1, affineModel().length]],
  ['a .nfm at a path', () => [join(folder, 'swapped.onnx')]],
  ['a .nfm at a URL', () => [`${server.url}models/swapped.onnx`]],
  ['the bytes of a .nfm', () => [nfm]],
  ['a path with external data beside it', () => [join(folder, 'split.onnx')]],
  ['a URL with external data beside it', () => [`${server.url}models/split.onnx`]],
  ['external bytes', () => [split, { externalData: [{ path: './weights.bin', data: AFFINE_WEIGHTS }] }]],
  ['an external Blob', () => [split, { externalData: [{ path: 'weights.bin', data: new Blob([AFFINE_WEIGHTS]) }] }]],
  ['the URL of external data', () => [split, { externalData: [`${server.url}models/weights.bin`] }]],
])('a session is made from %s', async (_, args) => {
  expect(await answerOf(...args())).toEqual(AFFINE_RESULT);
});

test('what cannot be opened is named', async () => {
  await expectFailure(InferenceSession.create(`${server.url}models/none.onnx`), 'io', /none\.onnx.*404/);
  await expectFailure(InferenceSession.create(join(folder, 'none.onnx')), 'io', /no such file/);
  await expectFailure(InferenceSession.create(new Uint8Array()), 'unknown-format', /empty/);
  await expectFailure(InferenceSession.create(split), 'missing-data', /weights\.bin/);
});

test("outputs are tensors of the entry's class, and only those that are fetched", async () => {
  const session = await InferenceSession.create(twoOutputs);
  expect([session.inputNames, session.outputNames]).toEqual([['x'], ['negated', 'positive']]);
  expect(session.inputMetadata).toEqual([{ name: 'x', isTensor: true, type: 'float32', shape: ['rows', 'columns'] }]);
  const outputs = await session.run({ x }, ['negated']);
  expect(Object.keys(outputs)).toEqual(['negated']);
  expect(outputs.negated).toBeInstanceOf(ort.Tensor);
  expect([...(await outputs.negated.getData())]).toEqual([-1, -2]);

  const positive = new Tensor('float32', [0, 0], [1, 2]);
  expect((await session.run({ x }, { positive })).positive).toBe(positive);
  expect([...positive.data]).toEqual([1, 2]);
  const tooShort = new Tensor('float32', [0], [1, 1]);
  await expectFailure(session.run({ x }, { positive: tooShort }), 'invalid-input', /must be float32 \[1,2\]/);
  await expectFailure(session.run({ x }, { terminate: true }), 'cancelled');
  await session.release();
  await expectFailure(session.run({ x }), 'disposed');
});

test.each([
  ['one size of ONNX', () => twoOutputs, { rows: 1, unknown: 7 }, [1, 'columns']],
  ['all sizes of ONNX', () => twoOutputs, { rows: 1, columns: 2 }, [1, 2]],
  ['the size of a .nfm', () => nfm, { batch: 1 }, [1, 2]],
])('freeDimensionOverrides fixes %s', async (_, model, freeDimensionOverrides, shape) => {
  const session = await InferenceSession.create(model(), { freeDimensionOverrides });
  expect(session.inputMetadata[0].shape).toEqual(shape);
  expect(Object.values(await session.run({ x }))[0].dims[0]).toBe(1);
  const taller = new Tensor('float32', [1, 2, 3, 4], [2, 2]);
  await expectFailure(session.run({ x: taller }), 'invalid-input', /must have the shape \[1,/);
});

test('a scalar may be fed as a vector of one element', async () => {
  const ports = { inputs: { s: ['float32', []] }, outputs: { y: ['float32', []] } };
  const session = await InferenceSession.create(
    writeOnnx({ ...ports, nodes: [{ op: 'Neg', inputs: ['s'], output: 'y' }] }),
  );
  expect([...(await session.run({ s: new Tensor('float32', [3]) })).y.data]).toEqual([-3]);
  await expectFailure(session.run({ s: new Tensor('float32', [3, 4]) }), 'invalid-input', /shape/);
});

test('options that cannot change an answer are accepted, and those that need a GPU are refused', async () => {
  const warn = jest.spyOn(console, 'warn').mockImplementation(() => {});
  const idle = { graphOptimizationLevel: 'disabled', enableCpuMemArena: false, executionMode: 'parallel', extra: {} };
  expect(await answerOf(nfm, { ...idle, executionProviders: [{ name: 'cpu' }] })).toEqual(AFFINE_RESULT);
  expect(warn).not.toHaveBeenCalled();
  expect(await answerOf(nfm, { executionProviders: ['webgpu', 'wasm'] })).toEqual(AFFINE_RESULT);
  expect(warn).toHaveBeenCalledWith(expect.stringMatching(/webgpu/));

  await expect(answerOf(nfm, { executionProviders: ['webgpu'] })).rejects.toThrow(/CPU alone.*must include 'wasm'/);
  await expectFailure(answerOf(nfm, { preferredOutputLocation: { y: 'gpu-buffer' } }), 'invalid-argument', /CPU/);
  await expectFailure(answerOf(nfm, { freeDimensionOverrides: { batch: -1 } }), 'invalid-argument', /"batch"/);
});

test('it runs beside onnxruntime-web, and takes its place for `require` once it is registered', () => {
  const script = `
    import { createRequire } from 'node:module';
    import * as theirs from 'onnxruntime-web';
    import 'netfold/ort/register';
    theirs.env.wasm.numThreads = 1;
    const open = (ort) => ort.InferenceSession.create(${JSON.stringify(join(folder, 'swapped.onnx'))}).then(() => true, () => false);
    const required = ['onnxruntime-node', 'onnxruntime-web/wasm'].map(createRequire(import.meta.url));
    console.log(JSON.stringify(await Promise.all([theirs, ...required].map(open))));`;
  expect(runScript(script)).toEqual([false, true, true]);
});

test('a .nfm is told by its content, and a response is left unread', async () => {
  const response = new Response(nfm);
  const sources = [join(folder, 'swapped.onnx'), `${server.url}models/swapped.onnx`, nfm, new Blob([nfm]), response];
  for (const source of sources) expect(await isNfm(source)).toBe(true);
  expect(new Uint8Array(await response.arrayBuffer())).toEqual(nfm);
  for (const other of [join(folder, 'model.onnx'), folder, join(folder, 'absent'), new Uint8Array(3)]) {
    expect(await isNfm(other)).toBe(false);
  }
});

test('the files beside a model are not read', async () => {
  const warn = jest.spyOn(console, 'warn').mockImplementation(() => {});
  const path = join(folder, 'damaged/model.onnx');
  expect((await load(path)).warnings).toEqual([expect.stringMatching(/config.json/)]);
  expect(await answerOf(path)).toEqual(AFFINE_RESULT);
  expect(warn).not.toHaveBeenCalled();
});
