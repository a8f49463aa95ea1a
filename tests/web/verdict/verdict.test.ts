import { compare, generateFeeds, load } from 'netfold';
import { fashionPictures } from '../support/fashion.js';
import { expectFailure, samplePath } from '../support/helpers.js';
import { writeOnnx } from '../support/onnx-writer.js';

const codesOf = ({ reasons }) => reasons.map(({ code }) => code);

let model, pictures;
beforeAll(async () => {
  model = await (await load(samplePath)).optimize();
  ({ pictures } = await fashionPictures());
});

describe('a comparison of two classifiers whose answers are known', () => {
  const CLASSES = 4;
  const type = ['float32', [1, CLASSES]];
  const shifted = (by) =>
    load(
      writeOnnx({
        inputs: { x: type },
        outputs: { logits: type },
        weights: { by: { dims: [CLASSES], data: by } },
        nodes: [{ op: 'Add', inputs: ['x', 'by'], output: 'logits' }],
      }),
    );
  /** The top class leads the last one by `lead`. */
  const sample = (i, top, lead) => {
    const data = Float32Array.from({ length: CLASSES }, (_, k) => -20 - ((i * (k + 3)) % 17));
    [data[CLASSES - 1], data[top]] = [-lead, 0];
    return { x: { type: 'float32', dims: [1, CLASSES], data } };
  };
  /** The second model adds 1 to the last class, which overturns the samples that lead by less. */
  async function verdictWith(count, overturned, topOf = (i) => i % 3) {
    const samples = Array.from({ length: count }, (_, i) => sample(i, topOf(i), i < overturned ? 0.5 : 5));
    return (await compare(await shifted([0, 0, 0, 0]), await shifted([0, 0, 0, 1]), samples)).verdict;
  }

  // The intervals are those of SciPy's binomtest(k, n).proportion_ci(method="wilson").
  test.each([
    [100, 0, 'good', [0.963, 1]],
    [100, 4, 'good', [0.9016, 0.9843]],
    [100, 10, 'check', [0.8256, 0.9448]],
    [100, 30, 'bad', [0.6042, 0.7811]],
  ])('of %d samples, %d overturned is %s', async (count, overturned, grade, interval) => {
    expect(await verdictWith(count, overturned)).toMatchObject({
      grade,
      measure: 'top-class',
      samples: count,
      value: expect.closeTo(1 - overturned / count, 6),
      interval: interval.map((bound) => expect.closeTo(bound, 2)),
    });
  });

  test('is not good on a few samples', async () => {
    const verdict = await verdictWith(8, 0);
    expect(verdict).toMatchObject({ grade: 'check', fidelity: 'good' });
    expect(codesOf(verdict)).toEqual(['few-samples']);
  });

  test('is not good if the original always gives one class', async () => {
    expect((await verdictWith(40, 0, () => 1)).reasons).toEqual([
      { code: 'one-answer', grade: 'check', message: expect.stringContaining('class 1 for 40 of 40') },
    ]);
  });
});

describe('quantizing', () => {
  test('is judged on samples that the quantizer never saw, as the saved files answer them', async () => {
    const calibration = pictures.slice(0, 120);
    const seen = new Set();
    const metric = { atLeast: 0, score: ({ name }) => seen.add(name).size };
    const small = await model.quantize({ calibration, mode: 'int4-weights', fallback: false, budget: { metric } });
    const heldOut = calibration.filter(({ name }) => !seen.has(name));
    const { verdict, samples } = small.quantization;
    const { agreement, accuracy } = await compare(model, small, heldOut, { layers: false });
    expect([samples, heldOut.length]).toEqual([120, 30]);
    expect(verdict).toMatchObject({
      heldOut: true,
      samples: 30,
      value: expect.closeTo(agreement, 6),
      accuracy: { before: accuracy.a, after: accuracy.b },
      size: { before: (await model.save()).length, after: (await small.save()).length },
    });
    expect(verdict.speed.shapes).toEqual({ [model.inputs[0].name]: [1, 1, 28, 28] });
    expect(verdict.memory.after).toBeGreaterThan(0);
  });

  test('says so when there are too few to hold any out, and reads a stream once', async () => {
    const { quantization } = await model.quantize({ calibration: pictures.slice(0, 50).values() });
    expect(quantization).toMatchObject({ samples: 50, verdict: { grade: 'good', heldOut: false, samples: 50 } });
    expect(quantization.preprocessing).toMatchObject({ preset: 'unit', origin: 'guessed' });
  });

  test.each([
    ['alike-samples', () => ({ calibration: Array(30).fill(pictures[0]) })],
    ['generated-inputs', () => ({ mode: 'float16' })],
    ['nothing-changed', () => ({ calibration: pictures.slice(0, 30), precision: 'float' })],
    ['better-preprocessing', () => ({ calibration: pictures.slice(0, 30), preprocessing: 'caffe' })],
    ['original-inaccurate', () => ({ calibration: pictures.slice(0, 30).map((each) => ({ ...each, label: 9 })) })],
  ])('is never good with %s', async (code, options) => {
    const { verdict, budget, lint } = (await model.quantize(options())).quantization;
    expect(codesOf(verdict)).toContain(code);
    expect(verdict.grade).not.toBe('good');
    expect(verdict.grade === 'bad' && budget.met).toBe(false);
    expect(lint.some(({ check }) => check === 'uniform-samples')).toBe(code === 'alike-samples');
  });

  test('and comparing are never good on generated feeds', async () => {
    const small = await model.quantize({ mode: 'float16' });
    const noise = Array.from({ length: 30 }, (_, seed) => generateFeeds(model, { seed }));
    expect(codesOf((await compare(model, small, noise)).verdict)).toEqual(['generated-inputs']);
  });
});

describe('a budget', () => {
  test.each([
    [{ agreement: 1 }, 8, /never differs/],
    [{ agreement: 0.9 }, 8, /at least 29 samples/],
    [{ score: 0.99 }, 60, /at least 299 samples/],
  ])('of %j is not met on %d samples', async (budget, count, why) => {
    const options = { calibration: pictures.slice(0, count), mode: 'float16', budget };
    const { quantization } = await model.quantize(options);
    expect(quantization.budget).toMatchObject({ met: false, message: expect.stringMatching(why) });
    expect(quantization.verdict).toMatchObject({ value: 1, grade: 'check' });
    expect(codesOf(quantization.verdict)).toContain('budget-missed');
  });

  test("in the task's measure moves layers, and reports the verdict's figure", async () => {
    const plain = model.describe({ task: 'tensors' });
    const options = { calibration: pictures.slice(0, 30), preprocessing: 'unit' };
    const bold = (await plain.quantize({ ...options, fallback: false })).quantization.verdict;
    const score = Math.ceil(bold.value) + 6;
    const { budget, verdict } = (await plain.quantize({ ...options, budget: { score } })).quantization;
    expect(budget).toMatchObject({ met: true, target: { score }, measured: { score: verdict.value } });
    expect(verdict.value).toBeGreaterThanOrEqual(score);
    expect(verdict.layers.int8 ?? 0).toBeLessThan(bold.layers.int8);
  });

  test('is refused where it cannot be measured', async () => {
    await expectFailure(model.quantize({ mode: 'dynamic', budget: { score: 0.9 } }), 'invalid-argument', /samples/);
  });
});

describe('the mode auto', () => {
  test('makes a convolutional network static, or without samples only its weights int8', async () => {
    const { quantization } = await model.quantize({ mode: 'auto', calibration: pictures.slice(0, 20) });
    expect(quantization).toMatchObject({ mode: 'static', choice: expect.stringContaining('convolutions') });
    expect((await model.quantize({ mode: 'auto' })).quantization.mode).toBe('int8-weights');
  });

  test('makes matrix products dynamic', async () => {
    const data = Array.from({ length: 64 * 64 }, (_, i) => Math.sin(i * i));
    const linear = writeOnnx({
      inputs: { x: ['float32', ['rows', 64]] },
      outputs: { y: ['float32', ['rows', 64]] },
      weights: { w: { dims: [64, 64], data } },
      nodes: [{ op: 'MatMul', inputs: ['x', 'w'], output: 'y' }],
    });
    const { quantization } = await (await load(linear)).quantize({ mode: 'auto' });
    expect(quantization).toMatchObject({ mode: 'dynamic', verdict: { layers: { dynamic: 1 } } });
  });
});
