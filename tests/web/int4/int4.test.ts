// The mode int4, and the verdict of a model that generates, on a tiny Llama against NumPy and onnxruntime.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { compare, load } from 'netfold';
import { describeWith, distDir, runPython } from '../support/environment.js';
import { expectFailure, runNode, samplePath, scratchFolders } from '../support/helpers.js';

const SCRIPT = 'tests/web/int4/llama.py';
const codesOf = ({ reasons }) => reasons.map(({ code }) => code);
const layersIn = ({ quantization }, precision) =>
  quantization.layers.filter((layer) => layer.precision === precision).map(({ name }) => name);

describeWith(['python'], 'a tiny Llama', () => {
  const newFolder = scratchFolders();
  const made = {};
  const reference = {};
  let folder, model, texts, calibration, others, greedy;

  beforeAll(async () => {
    folder = newFolder();
    runPython(SCRIPT, 'write', folder);
    const all = JSON.parse(readFileSync(join(folder, 'texts.json'), 'utf8')).map((text) => ({ text }));
    [texts, calibration, others] = [all.slice(0, 3), all.slice(0, 40), all.slice(40)];
    model = await (await load([join(folder, 'model.onnx'), join(folder, 'tokenizer.json')])).optimize();
    made.nearest = await model.quantize({ mode: 'int4', calibration: texts, rounding: 'nearest', fallback: false });
    made.compensated = await model.quantize({ mode: 'int4', calibration: texts, fallback: false });
    made.usual = await model.quantize({ mode: 'int4', calibration });

    const exports = newFolder();
    const paths = Object.keys(made).map((name) => join(exports, `${name}.onnx`));
    for (const [i, small] of Object.values(made).entries())
      writeFileSync(paths[i], await small.save({ format: 'onnx' }));
    const checked = JSON.parse(runPython(SCRIPT, 'check', ...paths));
    Object.keys(made).forEach((name, i) => (reference[name] = checked.exports[i]));
    greedy = checked.greedy;
  }, 300_000);

  test("is rounded as by the GPTQ paper's algorithm, with signed float16 scales", () => {
    const { likeGptq, negativeScales, scalesAreFloat16, divergence } = reference.compensated;
    expect(Object.keys(likeGptq)).toHaveLength(21);
    // A weight that lies halfway between two levels may go either way, and takes the rest of its row along.
    for (const share of Object.values(likeGptq)) expect(share).toBeGreaterThan(0.99);
    expect(Math.max(...Object.values(reference.nearest.likeGptq))).toBeLessThan(0.99);
    expect(negativeScales).toBeGreaterThan(0.3);
    expect(scalesAreFloat16).toBe(true);
    expect(divergence).toBeLessThan(reference.nearest.divergence);
  });

  test('gives 8 bits to the tied table and to the most sensitive layers, and leaves the rotary angles alone', () => {
    expect(layersIn(made.usual, 'int8-weights')).toEqual(['embedding']);
    expect(layersIn(made.usual, 'dynamic')).toContain('logits');
    expect(layersIn(made.usual, 'dynamic').length).toBeGreaterThan(1);
    expect(layersIn(made.usual, 'int4').length).toBeGreaterThan(10);
    expect(reference.usual.divergence).toBeLessThan(reference.compensated.divergence / 2);
  });

  test.each(['nearest', 'compensated', 'usual'])('%s: exports what onnxruntime runs alike', async (name) => {
    // Only the rounding of activations sets it apart from NumPy's run of the same weights.
    expect(reference[name].onnxruntimeDivergence).toBeLessThan(0.002);
    const again = await (await load(await made[name].save({ format: 'onnx' }))).optimize();
    const { layers } = made[name].summary().totals;
    expect(layers.float).toBeUndefined();
    // The export spells the rotations out, so that their two tables look like any others.
    expect(again.summary().totals.layers).toEqual({ ...layers, float: 2 });
  });

  test.each(['nearest', 'usual'])("%s: is compared in NumPy's divergence and agreement", async (name) => {
    const { verdict, agreement } = await compare(model, made[name], others, { layers: false });
    expect(verdict).toMatchObject({ measure: 'next-token', tokens: 1024, samples: 4, value: agreement });
    expect(Math.abs(verdict.divergence.value / reference[name].divergence - 1)).toBeLessThan(0.1);
    expect(Math.abs(agreement - reference[name].agreement)).toBeLessThan(0.02);
    expect(verdict.answers).toHaveLength(2);
    expect(verdict.answers[0]).toMatchObject({ prompt: others[0].text.slice(0, 32), before: greedy });
  });

  test.each(['int4', 'int4-weights', 'dynamic', 'int8-weights', 'float16', 'static'])(
    'is judged in the mode %s on text that had no part in it',
    async (mode) => {
      const { verdict, budget } = (await model.quantize({ mode, calibration: calibration.slice(0, 8) })).quantization;
      expect(verdict).toMatchObject({ measure: 'next-token', heldOut: true, tokens: 512 });
      expect(verdict.summary).toMatch(/512 tokens of 2 held-out samples.*next token.*divergence/);
      expect(verdict.answers.map(({ prompt }) => prompt)).toEqual([3, 7].map((i) => calibration[i].text.slice(0, 32)));
      expect(budget).toMatchObject({ target: { divergence: 0.1 }, measured: { divergence: verdict.divergence.value } });
      expect(budget.met).toBe(verdict.divergence.value <= 0.1);
    },
  );

  test('is not called good on too little text, or on text that shaped it', async () => {
    const { verdict } = (await model.quantize({ mode: 'int4', calibration: texts.slice(0, 1) })).quantization;
    expect(verdict).toMatchObject({ heldOut: false, grade: expect.not.stringMatching('good') });
    expect(codesOf(verdict)).toContain('few-samples');
    expect(made.compensated.quantization.verdict).toMatchObject({
      heldOut: false,
      grade: expect.not.stringMatching('good'),
    });
  });

  test('keeps to a budget of divergence, which other models refuse', async () => {
    const divergence = reference.usual.divergence / 4;
    const small = await model.quantize({ mode: 'int4', calibration, budget: { divergence } });
    expect(layersIn(small, 'dynamic').length).toBeGreaterThan(layersIn(made.usual, 'dynamic').length);
    expect(small.quantization.verdict.divergence.value).toBeLessThan(divergence * 1.5);
    const classifier = await load(samplePath);
    await expectFailure(classifier.quantize({ mode: 'int4', budget: { divergence } }), 'invalid-argument', /language/);
  });

  test('auto takes int4 given text, and dynamic without or if that misses the budget', async () => {
    const modeWith = async (options) => (await model.quantize({ mode: 'auto', ...options })).quantization;
    expect(await modeWith({ calibration })).toMatchObject({ mode: 'int4', choice: expect.stringMatching(/language/) });
    expect(await modeWith({})).toMatchObject({ mode: 'dynamic', choice: expect.stringMatching(/needs text/) });
    const modules = { '1.down': { precision: 'int4' }, embedding: { precision: 'int4' } };
    expect(await modeWith({ calibration, modules, rounding: 'nearest' })).toMatchObject({
      mode: 'dynamic',
      choice: expect.stringMatching(/tried first/),
    });
  });

  test.each(['correct', 'rank', 'finish'])('reports progress, and can be cancelled at %s', async (at) => {
    const controller = new AbortController();
    const onProgress = ({ step, done, total }) => {
      if (total !== undefined) expect(done).toBeLessThanOrEqual(total);
      if (step === at && done > 2) controller.abort();
    };
    await expectFailure(
      model.quantize({ mode: 'int4', calibration, onProgress, signal: controller.signal }),
      'cancelled',
    );
  });

  test('is quantized by the command, on a text file', () => {
    const work = newFolder({ 'own.txt': calibration.map(({ text }) => text).join(' ') });
    const flags = ['--quantize', 'int4', '--calibrate', join(work, 'own.txt'), '-o', join(work, 'small.nfm')];
    const printed = runNode([join(distDir, 'cli/main.js'), 'optimize', folder, ...flags]);
    expect(printed).toMatch(
      /on integers with int4 weights[^]*divergence of 0\.\d+[^]*Prompt: ".*\n +original: ".*\n +new: +"/,
    );
  });
});
