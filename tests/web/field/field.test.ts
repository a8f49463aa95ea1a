// Small models of kinds that went wrong in the field. NAME.json holds the inputs for NAME.onnx or NAME.tflite, and the
// outputs that onnxruntime, with its optimizer off, or LiteRT gave. Its other keys are:
//   minDb, modes        Quantized on those inputs, in each mode, every output keeps this many decibels.
//   referenceDb, steps  The source is quantized itself, so this many decibels, or integer steps, are close enough.
//   maxBytes            The most that the .nfm may take.
//   refused             netfold cannot give the right answer, and must say so in words that match this.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'netfold';
import { differences, withinDecibels } from '../onnx/agreement.js';
import { mapValues, runExports, runSaved, withOptimized, writeSuite } from '../onnx/suite.js';
import { describeWith, root } from '../support/environment.js';
import { expectFailure, scratchFolders } from '../support/helpers.js';

const FOLDER = join(root, 'tests/web/field/cases');
const ARRAYS = { float32: Float32Array, int8: Int8Array, uint8: Uint8Array, int32: Int32Array, bool: Uint8Array };

const tensorOf = ({ type, dims, data }) => ({
  type,
  dims,
  data: type === 'int64' ? BigInt64Array.from(data, BigInt) : ARRAYS[type].from(data),
});

// JSON.parse would round integers past 2^53.
const readJson = (path) => JSON.parse(readFileSync(path, 'utf8').replace(/(?<=[[,] ?)-?\d{16,}(?=[\],])/g, '"$&"'));

const cases = readdirSync(FOLDER)
  .filter((file) => !file.endsWith('.json'))
  .map((file) => {
    const name = file.replace(/\.\w+$/, '');
    const { inputs, outputs, ...keys } = readJson(join(FOLDER, `${name}.json`));
    const runs = [{ inputs: mapValues(inputs, tensorOf), outputs: mapValues(outputs, tensorOf) }];
    return { name, model: join(FOLDER, file), runs, ...keys };
  });
const answered = cases.filter(({ refused }) => !refused);
const titled = (some) => some.map((each) => [each.name, each.about, each]);

const closeEnough =
  ({ referenceDb = 80, steps = 0 }) =>
  (expected, actual) => {
    if (expected.type.startsWith('float')) return withinDecibels(referenceDb)(expected, actual);
    const at = expected.data.findIndex((value, i) => Math.abs(Number(value - actual.data[i])) > steps);
    return at < 0 ? undefined : `has ${actual.data[at]} at ${at}, not ${expected.data[at]}`;
  };

test.each(titled(answered))('%s: %s', async (_, __, each) => {
  const loaded = await load(each.model);
  expect(differences(each, await runSaved(loaded, each), closeEnough(each))).toEqual([]);

  const optimized = await loaded.optimize({ verify: true });
  const remarks = optimized.report.passes.flatMap((pass) => pass.remarks);
  expect(remarks.filter(({ kind, rule }) => kind === 'warning' && rule !== 'import')).toEqual([]);
  const bytes = await optimized.save();
  expect(bytes.length).toBeLessThanOrEqual(each.maxBytes ?? Infinity);
  expect(differences(each, await runSaved(await load(bytes), each), closeEnough(each))).toEqual([]);

  for (const mode of each.minDb ? (each.modes ?? ['static']) : []) {
    for (const model of [loaded, optimized]) {
      const small = await model.quantize({ mode, calibration: [each.runs[0].inputs] });
      expect([mode, differences(each, await runSaved(small, each), withinDecibels(each.minDb))]).toEqual([mode, []]);
    }
  }
});

for (const each of cases.filter(({ refused }) => refused)) {
  test(`${each.name} is refused: ${each.about}`, () =>
    expectFailure(
      withOptimized(each.model, (model) => runSaved(model, each)),
      'unsupported-feature',
      new RegExp(each.refused),
    ));
}

describeWith(['python'], 'exported', () => {
  const makeFolder = scratchFolders();
  let results;
  beforeAll(async () => {
    const exports = makeFolder();
    for (const { name, model } of answered) {
      const bytes = await withOptimized(model, (optimized) => optimized.save({ format: 'onnx' }));
      writeFileSync(join(exports, `${name}.onnx`), bytes);
    }
    results = runExports(writeSuite(makeFolder(), answered), exports);
  });

  test.each(titled(answered))('%s passes the checker and matches in onnxruntime', (name, _, each) => {
    const { error, runs } = results.get(name);
    expect(error).toBeUndefined();
    // In ONNX, an output that is named like an input gets a suffix.
    const ownName = (key) => (key in each.runs[0].outputs ? key : key.replace(/_out$/, ''));
    const outputs = runs.map((run) =>
      Object.fromEntries(Object.entries(run.outputs).map(([key, y]) => [ownName(key), y])),
    );
    expect(differences(each, outputs, closeEnough(each))).toEqual([]);
  });
});
