// Models with state, beside onnxruntime and LiteRT over streams of 30 seconds.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { compare, createSession, load, openSamples } from 'netfold';
import { createPredictor } from 'netfold/predict';
import { describeWith, runPython, sharedPath } from '../support/environment.js';
import { collect, expectFailure, largestDifference, scratchFolders } from '../support/helpers.js';

const LOGIT = 'model/dense/MatMul;model/dense/BiasAdd';
const newFolder = scratchFolders();

function references(...args) {
  const folder = newFolder();
  runPython('-B', 'tests/web/stream/references.py', folder, ...args);
  const path = (name) => join(folder, name);
  const read = (name, Elements = Float32Array) => {
    const bytes = readFileSync(path(`${name}.npy`));
    return new Elements(new Uint8Array(bytes.subarray(10 + bytes.readUInt16LE(8))).buffer);
  };
  return { path, read };
}

const joined = ({ frames }, name) => frames.flatMap(({ outputs }) => [...outputs[name].data]);
const rowsOf = (data, size) =>
  Array.from({ length: data.length / size }, (_, i) => data.slice(i * size, (i + 1) * size));

function decibels(expected, actual) {
  expect(actual.length).toBe(expected.length);
  const signal = expected.reduce((sum, value) => sum + value ** 2, 0);
  return 10 * Math.log10(signal / expected.reduce((sum, value, i) => sum + (value - actual[i]) ** 2, 0));
}

async function predict(model, input, options) {
  const predictor = await createPredictor(await model.save(), options);
  return predictor.predict(input).finally(() => predictor.dispose());
}

describeWith(['shared', 'python'], 'trained streaming models', () => {
  const { path, read } = references(sharedPath(), LOGIT);
  const sound = { sampleRate: 16_000, samples: read('sound') };
  const open = async (name, options) => (await load(sharedPath(name))).optimize(options);

  describe("Silero's voice detector", () => {
    const expected = read('silero_vad');
    let model;
    beforeAll(async () => (model = await open('models/silero_vad.onnx')));

    test('hears what its own wrapper hears in onnxruntime', async () => {
      expect(model.task).toEqual({
        kind: 'stream',
        state: [{ input: 'state', output: 'stateN' }],
        probability: 'output',
      });
      const answer = await predict(model, sound);
      expect(answer.frames.slice(0, 3).map(({ time }) => time)).toEqual([0, 0.032, 0.064]);
      expect(Object.keys(answer.frames[0].outputs)).toEqual(['output']);
      expect(largestDifference(expected, joined(answer, 'output'))).toBeLessThan(1e-3);
      expect(expected.filter((probability) => probability > 0.5).length / expected.length).toBeGreaterThan(0.5);
    });

    test.each([16_000, 44_100])('hears pieces of a sound at %d Hz as the whole, and then starts anew', async (rate) => {
      const predictor = await createPredictor(await model.save());
      const samples = sound.samples.subarray(0, 20_000);
      const whole = await predictor.predict({ sampleRate: rate, samples });
      // The calls overlap, as those of a busy page do.
      const pieces = rowsOf(samples, 400).map((piece, i) =>
        predictor.predict({ sampleRate: rate, samples: piece, continues: i < 49 }),
      );
      expect((await Promise.all(pieces)).flatMap(({ frames }) => frames)).toEqual(whole.frames);
      expect(await predictor.predict({ sampleRate: rate, samples })).toEqual(whole);
      predictor.dispose();
    });

    test('is calibrated on true states, and judged with its own carried', async () => {
      const start = { ...sound, samples: sound.samples.subarray(0, 200 * 512) };
      const heard = [];
      const score = ({ expected: { output }, name }) => ((heard[name.split('#')[1]] = output.data[0]), 1);
      const calibration = [{ name: 'talk', media: start }];
      const small = await model.quantize({ calibration, budget: { metric: { score, atLeast: 0 } } });
      expect(Object.keys(heard).length).toBeGreaterThan(10);
      heard.forEach((probability, frame) => expect(probability).toBeCloseTo(expected[frame], 3));

      const decisions = joined(await predict(small, start), 'output').map((probability) => probability >= 0.5);
      const same = decisions.filter((decision, i) => decision === expected[i] >= 0.5).length / decisions.length;
      expect((await compare(model, small, start)).verdict).toMatchObject({
        measure: 'frame-decisions',
        value: expect.closeTo(same, 6),
      });
    });
  });

  test("DTLN's first stage takes a row of an array for each frame", async () => {
    const model = await open('cases/models/dtln_1.onnx');
    const answer = await predict(model, path('spectra.npy'));
    expect(answer.frames[125].time).toBe(1);
    expect(decibels(read('dtln_1'), joined(answer, 'activation_2'))).toBeGreaterThan(80);
    await expectFailure(predict(model, sound), 'invalid-input', /features/);
  });

  test("DTLN's second stage takes blocks that overlap", async () => {
    const answer = await predict(await open('cases/models/dtln_2.onnx'), sound);
    expect(decibels(read('dtln_2'), joined(answer, 'conv1d_3'))).toBeGreaterThan(80);
  });

  test('the wake-word model keeps its variables inside', async () => {
    // Its probability stays near zero without the word, so the logit is compared too.
    const model = await open('cases/models/microwakeword_okay_nabu.tflite', { keep: [LOGIT], verify: true });
    const [probability] = model.outputs.map(({ name }) => name);
    expect([model.inputs.length, model.outputs.length, model.task.probability]).toEqual([1, 2, probability]);
    const answer = await predict(model, path('features.npy'));
    expect(largestDifference(read('wake_word'), joined(answer, probability))).toBeLessThanOrEqual(1 / 256);
    expect(decibels(read('wake_word_logit'), joined(answer, LOGIT))).toBeGreaterThan(30);
  });
});

describeWith(['python'], "TFLite's variables", () => {
  const { path, read } = references();
  const expected = read('recurrence');
  let model, frames, output;
  beforeAll(async () => {
    model = await load(path('recurrence.tflite'));
    output = model.outputs[0].name;
    frames = rowsOf(read('frames'), 32).map((data) => ({
      [model.inputs[0].name]: { type: 'float32', dims: [1, 32], data },
    }));
  });

  test('are no ports, start from their initial values, and survive every step', async () => {
    const tuned = await (await model.optimize({ verify: true })).tune();
    for (const each of [model, await load(await tuned.save())]) {
      const session = await each.createSession();
      for (const { inputs, outputs } of [each, session, each.summary()]) {
        expect([inputs.length, outputs.length]).toEqual([1, 1]);
      }
      const actual = [];
      for (const feeds of frames) actual.push(...(await session.run(feeds))[output].data);
      expect(decibels(expected, actual)).toBeGreaterThan(80);
      session.reset();
      expect([...(await session.run(frames[0]))[output].data]).toEqual(actual.slice(0, 32));
      session.dispose();
    }
  });

  test('are carried through calibrating and comparing', async () => {
    const small = await model.quantize({ calibration: frames, fallback: false, inputs: 'int8', outputs: 'int8' });
    const kept = decibels(expected, joined(await predict(small, path('frames.npy')), output));
    expect(kept).toBeGreaterThan(28);
    const comparison = await compare(model, small, frames);
    expect(comparison.outputs.map(({ name }) => name)).toEqual([output]);
    expect(comparison.verdict.value).toBeCloseTo(kept, -0.3);
    expect((await collect(await openSamples(model, frames, { limit: 3 }))).map(({ time }) => time)).toEqual([0, 1, 2]);
  });

  test('become ports of an ONNX file', async () => {
    const exported = await load(await model.save({ format: 'onnx' }));
    expect(exported.outputs.map(({ name }) => name)).toEqual([output, 'h_next']);
    // An initial value other than zeros is the input's default.
    const session = await createSession(await (await exported.optimize({ keep: ['h'] })).save(), { stateful: true });
    const actual = [];
    for (const feeds of frames) actual.push(...(await session.run(feeds))[output].data);
    expect(decibels(expected, actual)).toBeGreaterThan(80);
  });

  test('cannot be assigned in a branch', () =>
    expectFailure(load(path('assigned_in_a_branch.tflite')), 'unsupported-feature', /assigning a variable inside/));
});
