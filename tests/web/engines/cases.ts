// What every engine must get right: small graphs and models, with the outputs of onnxruntime or LiteRT.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from '@jest/globals';
import { differences, withinDecibels } from '../onnx/agreement.js';
import { decodeTensors, mapValues, referenceSuite } from '../onnx/suite.js';
import { root, runPython, sharedPath } from '../support/environment.js';

const ONNX_MODELS = ['mnist_cntk', 'vww_mobilenet_qdq'];
const TFLITE_MODELS = ['cifar_resnet_float.tflite', 'cifar_resnet_int8.tflite', 'kws_int8.tflite'];
/** Starting threads is slow under emulation, so only these also run on two. */
const THREADED = ['cifar_resnet_float.tflite', 'cifar_resnet_int8.tflite'];
const PATIENCE = 900_000;

const base64 = ({ buffer, byteOffset, byteLength }) => Buffer.from(buffer, byteOffset, byteLength).toString('base64');
const decodeRun = (run) => mapValues(run, decodeTensors);

/** Each NAME.json in the folder, with the path of its model. */
function stored(folder, extension) {
  const files = readdirSync(join(root, 'tests/web', folder)).filter((file) => file.endsWith('.json'));
  return files.map((file) => ({
    ...JSON.parse(readFileSync(join(root, 'tests/web', folder, file), 'utf8')),
    name: file.replace(/json$/, extension),
    model: join(root, 'tests/web', folder, file.replace(/json$/, extension)),
  }));
}

function graphCases(folder, steps) {
  const floats = (tensors) =>
    mapValues(tensors, ({ dims, data }) => ({ type: 'float32', dims, data: Float32Array.from(data) }));
  return stored(folder, 'onnx').map(({ name, model, inputs, outputs, minDb }) => {
    const runs = [{ inputs: floats(inputs), outputs: floats(outputs) }];
    return { name, model, steps, runs, decibels: steps === 'quantize' ? minDb : 80 };
  });
}

function trainedModels() {
  const paths = TFLITE_MODELS.map((name) => sharedPath('models', name));
  const tflite = JSON.parse(runPython('-B', 'tests/web/tflite/references.py', sharedPath('photos'), ...paths));
  const { cases } = referenceSuite('models', sharedPath());
  return [
    ...tflite.map((each, i) => ({ ...each, model: paths[i], runs: each.runs.map(decodeRun) })),
    ...ONNX_MODELS.map((name) => cases.find((each) => each.name === name)),
  ].map((each) => ({ ...each, steps: 'optimize', runs: each.runs.slice(0, 2) }));
}

/** `run` hands its cases to run-cases.js in the engine, which must choose the builds with this kind of SIMD. */
export function testEngine(simd, run) {
  const serial = [
    ...graphCases('passes/cases', 'optimize'),
    ...graphCases('quantize/cases', 'quantize'),
    ...stored('compatibility/version-1', 'nfm').map((each) => ({
      ...each,
      steps: 'run',
      runs: each.runs.map(decodeRun),
    })),
    ...trainedModels(),
  ];
  const cases = [
    ...serial.map((each) => ({ ...each, threads: 1 })),
    ...serial.filter(({ name }) => THREADED.includes(name)).map((each) => ({ ...each, threads: 2 })),
  ];

  let results;
  beforeAll(async () => {
    const encoded = cases.map(({ model, steps, threads, runs }) => ({
      model: base64(readFileSync(model)),
      steps,
      threads,
      inputs: runs.map(({ inputs }) => mapValues(inputs, (tensor) => ({ ...tensor, data: base64(tensor.data) }))),
    }));
    results = await run(encoded);
  }, PATIENCE);

  test.each(cases)('$steps $name on $threads thread(s)', (each) => {
    const { error, build, outputs } = results[cases.indexOf(each)];
    expect({ error, build }).toEqual({ build: each.threads > 1 ? `${simd}-threads` : simd });
    expect(differences(each, outputs.map(decodeTensors), withinDecibels(each.decibels))).toEqual([]);
  });
}
