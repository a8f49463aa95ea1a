import { cpSync, readFileSync } from 'node:fs';
import { join, parse } from 'node:path';
import { load } from 'netfold';
import { createSession } from 'netfold/runtime';
import { describeWith, distDir, python, runPython } from '../support/environment.js';
import { expectFailure, largestDifference, runNode, scratchFolders } from '../support/helpers.js';
import { folderOf } from './suite.js';

const folder = python && (await folderOf('files'));
const makeFolder = scratchFolders();
const at = (name) => join(folder, name);
const x = { type: 'float32', dims: [2, 4], data: Float32Array.from({ length: 8 }, (_, i) => i) };

async function run(model, feeds, options) {
  using session = await createSession(await model.save(), options);
  return Array.from((await session.run(feeds)).output.data);
}

async function expectLayers(path, options) {
  using model = await load(path, options);
  const expected = JSON.parse(readFileSync(at('expected.json'), 'utf8'));
  expect(largestDifference(await run(model, { input: x }), expected)).toBeLessThan(1e-5);
  return model.warnings;
}

describeWith(['python'], "PyTorch's files", () => {
  test.each(['layers.pt2', 'layers.pt', 'layers.ptl', 'rezipped.pt2'])('%s opens', async (name) =>
    expect(await expectLayers(at(name))).toEqual([]),
  );

  test('a script that was saved for training is read for inference, and says so', async () =>
    expect(await expectLayers(at('training.pt'), { shapes: { input: [2, 4] } })).toEqual([
      expect.stringMatching(/eval/),
    ]));

  test.each(['layers.pt2', 'layers.pt'])('the nodes of %s lie in their modules', async (name) => {
    using model = await load(at(name));
    expect(model.summary().nodes.map(({ sources }) => sources[0])).toEqual(['0/linear', '1.0/relu', '1.2/linear']);
    using small = await model.quantize({ mode: 'float16', modules: { '1.2': { precision: 'float' } } });
    expect(small.summary().totals.layers).toEqual({ float16: 1, float: 1 });
  });

  test.each([
    ['missing.pt2', 'unsupported-operator', /2 operators.*"aten::digamma", "aten::lgamma"/],
    ['missing.pt', 'unsupported-operator', /2 operators.*"aten::digamma", "aten::lgamma"/],
    ['training.pt2', 'unsupported-feature', /training mode.*model\.eval\(\)/],
    ['unclear.pt2', 'unsupported-feature', /may or may not share its memory/],
    ['command.pt', 'unsupported-feature', /print", and netfold runs no Python/],
    ['short.pt2', 'invalid-model', /reaches past the 60 bytes/],
    ['bomb.pt', 'limit-exceeded', /more than 128 MiB/],
    ['endless.pt', 'limit-exceeded', /more than 5000000 steps/],
    ['recursive.pt', 'limit-exceeded', /more than 400 deep/],
    ['doubling.pt', 'limit-exceeded', /more than 65536 items/],
  ])('%s is refused', (name, code, message) => expectFailure(load(at(name)), code, message), 60_000);

  test.each(['layers.pt2', 'layers.pt'])('%s is refused if it is cut short, and by a session', async (name) => {
    const bytes = readFileSync(at(name));
    await expectFailure(load(bytes.subarray(0, bytes.length / 2)), 'invalid-model', /cut short/);
    await expectFailure(createSession(bytes), 'unknown-format', /a PyTorch model.*netfold optimize/);
  });

  test('for weights without a graph, the suggested line makes a file that opens', async () => {
    const kinds = {
      'state.pt': /checkpoint/,
      'legacy.pt': /checkpoint/,
      'pickled.pt': /pickled/,
      'weights.safetensors': /safetensors file/,
    };
    const cwd = makeFolder();
    const advice = {};
    for (const [name, kind] of Object.entries(kinds)) {
      const { code, message } = await load(at(name)).catch((error) => error);
      expect([code, message]).toEqual(['unknown-format', expect.stringMatching(kind)]);
      advice[name] = /`(.+)`/.exec(message)[1];
      cpSync(at(name), join(cwd, name));
    }
    runPython('-B', 'tests/web/torch/files.py', cwd, JSON.stringify(advice));
    for (const name of Object.keys(kinds)) await expectLayers(join(cwd, `${parse(name).name}.pt2`));
  }, 300_000);

  test('a script names the shapes that it lacks, and the option', async () => {
    const lacking = (shapes) => load(at('methods.pt'), { shapes }).catch((error) => error);
    expect(await lacking()).toMatchObject({
      code: 'missing-data',
      inputs: ['x', 'y'],
      message: expect.stringMatching(/shapes: .*--shape/),
    });
    expect((await lacking({ x: [2, 4] })).inputs).toEqual(['y']);
    await expectFailure(load(at('layers.pt'), { shapes: { x: [1, 4] } }), 'invalid-argument', /inputs are "input"/);
  });

  test('further methods stay only if they are kept', async () => {
    const shapes = { x: ['rows', 4], y: [4] };
    using model = await load(at('methods.pt'), { shapes });
    expect(model.inputs.map(({ dims }) => dims)).toEqual(Object.values(shapes));
    using plain = await model.optimize();
    await expectFailure(run(plain, { x }, { method: 'encode' }), 'invalid-argument');
    using kept = await model.optimize({ keep: ['encode'] });
    expect(await run(kept, { x }, { method: 'encode' })).toEqual(Array.from(x.data, (number) => number * 2));
    await expectFailure(model.optimize({ keep: ['decode'] }), 'invalid-argument', /"decode" cannot be kept.*"code"/);
  });

  test('the command takes shapes and methods', async () => {
    const output = join(makeFolder(), 'model.nfm');
    const shapes = ['x', 'y', 'code'].flatMap((name) => ['--shape', `${name}=2,4`]);
    runNode([join(distDir, 'cli/main.js'), 'optimize', at('methods.pt'), ...shapes, '--keep', 'decode', '-o', output]);
    using model = await load(output);
    expect(await run(model, { code: x }, { method: 'decode' })).toEqual(Array.from(x.data, (number) => number / 2));
  }, 120_000);
});
