// One typed program on onnxruntime-web and on netfold/ort.
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { deserialize } from 'node:v8';
import { withinDecibels, withinTolerance } from '../onnx/agreement.js';
import { describeWith, root, sharedPath } from '../support/environment.js';
import { runNode, scratchFolders } from '../support/helpers.js';

const source = readFileSync(join(root, 'tests/web/ort/program.ts'), 'utf8');
const cwd = scratchFolders()({
  'package.json': '{"type": "module"}',
  'theirs.ts': source,
  'ours.ts': source.replace("from 'onnxruntime-web'", "from 'netfold/ort'"),
  'main.js': `
    import { readFileSync, writeFileSync } from 'node:fs';
    import { serialize } from 'node:v8';
    const [engine, models] = process.argv.slice(2);
    const { run } = await import('./' + engine + '.js');
    for (const { path, file, shapes } of JSON.parse(models)) {
      const { inputs, outputs } = await run(readFileSync(path), shapes);
      const tensors = Object.entries(outputs).map(([name, { type, dims, data }]) => ({ name, type, dims, data }));
      writeFileSync(engine + '.' + file, serialize({ inputs, tensors }));
    }`,
});

describeWith(['shared'], 'a program for onnxruntime-web, with its import changed', () => {
  const models = JSON.parse(readFileSync(sharedPath('models/models.json'), 'utf8'))
    .filter(({ file }) => file.endsWith('.onnx'))
    .map(({ file, shapes }) => ({ file, shapes, path: sharedPath('models', file) }));

  beforeAll(() => {
    mkdirSync(join(cwd, 'node_modules'));
    symlinkSync(root, join(cwd, 'node_modules/netfold'));
    symlinkSync(join(root, 'node_modules/onnxruntime-web'), join(cwd, 'node_modules/onnxruntime-web'));
    const flags = ['--strict', '--skipLibCheck', '--module', 'nodenext', '--target', 'es2022'];
    runNode([join(root, 'node_modules/typescript/bin/tsc'), ...flags, 'theirs.ts', 'ours.ts'], { cwd });
    for (const engine of ['theirs', 'ours']) runNode(['main.js', engine, JSON.stringify(models)], { cwd });
  }, 300_000);

  test.each(models.map(({ file }) => file))('gives the same answers on %s', (file) => {
    const [theirs, ours] = ['theirs', 'ours'].map((engine) =>
      deserialize(readFileSync(join(cwd, `${engine}.${file}`))),
    );
    // onnxruntime-web shows a dynamic size that has no name as -1, unsigned.
    const named = (size) => (size === 2 ** 32 - 1 ? expect.any(String) : size);
    expect(ours.inputs).toEqual(theirs.inputs.map((input) => ({ ...input, shape: input.shape.map(named) })));
    const heads = ({ tensors }) => tensors.map(({ name, type, dims }) => ({ name, type, dims }));
    expect(heads(ours)).toEqual(heads(theirs));
    const inDecibels = withinDecibels(/fp16|int8|qdq/.test(file) ? 20 : 60);
    // The detectors find nothing in a pattern, and onnxruntime's sigmoid is off by about 1e-7 near zero.
    const compare = (expected, actual) => withinTolerance(0, 1e-6)(expected, actual) && inDecibels(expected, actual);
    expect(theirs.tensors.flatMap((tensor, i) => compare(tensor, ours.tensors[i]) ?? [])).toEqual([]);
  });
});
