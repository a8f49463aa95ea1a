// Users' own rules, through the package.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'netfold';
import { root } from '../support/environment.js';
import { expectFailure } from '../support/helpers.js';
import { writeOnnx } from '../support/onnx-writer.js';

const port = ['float32', ['batch', 4]];

function chainOf(...operators) {
  const names = ['x', ...operators.slice(1).map((_, i) => `v${i}`), 'y'];
  const nodes = operators.map((op, i) => ({ op, inputs: [names[i]], output: names[i + 1], name: op.toLowerCase() }));
  return load(writeOnnx({ inputs: { x: port }, outputs: { y: port }, nodes }));
}

const operatorsOf = (model) => model.summary().nodes.map(({ op }) => op);

test('every rule in the docs parses, and the first one applies', async () => {
  const docs = readFileSync(join(root, 'docs/rules.md'), 'utf8');
  const rules = [...docs.matchAll(/```\n(rule [^`]*)```/g)].map((found) => found[1]);
  expect(rules.length).toBeGreaterThan(1);
  const optimized = await (await chainOf('Exp', 'Log', 'Tanh')).optimize({ rules, verify: true });
  expect(operatorsOf(optimized)).toEqual(['Tanh']);
});

test('a rule sees what the standard passes leave', async () => {
  const rules = ['rule r { Cos(Neg(%x)) -> Cos(%x) }'];
  expect(operatorsOf(await (await chainOf('Neg', 'Identity', 'Cos')).optimize({ rules }))).toEqual(['Cos']);
});

test('a faulty text is located', async () => {
  const rules = ['rule r { Abs(Neg(%x)) -> Abs(%x) }', 'rule s {\n Abs(%x) -> %y }'];
  await expectFailure((await chainOf('Abs')).optimize({ rules }), 'invalid-argument', /rule text 2, line 2, column 13/);
});

test('verification blames a rule that changes the answer', async () => {
  const options = { rules: ['rule wrong { Abs(%x) -> %x }'], verify: true };
  await expectFailure((await chainOf('Abs')).optimize(options), 'verification-failed', /"user-rules"/);
});

test('a rule that a standard pass undoes is stopped with a warning, and works without that pass', async () => {
  const model = await chainOf('Relu');
  const rules = ['rule spell-out { Relu(%x) -> Max(%x, 0) }'];
  const { report } = await model.optimize({ rules, verify: true });
  const warning = report.passes.flatMap(({ remarks }) => remarks).find(({ kind }) => kind === 'warning');
  expect(warning.message).toMatch(/"spell-out".*"fuse-clamps"/);
  expect(report.verification.decibels).toBe(Infinity);
  expect(operatorsOf(await model.optimize({ rules, skip: ['fuse-clamps'] }))).toEqual(['Max']);
});
