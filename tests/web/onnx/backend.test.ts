import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from '@jest/globals';
import { describeWith } from '../support/environment.js';
import { scratchFolders } from '../support/helpers.js';
import { differences, withinTolerance } from './agreement.js';
import { referenceSuite, runExports, runSaved, withOptimized } from './suite.js';

/** Raise it as more pass; docs/onnx.md states it. */
const PASSING = 1440;
/** The tolerance of ONNX's own test runner. */
const compare = withinTolerance(1e-3, 1e-7);

describeWith(['python'], "ONNX's backend cases", () => {
  const suite = referenceSuite('backend');
  const exports = scratchFolders()();
  const passed = [];
  const faults = [];

  beforeAll(async () => {
    for (const each of suite.cases) {
      try {
        await withOptimized(each.model, async (model) => {
          const found = differences(each, await runSaved(model, each), compare);
          if (found.length > 0) return faults.push(`${each.name}: ${found[0]}`);
          writeFileSync(join(exports, `${each.name}.onnx`), await model.save({ format: 'onnx' }));
          passed.push(each);
        });
      } catch (error) {
        const isRefusal = ['unsupported-operator', 'unsupported-feature'].includes(error.code);
        if (!isRefusal) faults.push(`${each.name}: ${error.message}`);
      }
    }
  }, 600_000);

  test('each passes after optimize and save, or is refused as unsupported', () => {
    expect(faults).toEqual([]);
  });

  test(`at least ${PASSING} pass`, () => {
    expect(passed.length).toBeGreaterThanOrEqual(PASSING);
  });

  test('the exports of those that pass satisfy the checker, and pass in onnxruntime', () => {
    const results = runExports(suite, exports);
    const faultsOf = (each) => {
      const { error, runs } = results.get(each.name);
      const outputs = runs.map((run) => run.outputs);
      // onnxruntime draws other numbers than the reference, so only their types and shapes can agree.
      const agree = each.draws ? () => undefined : compare;
      return (error ? [error] : differences(each, outputs, agree)).map((fault) => `${each.name}: ${fault}`);
    };
    expect(passed.flatMap(faultsOf)).toEqual([]);
  });
});
