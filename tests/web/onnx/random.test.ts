import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { compare, load } from 'netfold';
import { describeWith } from '../support/environment.js';
import { scratchFolders } from '../support/helpers.js';
import { floats, runsOf, specimens } from './specimens.js';
import { runExports, writeSuite } from './suite.js';

const meanOf = (numbers) => numbers.reduce((sum, number) => sum + number, 0) / numbers.length;
const deviationOf = (numbers) => Math.sqrt(meanOf(numbers.map((number) => number ** 2)) - meanOf(numbers) ** 2);
const shareOf = (numbers, holds) => numbers.filter(holds).length / numbers.length;
const go = (value) => ({ go: { type: 'bool', dims: [], data: Uint8Array.of(value) } });
const images = (count) =>
  Array.from({ length: count }, (_, image) => ({
    x: floats(
      [1, 4, 6, 6],
      Array.from({ length: 144 }, (_, i) => Math.sin(i * (image + 1))),
    ),
  }));

describeWith(['python'], 'random operators', () => {
  const { open } = specimens();
  const newFolder = scratchFolders();
  const logits = { x: floats([1, 3], [Math.log(0.2) + 50, -Infinity, Math.log(0.8) + 50]) };

  test('draw from their distributions', async () => {
    const model = await (await open('distributions')).optimize();
    const [{ normal, uniform, coins, classes, dropped }] = await runsOf(model, logits);
    expect(meanOf(normal)).toBeCloseTo(3, 1);
    expect(deviationOf(normal)).toBeCloseTo(2, 1);
    expect(shareOf(normal, (x) => Math.abs(x - 3) < 2)).toBeCloseTo(0.683, 1);
    expect(meanOf(uniform)).toBeCloseTo(2, 1);
    expect(deviationOf(uniform)).toBeCloseTo(Math.sqrt(3), 1);
    expect(shareOf(uniform, (x) => x >= -1 && x < 5)).toBe(1);
    expect(meanOf(coins)).toBeCloseTo(0.25, 1);
    expect(new Set(classes)).toEqual(new Set([0, 2]));
    expect(shareOf(classes, (x) => x === 0)).toBeCloseTo(0.2, 1);
    expect(shareOf(dropped, (x) => x === 0)).toBeCloseTo(0.25, 1);
    expect(meanOf(dropped)).toBeCloseTo(0.25, 2);
  });

  test('draw anew for each node, call, trip and run, and alike for one seed', async () => {
    const [first, second] = await runsOf(await (await open('twins')).optimize({ verify: true }), go(1), go(1));
    const draws = [first, second].flatMap(({ again, nothing, ...distinct }) => {
      expect(again).toEqual(distinct.seeded);
      expect(nothing).toEqual(Array(8).fill(0));
      return Object.values(distinct).flat();
    });
    expect(new Set(draws).size).toBe(draws.length);
  });

  test('draw alike as loaded, optimized, saved and exported', async () => {
    const model = await open('twins');
    const optimized = await model.optimize();
    const feeds = [go(1), go(0), go(1)];
    const expected = await runsOf(model, ...feeds);
    for (const copy of [
      optimized,
      await load(await optimized.save()),
      await load(await optimized.save({ format: 'onnx' })),
    ]) {
      expect(await runsOf(copy, ...feeds)).toEqual(expected);
    }
  });

  test('are no noise to verifying, quantizing or comparing', async () => {
    const model = await open('noisy');
    const optimized = await model.optimize({ verify: true });
    expect(optimized.report.verification.notRunBecause).toBeUndefined();
    expect(optimized.report.verification.decibels).toBeGreaterThan(100);
    const exported = await load(await optimized.save({ format: 'onnx' }));
    expect((await compare(model, exported, images(3))).outputs[0].decibels).toBeGreaterThan(100);

    const quantized = await optimized.quantize({ calibration: images(40) });
    const { budget, layers } = quantized.quantization;
    expect(budget.met).toBe(true);
    expect(Math.min(...layers.flatMap(({ decibels }) => decibels ?? []))).toBeGreaterThan(25);
    expect((await compare(model, quantized, images(3))).outputs[0].decibels).toBeGreaterThan(25);
  });

  test('are exported as operators that onnxruntime draws anew with', async () => {
    const exports = newFolder();
    const feeds = { distributions: logits, twins: go(1), noisy: images(1)[0] };
    for (const name of Object.keys(feeds)) {
      writeFileSync(
        join(exports, `${name}.onnx`),
        await (await (await open(name)).optimize()).save({ format: 'onnx' }),
      );
    }
    const cases = Object.entries(feeds).map(([name, inputs]) => ({ name, runs: [{ inputs }, { inputs }] }));
    const results = runExports(writeSuite(newFolder(), cases), exports);
    expect([...results.values()].map(({ error }) => error)).toEqual([undefined, undefined, undefined]);
    for (const { runs } of results.values()) {
      const [first, second] = runs.map(({ outputs }) => Object.values(outputs)[0].data);
      expect(first[0]).not.toBe(second[0]);
    }
  });
});
