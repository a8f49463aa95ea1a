import { jest } from '@jest/globals';
import { listPasses, load, timeInTurns } from 'netfold';
import { expectFailure, samplePath } from '../support/helpers.js';
import { AFFINE_RESULT, affineFeeds, affineModel } from '../support/onnx-writer.js';

test('the summary gives the graph, its shapes and its cost', async () => {
  const model = await (await load(affineModel())).optimize({ shapes: { x: [4, 2] } });
  const { inputs, outputs, nodes, values, totals } = model.summary();
  expect(inputs).toMatchObject([{ name: 'x', type: 'float32', dims: [4, 2] }]);
  expect(nodes).toMatchObject([
    { id: 0, op: 'Linear', sources: ['product', 'sum', 'y'], attributes: { min: 0 }, prepacked: true, weightBytes: 36 },
  ]);
  expect(nodes[0].operands.map((id) => values[id])).toMatchObject([
    { kind: 'input' },
    { kind: 'constant', dims: [3, 2], elements: [1, 4, 2, 5, 3, 6] },
    { kind: 'constant', bytes: 12 },
  ]);
  expect(nodes[0].results).toEqual([outputs[0].value]);
  expect(totals).toEqual({
    nodes: 1,
    layers: { float: 1 },
    operators: { Linear: 1 },
    parameters: 9,
    weightBytes: 36,
    multiplyAdds: 24,
    multiplyAddsExact: true,
  });
  expect(model.toText()).toMatch(/Linear\(/);
});

test('a model never changes, and its children and sessions outlive it', async () => {
  const parent = await load(affineModel());
  const before = await parent.save();
  const child = await parent.optimize();
  expect(await parent.save()).toEqual(before);
  expect(() => parent.inputs[0].dims.push(1)).toThrow(/not extensible/);
  parent.dispose();
  const session = await child.createSession();
  child[Symbol.dispose]();
  expect([...(await session.run(affineFeeds())).y.data]).toEqual(AFFINE_RESULT);
});

test('use after dispose is an error, and disposing twice is not', async () => {
  const model = await load(affineModel());
  model.dispose();
  model.dispose();
  for (const method of ['optimize', 'quantize', 'save', 'summary', 'toText', 'createSession']) {
    await expectFailure(() => model[method](), 'disposed');
  }
});

test('the report tells of passes, the verification and printed IR', async () => {
  const [first] = await listPasses();
  const model = await (
    await load(samplePath)
  ).optimize({ skip: [first.name], verify: true, printAfter: ['fold-batch-norm'] });
  const { passes, verification, printed } = structuredClone(model.report);
  expect(passes.find(({ pass }) => pass === first.name).skipped).toBe(true);
  const { remarks } = passes.find(({ pass }) => pass === 'fold-batch-norm');
  expect(remarks.filter(({ kind, sources }) => kind === 'changed' && sources.length > 0)).toHaveLength(6);
  expect(verification.decibels).toBeGreaterThan(80);
  expect(printed[0]).toMatchObject({
    pass: 'fold-batch-norm',
    when: 'after',
    text: expect.stringMatching(/method main/),
  });
});

test('preprocessing, labels and metadata survive saving', async () => {
  const labels = Array.from({ length: 10 }, (_, i) => `"class" ${i} é`);
  const bytes = await (await load(samplePath)).describe({ preprocessing: 'inception', labels }).save();
  const model = await load(bytes);
  for (const each of [model, await model.createSession()]) {
    expect(each).toMatchObject({ labels, preprocessing: { color: 'gray', width: 28, mean: [127.5] } });
  }
  const odd = await load(
    affineModel({ metadata: { ['__proto__']: 'text', 'netfold.labels': '{', 'netfold.preprocessing': '7' } }),
  );
  expect(Object.keys(odd.metadata)).toContain('__proto__');
  expect([odd.labels, odd.preprocessing]).toEqual([undefined, undefined]);
});

test.each([
  [{ skips: [] }, /no option "skips"/],
  [{ skip: 'all' }, /array of strings/],
  [{ skip: ['no-such-pass'] }, /no-such-pass/],
  [{ shapes: { x: [1, -2] } }, /shapes/],
  [{ shapes: { z: [1, 2] } }, /"z"/],
  [null, /must be an object/],
])('optimize refuses %j', async (options, message) => {
  await expectFailure((await load(affineModel())).optimize(options), 'invalid-argument', message);
});

test('a progress callback may cancel, throw, or dispose of the model', async () => {
  const model = await load(samplePath);
  const controller = new AbortController();
  await expectFailure(model.optimize({ signal: controller.signal, onProgress: () => controller.abort() }), 'cancelled');
  const mine = new Error('mine');
  const onProgress = () => {
    throw mine;
  };
  await expect(model.optimize({ onProgress })).rejects.toBe(mine);
  const expected = await (await model.optimize()).save();
  const optimized = await model.optimize({ onProgress: () => model.dispose() });
  expect(Buffer.compare(await optimized.save(), expected)).toBe(0);
});

test('as exported, a summary has the nodes of the file, numbered in order', async () => {
  const model = await load(samplePath);
  const { nodes, outputs, totals } = model.summary('', { asExported: true });
  // As the onnx package counts them.
  expect(totals.nodes).toBe(22);
  expect(model.summary().totals.nodes).toBeGreaterThan(22);
  expect(nodes.map(({ id }) => id)).toEqual([...nodes.keys()]);
  expect(nodes[1].operands[0]).toBe(nodes[0].results[0]);
  expect(nodes.at(-1).results).toEqual([outputs[0].value]);
});

test('jobs are timed in turns, after one turn that does not count', async () => {
  let now = 0;
  const clock = jest.spyOn(performance, 'now').mockImplementation(() => now);
  const order = [];
  const job = (name, times) => () => {
    order.push(name);
    now += times.shift();
  };
  const jobs = [job('a', [90, 3, 1, 2]), job('b', [1, 5, 40, 6])];
  const timings = await timeInTurns(jobs, { milliseconds: 0 }).finally(() => clock.mockRestore());
  expect(order.join('')).toBe('abababab');
  expect(timings).toMatchObject([
    { median: 2, min: 1, turns: 3 },
    { median: 6, min: 5, turns: 3 },
  ]);
  await expectFailure(timeInTurns([1]), 'invalid-argument', /functions/);
});
