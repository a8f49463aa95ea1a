import { compare, load, preprocess } from 'netfold';
import { fashionPictures } from '../support/fashion.js';
import { expectFailure, samplePath } from '../support/helpers.js';

const preprocessing = 'unit';
let model, pictures, labels, calibration, others;

beforeAll(async () => {
  model = await load(samplePath);
  ({ pictures, labels } = await fashionPictures());
  [calibration, others] = [pictures.slice(0, 50), pictures.slice(50, 110)];
});

const quantize = (options = {}) => model.quantize({ calibration, preprocessing, fallback: false, ...options });
const against = (small) => compare(model, small, others, { layers: false });

test('optimizes first, reads a stream once, and saves a smaller model that knows its data', async () => {
  const progress = [];
  const small = await model.quantize({
    calibration: calibration.values(),
    preprocessing,
    labels,
    onProgress: (step) => progress.push(step),
  });
  expect([...new Set(progress.map(({ step }) => step))].join()).toBe('prepare,calibrate,correct,rank,search,finish');
  expect(progress.filter(({ done, total }) => done > total)).toEqual([]);
  expect(small.summary().nodes.map(({ op }) => op)).not.toContain('BatchNormalization');
  expect(small.quantization).toMatchObject({ samples: 50, budget: { met: true, heldOut: true, samples: 10 } });
  expect(small.quantization.layers.reduce((sum, layer) => sum + (layer.sensitivity ?? 0), 0)).toBeCloseTo(1);
  expect(small.quantization.layers.reduce((sum, layer) => sum + layer.errorShare, 0)).toBeCloseTo(1);
  expect(structuredClone(small.report).quantization.layers).toEqual(small.quantization.layers);

  const bytes = await small.save();
  expect(bytes.length * 3).toBeLessThan((await model.save()).length);
  const loaded = await load(bytes);
  expect(loaded).toMatchObject({ labels, preprocessing: { std: [255] } });
  expect((await against(loaded)).agreement).toBeGreaterThan(0.95);
});

test("a layer's name selects it, and its histogram holds every calibrated value", async () => {
  const [first, second] = (await quantize()).quantization.layers;
  const { counts, min, max } = first.activation.histogram;
  const channels = first.weights / 9;
  expect(counts.reduce((sum, count) => sum + count) / (40 * 28 * 28 * channels)).toBeCloseTo(1, 3);
  expect(first.activation.range[0]).toBeGreaterThanOrEqual(min);
  expect(first.activation.range[1]).toBeLessThanOrEqual(max * 1.001);

  const { layers } = (await quantize({ modules: { [second.name]: { precision: 'float' } } })).quantization;
  expect(layers.filter(({ reason }) => reason === 'settings')).toMatchObject([{ name: second.name, int8: false }]);
});

test("falls back until the user's own metric is met", async () => {
  const seen = new Set();
  const score = async ({ expected, actual, name, label }) => {
    expect(label).toBe(calibration[parseInt(name)].label);
    seen.add(name);
    return -Math.abs(expected.logits.data[label] - actual.logits.data[label]);
  };
  const bold = (await quantize({ budget: { metric: { score, atLeast: 0 } } })).quantization.budget;
  expect(bold).toMatchObject({ met: false, message: expect.stringContaining('not met') });
  const atLeast = bold.measured.metric / 3;
  const { budget, layers } = (await quantize({ fallback: true, budget: { metric: { score, atLeast } } })).quantization;
  expect(budget.measured.metric).toBeGreaterThanOrEqual(atLeast);
  expect(layers.map(({ reason }) => reason)).toContain('budget');
  expect(seen.size).toBe(10);
});

test('saved ranges stand in for the samples', async () => {
  const first = await quantize();
  const again = await quantize({ calibration: undefined, ranges: first.quantization.ranges });
  expect(again.quantization.lint).toMatchObject([{ check: 'not-measured', mended: false }]);
  expect(again.toText({ maxElements: 64 })).toBe(first.toText({ maxElements: 64 }));
});

test('with inputs: "pixels" the model takes the bytes of a picture as they are', async () => {
  const small = await load(await (await quantize({ inputs: 'pixels' })).save());
  const { image } = await preprocess(small, others[0].media);
  expect(image.type).toBe('uint8');
  expect([...image.data]).toEqual([...others[0].media.data.filter((_, i) => i % 4 === 0)]);
  expect((await against(small)).decibels).toBeCloseTo((await against(await quantize())).decibels, 0);
});

test('with int8 inputs and outputs the model converts nothing', async () => {
  const small = await quantize({ inputs: 'int8', outputs: 'int8' });
  expect([...small.inputs, ...small.outputs].map(({ type }) => type)).toEqual(['int8', 'int8']);
  expect(small.summary().nodes.filter(({ op }) => /quantize/i.test(op))).toEqual([]);
  expect((await against(small)).decibels).toBeGreaterThan(25);
});

test.each([
  ['dynamic', 3.5, 30],
  ['int8-weights', 3.5, 30],
  ['int4-weights', 5, 12],
  ['float16', 1.9, 55],
])('the mode %s needs no data', async (mode, timesSmaller, decibels) => {
  const small = await model.quantize({ mode });
  expect(small.quantization).toMatchObject({ samples: 0, budget: { met: true, generated: true } });
  expect((await model.save()).length / (await small.save()).length).toBeGreaterThan(timesSmaller);
  expect((await compare(model, small, others, { preprocessing, layers: false })).decibels).toBeGreaterThan(decibels);
});

test('a mode without data is judged on samples if there are any', async () => {
  const small = await quantize({ mode: 'int4-weights', calibration: others.slice(0, 12) });
  const { decibels } = await compare(model, small, others.slice(0, 12), { layers: false });
  expect(small.quantization.budget).toMatchObject({ generated: false, samples: 12 });
  expect(small.quantization.budget.measured.decibels).toBeCloseTo(decibels, 1);
});

test('names a sample that holds NaN, and goes on without it', async () => {
  const image = { type: 'float32', dims: [1, 1, 28, 28], data: new Float32Array(784).fill(NaN) };
  const small = await quantize({ calibration: [calibration[0], { name: 'spoilt', feeds: { image } }] });
  expect(small.quantization).toMatchObject({ samples: 1, skipped: [{ name: 'spoilt' }] });
});

test.each(['calibrate', 'correct', 'rank', 'search'])('can be cancelled at the step %s', async (at) => {
  const controller = new AbortController();
  const onProgress = ({ step }) => step === at && controller.abort();
  await expectFailure(quantize({ fallback: true, signal: controller.signal, onProgress }), 'cancelled');
});

test('hears a timer while it reads an endless stream, and closes the stream', async () => {
  let closed = false;
  function* endless() {
    try {
      for (;;) yield calibration[0];
    } finally {
      closed = true;
    }
  }
  await expectFailure(quantize({ calibration: endless(), signal: AbortSignal.timeout(300) }), 'cancelled');
  expect(closed).toBe(true);
});

describe.each([
  ['quantize', (data, signal) => quantize({ calibration: data, signal })],
  ['tune', (data, signal) => model.tune({ calibration: data, preprocessing, signal })],
  ['compare', (data, signal) => compare(model, model, data, { preprocessing, signal })],
])('%s', (_, start) => {
  test('hears its signal while a stream stalls, and closes the stream once that moves', async () => {
    const controller = new AbortController();
    let resume, close;
    const closed = new Promise((resolve) => (close = resolve));
    async function* stalling() {
      try {
        yield calibration[0];
        setTimeout(() => controller.abort());
        await new Promise((resolve) => (resume = resolve));
        yield calibration[1];
      } finally {
        close();
      }
    }
    await expectFailure(start(stalling(), controller.signal), 'cancelled');
    resume();
    await closed;
  });

  test('hears its signal while a promised sample never comes', async () => {
    const controller = new AbortController();
    const never = { then: () => setTimeout(() => controller.abort()) };
    await expectFailure(start([never], controller.signal), 'cancelled');
  });
});

test.each([
  [{ calibration: undefined, mode: 'dynamic', budget: { agreement: 0.9 } }, /need calibration samples/],
  [{ calibration: undefined }, /needs calibration samples/],
  [{ observer: 'best' }, /observer.*"min-max"/],
  [{ activationBits: 6 }, /activationBits.*7 or 8/],
  [{ modules: { features: { activationBits: '7' } } }, /activationBits.*7 or 8/],
  [{ budget: { agreement: 95 } }, /from 0 to 1/],
  [{ budget: { db: 30 } }, /no option "db"/],
  [{ modules: { nowhere: { precision: 'float' } } }, /"nowhere"/],
  [{ mode: 'dynamic', outputs: 'int8' }, /"static"/],
  [{ ranges: new Uint8Array(64) }, /damaged/],
  [{ budget: { metric: { score: () => 'good', atLeast: 1 } } }, /must give a number/],
])('refuses %j', (options, message) => expectFailure(quantize(options), 'invalid-argument', message));
