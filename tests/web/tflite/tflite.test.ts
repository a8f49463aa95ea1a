import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { createSession, load } from 'netfold';
import { differences, withinDecibels } from '../onnx/agreement.js';
import { decodeTensors, mapValues, runExports, writeSuite } from '../onnx/suite.js';
import { describeWith, runPython, sharedPath } from '../support/environment.js';
import { expectFailure, scratchFolders } from '../support/helpers.js';

const references = (...args) => JSON.parse(runPython('-B', 'tests/web/tflite/references.py', ...args));
const bytesOf = (text) => new Uint8Array(Buffer.from(text, 'base64'));

function decibels(expected, actual, zeroPoint = 0) {
  let signal = 0;
  let noise = 0;
  for (let i = 0; i < expected.length; i++) {
    signal += (Number(expected[i]) - zeroPoint) ** 2;
    noise += (Number(expected[i]) - Number(actual[i])) ** 2;
  }
  return noise === 0 ? Infinity : 10 * Math.log10(signal / noise);
}

/** All runs share one session. */
async function expectAgreement(model, reference) {
  const session = await createSession(await model.save());
  const results = [];
  for (const { inputs } of reference.runs) {
    results.push(await session.run(decodeTensors(inputs)));
  }
  expect(session.outputs.map(({ name }) => name)).toEqual(Object.keys(reference.runs[0].outputs));
  const shortfalls = session.outputs.flatMap(({ name, quantization }) => {
    const scores = results.map(({ [name]: actual }, run) => {
      const { type, dims, data } = decodeTensors(reference.runs[run].outputs)[name];
      expect([name, actual.type, actual.dims]).toEqual([name, type, dims]);
      return decibels(data, actual.data, quantization?.zeroPoints[0]);
    });
    return scores.filter((score) => !(score >= reference.decibels)).map((score) => `${name}: ${score} dB`);
  });
  session.dispose();
  expect(shortfalls).toEqual([]);
}

describeWith(['shared', 'python'], 'trained TFLite models, beside LiteRT', () => {
  const names = readdirSync(sharedPath('models')).filter((name) => name.endsWith('.tflite'));
  const paths = [
    ...names.map((name) => sharedPath('models', name)),
    sharedPath('cases/models/keras_lstm_mnist_ptq.tflite'),
  ];
  const cases = references(sharedPath('photos'), ...paths).map((each, i) => ({ ...each, path: paths[i] }));

  test.each(cases)('$name', async (reference) => {
    const model = await load(reference.path);
    const optimized = await model.optimize();
    await expectAgreement(optimized, reference);
    model.dispose();
    optimized.dispose();
  });

  test('a file that is cut short is called so', async () => {
    const bytes = readFileSync(sharedPath('models', 'kws_int8.tflite'));
    await expectFailure(load(bytes.subarray(0, bytes.length / 2)), 'invalid-model', /cut short/);
  });
});

describeWith(['python'], 'hand-built TFLite models', () => {
  const { cases, specimens } = references();
  const specimen = (name) => load(bytesOf(specimens[name]));

  test.each(cases)('$name agree with LiteRT, before and after optimizing', async (reference) => {
    const model = await load(bytesOf(reference.model));
    await expectAgreement(model, reference);
    await expectAgreement(await model.optimize(), reference);
  });

  const newFolder = scratchFolders();
  test('their exports pass the checker and agree in onnxruntime', async () => {
    const folder = newFolder();
    const decoded = cases.map((each) => ({ ...each, runs: each.runs.map((run) => mapValues(run, decodeTensors)) }));
    for (const { name, model } of decoded) {
      writeFileSync(join(folder, `${name}.onnx`), await (await load(bytesOf(model))).save({ format: 'onnx' }));
    }
    const exported = runExports(writeSuite(folder, decoded), folder);
    const faults = decoded.flatMap((each) => {
      const { error, runs } = exported.get(each.name);
      const found = error ? [error] : differences(each, [runs[0].outputs], withinDecibels(each.decibels));
      return found.map((fault) => `${each.name}: ${fault}`);
    });
    expect(faults).toEqual([]);
  });

  test('signatures are methods, and serving_default is the default', async () => {
    const bytes = await (await specimen('signatures')).save();
    const pair = (...numbers) => ({ type: 'float32', dims: [2], data: Float32Array.from(numbers) });
    const session = await createSession(bytes);
    expect(session.inputs).toMatchObject([
      { name: 'left', dims: ['left_dim0'] },
      { name: 'right', dims: [2] },
    ]);
    expect([...(await session.run({ left: pair(5, 1), right: pair(2, 3) })).difference.data]).toEqual([3, -2]);
    const other = await createSession(bytes, { method: 'negate' });
    expect([...(await other.run({ value: pair(5, -1) })).negated.data]).toEqual([-5, 1]);
  });

  test('a graph that only works at its default sizes gets those', async () => {
    expect((await specimen('fixed_upsampling')).summary().inputs[0].dims).toEqual([1, 1, 1, 2]);
  });

  test.each([
    [
      'missing_operators',
      'unsupported-operator',
      /"Bad\\\w+Name" \(custom\), "FlexErf" \(custom\), SVDF, UNIQUE; Flex/,
    ],
    ['fused_tanh', 'unsupported-feature', /ADD.*activation "TANH"/],
    ['sixteen_bits', 'unsupported-feature', /INT16/],
    ['endless_recursion', 'limit-exceeded', /nest deeper/],
    ['unwritten_tensor', 'invalid-model', /"t0" is read before anything writes it/],
  ])('%s is refused', (name, code, message) => expectFailure(specimen(name), code, message));

  test('a flipped byte gives a model or a clear error', async () => {
    const bytes = bytesOf(cases.find(({ name }) => name === 'loop with a growing value').model);
    const codes = new Set();
    for (let at = 0; at < bytes.length; at += 3) {
      const flipped = bytes.map((byte, i) => (i === at ? byte ^ (1 << (at % 8)) : byte));
      await load(flipped).then(
        (model) => model.dispose(),
        (error) => codes.add(error.code),
      );
    }
    expect(codes).toContain('invalid-model');
    expect(codes).not.toContain('internal');
  });
});
