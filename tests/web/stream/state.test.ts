import { createSession, load, openSamples, scoreOf } from 'netfold';
import { createPredictor } from 'netfold/predict';
import { collect, expectFailure } from '../support/helpers.js';
import { writeOnnx } from '../support/onnx-writer.js';

const floats = (dims, ...values) => ({ type: 'float32', dims, data: Float32Array.from(values) });
const ports = (all) => Object.fromEntries(Object.entries(all).map(([name, dims]) => [name, ['float32', dims]]));
const names = (all) => all.map(({ name }) => name);

/** The sum of all that it was fed, and its square. */
function adder(input = 'h', output = 'hn') {
  return writeOnnx({
    inputs: ports({ x: ['batch', 1], [input]: ['batch', 1] }),
    outputs: ports({ [output]: ['batch', 1], y: ['batch', 1] }),
    nodes: [
      { op: 'Add', inputs: ['x', input], output },
      { op: 'Mul', inputs: [output, output], output: 'y' },
    ],
  });
}

async function sumsOf(session, ...numbers) {
  const sums = [];
  for (const x of numbers) sums.push(Math.sqrt((await session.run({ x: floats([1, 1], x) })).y.data[0]));
  return sums;
}

describe('a stateful session', () => {
  let model;
  beforeAll(async () => (model = await load(adder())));

  test('carries the state until it is reset, while the model keeps its ports', async () => {
    const session = await model.createSession({ stateful: true });
    expect([names(session.inputs), names(session.outputs)]).toEqual([['x'], ['y']]);
    expect(await sumsOf(session, 1, 2, 3)).toEqual([1, 3, 6]);
    session.reset();
    await session.run({ x: floats([2, 1], 1, 2) });
    expect([...(await session.run({ x: floats([2, 1], 3, 4) })).y.data]).toEqual([16, 36]);

    const byHand = await model.createSession();
    expect([names(model.inputs), names(byHand.outputs)]).toEqual([
      ['x', 'h'],
      ['hn', 'y'],
    ]);
    expect((await byHand.run({ x: floats([1, 1], 1), h: floats([1, 1], 4) })).hn.data[0]).toBe(5);
  });

  test('keeps its state through a failed run and a profile', async () => {
    const session = await model.createSession({ stateful: true });
    await session.run({ x: floats([2, 1], 1, 2) });
    await expectFailure(session.run({ x: floats([3, 1], 1, 2, 3) }), 'invalid-input');
    await expectFailure(session.run({ x: floats([1, 1], 1), h: floats([1, 1], 1) }), 'invalid-input', /no input "h"/);
    await session.profile({ x: floats([2, 1], 9, 9) }, { runs: 2 });
    expect([...(await session.run({ x: floats([2, 1], 1, 1) })).y.data]).toEqual([4, 9]);
  });

  test('has the pairs that a task states, and none if it states none', async () => {
    const unclear = await load(adder('a', 'b'));
    expect(unclear.state).toEqual([]);
    const task = { kind: 'stream', state: [{ input: 'a', output: 'b' }], frameSeconds: 0.5 };
    const stated = await unclear.describe({ task }).optimize();
    expect(await sumsOf(await createSession(await stated.save(), { stateful: true }), 1, 2)).toEqual([1, 3]);

    const predictor = await createPredictor(await unclear.save(), { task });
    const { frames } = await predictor.predict([{ x: floats([1, 1], 1) }, { x: floats([1, 1], 2) }]);
    expect(frames.map(({ time, outputs }) => [time, outputs.y.data[0]])).toEqual([
      [0, 1],
      [0.5, 9],
    ]);

    const none = model.describe({ task: { kind: 'stream', state: [] } });
    expect(names((await none.createSession({ stateful: true })).inputs)).toEqual(['x', 'h']);
    const wrong = { kind: 'stream', state: [{ input: 'g', output: 'b' }] };
    await expectFailure(() => unclear.describe({ task: wrong }), 'invalid-argument', /no input "g"/);
  });

  test('takes an int8 state in the encoding in which it gives it', async () => {
    const calibration = [0.5, -1, 2, 1].map((x) => ({ x: floats([1, 1], x) }));
    const stateOf = async (options) => {
      const { inputs, outputs } = await model.quantize({ calibration, ...options });
      return [inputs[1], outputs[0]].map(({ type, quantization }) => ({ type, quantization }));
    };
    const [taken, given] = await stateOf({ inputs: 'int8', outputs: 'int8' });
    expect([taken.type, taken]).toEqual(['int8', given]);
    expect(await stateOf({ inputs: 'int8' })).toEqual([{ type: 'float32' }, { type: 'float32' }]);
  });

  test('is not assumed of samples that pass the state by hand', async () => {
    const feeds = [1, 2, 3, 4].map((x) => ({ x: floats([1, 1], x), h: floats([1, 1], 7) }));
    const samples = await collect(await openSamples(model, feeds, { limit: 2 }));
    expect(samples.map(({ feeds: { x, h }, time }) => [x.data[0], h.data[0], time])).toEqual([
      [1, 7, undefined],
      [3, 7, undefined],
    ]);
  });
});

test('a window that is fixed at 576 samples starts with the 64 before it', async () => {
  const [window, one] = [
    [1, 576],
    [1, 1],
  ];
  const nodes = [
    ['x', 'y'],
    ['h', 'hn'],
    ['c', 'cn'],
  ].map(([input, output]) => ({ op: 'Abs', inputs: [input], output }));
  const model = await load(
    writeOnnx({ inputs: ports({ x: window, h: one, c: one }), outputs: ports({ y: window, hn: one, cn: one }), nodes }),
  );
  const sound = { sampleRate: 16_000, samples: Float32Array.from({ length: 600 }, (_, i) => i + 1) };
  // A state that is fixed by hand stays outside, and the frames are the same.
  for (const feeds of [undefined, { h: floats(one, 0), c: floats(one, 0) }]) {
    const { frames } = await (await createPredictor(await model.save(), { feeds })).predict(sound);
    expect(frames.map(({ time, outputs: { y } }) => [time, y.data[63], y.data[64], y.data[575]])).toEqual([
      [0, 0, 1, 512],
      [0.032, 512, 513, 0],
    ]);
  }
});

test("a stream's score counts decisions, or weighs decibels by how loud the frames are", () => {
  const answer = (...frames) => ({
    frames: frames.map((y, time) => ({ time, outputs: { y: floats([y.length], ...y) } })),
  });
  const decided = { kind: 'stream', probability: 'y' };
  expect(scoreOf(decided, answer([0.9], [0.6], [0.1], [0.2]), answer([0.6], [0.4], [0.3], [NaN]))).toEqual({
    measure: 'frame-decisions',
    value: 0.5,
    weight: 4,
  });
  expect(scoreOf({ kind: 'stream' }, answer([10, -10]), answer([11, -9]))).toEqual({
    measure: 'decibels',
    value: 20,
    weight: 10,
  });
});

const [A, B] = [
  [1, 1, 40],
  [2, 1, 64],
];
const CACHE = ['batch', 2, 'length', 8];
const [PICTURE, MASK] = [
  [1, 3, 64, 64],
  [1, 1, 64, 64],
];

test.each([
  [{ input: A, h: B, c: B }, { output: A, hn: B, cn: B }, 'h<hn c<cn'],
  [{ h0: B, c0: B, x: A }, { y: A, c_n: B, h_n: B }, 'h0<h_n c0<c_n'],
  [
    { x: A, in_cache0: B, in_cache1: B },
    { y: A, out_cache1: B, out_cache0: B },
    'in_cache0<out_cache0 in_cache1<out_cache1',
  ],
  [
    { x: A, cached_key_0: B, cached_val_0: B },
    { y: A, new_cached_key_0: B, new_cached_val_0: B },
    'cached_key_0<new_cached_key_0 cached_val_0<new_cached_val_0',
  ],
  [
    { x: A, 'past_key_values.0.key': CACHE, 'past_key_values.0.value': CACHE },
    { y: A, 'present.0.key': CACHE, 'present.0.value': CACHE },
    'past_key_values.0.key<present.0.key past_key_values.0.value<present.0.value',
  ],
  [{ src: PICTURE, r1i: MASK, r2i: MASK }, { pha: MASK, r1o: MASK, r2o: MASK }, 'r1i<r1o r2i<r2o'],
  [{ input_1: A, input_2: B }, { Identity_1: B, Identity: A }, 'input_2<Identity_1'],
  [{ input_1: A, input_2: B, input_3: B }, { output_1: A, output_2: B, output_3: B }, ''],
  [{ audio_in: A, gain: [1] }, { audio_out: A, level: [1] }, ''],
  [{ image: PICTURE, mask: MASK }, { filled: PICTURE, alpha: MASK }, ''],
  [{ hidden_states: A }, { output_hidden_states: A, pooled: B }, ''],
])('the state of %j and %j is "%s"', async (inputs, outputs, pairs) => {
  const sourceOf = (dims) => Object.keys(inputs).find((name) => String(inputs[name]) === String(dims));
  const weights = { other: { dims: B, data: new Float32Array(128) } };
  const nodes = Object.entries(outputs).map(([output, dims]) => ({
    op: 'Neg',
    inputs: [sourceOf(dims) ?? 'other'],
    output,
  }));
  const { state } = await load(writeOnnx({ inputs: ports(inputs), outputs: ports(outputs), nodes, weights }));
  expect(state.map(({ input, output }) => `${input}<${output}`).join(' ')).toBe(pairs);
});
