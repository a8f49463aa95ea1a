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
const calibrations = readdirSync(folder, { recursive: true }).filter((name) => name.endsWith('.ranges'));

test.each(calibrations)('%s still quantizes its model, and no other', async (name) => {
  const ranges = readFileSync(join(folder, name));
  const loaded = await load(join(root, 'tests/web/field/cases', `${basename(name, '.ranges')}.onnx`));
  for (const model of [loaded, await loaded.optimize()]) {
    const { layers } = (await model.quantize({ ranges })).quantization;
    expect(layers.filter(({ activation }) => activation)).not.toEqual([]);
  }
  await expectFailure((await load(samplePath)).quantize({ ranges }), 'invalid-argument', /another model/);
});
