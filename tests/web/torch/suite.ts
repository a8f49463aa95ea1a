// Runs the scripts of this folder, and holds netfold to the outputs that PyTorch gave.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from '@jest/globals';
import { load } from 'netfold';
import { cacheEntry, ensure } from '../../../tools/lib/cache.js';
import { differences, withinDecibels } from '../onnx/agreement.js';
import { readSuite, requireSettled, runSaved } from '../onnx/suite.js';
import { python, root } from '../support/environment.js';

const SCRIPTS = join(root, 'tests/web/torch');

/** The folder that a script writes. It is cached until the script or its Python changes. */
export function folderOf(script, args = [], interpreter = python) {
  const sources = [script, 'saving'].map((name) => readFileSync(join(SCRIPTS, `${name}.py`), 'utf8'));
  const folder = cacheEntry(`references/torch-${[script, ...args].join('-')}`, [interpreter, sources]);
  return ensure(folder, `Running ${script}.py`, async () => {
    mkdirSync(folder, { recursive: true });
    execFileSync(interpreter, ['-B', join(SCRIPTS, `${script}.py`), folder, ...args], { stdio: 'pipe' });
  });
}

/** Empty without that Python, in which case `describeWith` skips the suite. */
export async function casesOf(script, args = [], interpreter = python) {
  return interpreter ? readSuite(await folderOf(script, args, interpreter)).cases : [];
}

const UNCOUNTED = ['Transpose', 'Reshape', 'Squeeze', 'Unsqueeze', 'Flatten'];

async function computeNodesOf(path) {
  using model = await load(path);
  using optimized = await model.optimize();
  return optimized.summary().nodes.filter(({ op }) => !UNCOUNTED.includes(op)).length;
}

export function testAgainstOnnx(cases) {
  test.each(cases.filter(({ name, onnx }) => onnx && name.endsWith('exported')))(
    '$name has no more compute nodes than its ONNX export',
    async ({ model, onnx }) =>
      expect(await computeNodesOf(model)).toBeLessThanOrEqual(await computeNodesOf(join(dirname(model), onnx))),
    600_000,
  );
}

/** The mappings that docs/operators.md lists, and of which no case calls any operator. */
export function untestedMappings(cases) {
  const called = new Set(cases.flatMap(({ operators }) => operators).flatMap((name) => [name, name.replace(/_$/, '')]));
  const table = readFileSync(join(root, 'docs/operators.md'), 'utf8').split('## PyTorch')[1];
  const rows = Array.from(table.matchAll(/`(.+)`/g), ([, names]) => names);
  expect(rows.length).toBeGreaterThan(200);
  return rows.filter((names) => !names.split(' ').some((name) => called.has(name)));
}

/** As loaded, and after optimize, save and load. */
export function testAgainstPyTorch(cases) {
  test.each(cases)(
    '$name',
    async (each) => {
      const agree = withinDecibels(each.decibels ?? 80);
      using model = await load(each.model, each.options);
      expect(differences(each, await runSaved(model, each), agree)).toEqual([]);
      using optimized = await model.optimize();
      requireSettled(optimized);
      expect(differences(each, await runSaved(optimized, each), agree)).toEqual([]);
    },
    600_000,
  );
}
