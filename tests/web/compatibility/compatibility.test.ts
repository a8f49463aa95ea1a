// Files that a release saved must open in every later one: add to these folders, and never change what is in them.
// Beside each NAME.nfm, NAME.json has inputs, and the outputs that onnxruntime or LiteRT gave for the model's source.
import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { load } from 'netfold';
import { differences, withinDecibels } from '../onnx/agreement.js';
import { decodeTensors, mapValues, runSaved } from '../onnx/suite.js';
import { root } from '../support/environment.js';
import { expectFailure, samplePath } from '../support/helpers.js';

const folder = join(root, 'tests/web/compatibility');
const files = readdirSync(folder, { recursive: true }).filter((name) => name.endsWith('.nfm'));

test.each(files)('%s gives its outputs, as it is and once loaded and saved again', async (name) => {
  const stored = JSON.parse(readFileSync(join(folder, name.replace(/nfm$/, 'json')), 'utf8'));
  const expected = { runs: stored.runs.map((run) => mapValues(run, decodeTensors)) };
  const bytes = readFileSync(join(folder, name));
  for (const model of [{ save: () => bytes }, await load(bytes)]) {
    expect(differences(expected, await runSaved(model, expected), withinDecibels(stored.decibels))).toEqual([]);
  }
});

// NAME.ranges is a calibration of the field case of that name, on its one input. Today's passes fold those otherwise.
const calibrations = ['version-1/int8-log-mel.ranges', 'version-1/int8-standardized-columns.ranges'];

test.each(calibrations)('%s still quantizes its model, and no other', async (name) => {
  const ranges = readFileSync(join(folder, name));
  const loaded = await load(join(root, 'tests/web/field/cases', `${basename(name, '.ranges')}.onnx`));
  for (const model of [loaded, await loaded.optimize()]) {
    const { layers } = (await model.quantize({ ranges })).quantization;
    expect(layers.filter(({ activation }) => activation)).not.toEqual([]);
  }
  await expectFailure((await load(samplePath)).quantize({ ranges }), 'invalid-argument', /another model/);
});

// These two lie beside their models. They were calibrated with today's writer, which is the release's, on the graphs
// that the release left: with a cache's Concats, and with attention spelled out around a mask of unknown length.
describe.each([
  ['cached-attention', 'CachedAttention', 'recognize-cache', 'cut-mask'],
  ['cut-mask', 'Attention', 'recognize-attention', 'cached-attention'],
])('the calibration of %s', (name, operator, newPass, otherName) => {
  const ranges = readFileSync(join(folder, 'version-1', `${name}.ranges`));
  const open = (model) => load(join(folder, 'version-1', `${model}.onnx`));
  const layersOf = ({ quantization }) =>
    quantization.layers
      .filter(({ sources }) => !/^(qs|ks|masked|present_.*)$/.test(sources[0]))
      .map(({ name, precision, activation }) => [name, precision, activation.histogram]);

  test('gives each layer the range that it had, in a model whose attention is recognized', async () => {
    const loaded = await open(name);
    const expected = layersOf(await (await loaded.optimize({ skip: [newPass] })).quantize({ ranges }));
    expect(expected.filter(([, precision]) => precision === 'int8').length).toBeGreaterThanOrEqual(6);
    const optimized = await loaded.optimize();
    for (const model of [loaded, optimized, await load(await optimized.save())]) {
      const quantized = await model.quantize({ ranges });
      expect(quantized.totals().operators[operator]).toBe(1);
      expect(layersOf(quantized)).toEqual(expected);
    }
  });

  test('does not fit a model of the same layers with other weights', async () => {
    await expectFailure((await open(otherName)).quantize({ ranges }), 'invalid-argument', /another model/);
  });
});
