import { expect, test } from '@jest/globals';
import { sharedPath } from '../support/environment.js';
import { decibelsOf, differences } from './agreement.js';
import { referenceSuite, runSaved, withOptimized } from './suite.js';

/**
 * Tests that shared models, once onnxruntime's quantize_static has written them, optimize, save and run. Each output
 * must be as near to onnxruntime's as its optimized run is, within 6 dB, or at 30 dB. Without names, all are tested.
 * Only those that match `mayFail` may be ones that onnxruntime cannot quantize or run.
 */
export function testQuantizedModels(names, mayFail = undefined) {
  const { cases } = referenceSuite('quantized_models', sharedPath(), ...names);
  const twinOf = ({ name }) => cases.find((each) => each.name === `${name} optimized`);

  test('onnxruntime quantizes them', () => {
    const failed = cases.filter(({ name, error }) => error && !mayFail?.test(name));
    expect(failed.map(({ name, error }) => `${name}: ${error}`)).toEqual([]);
  });

  test.each(cases.filter(twinOf))('$name is as near to onnxruntime as that is to itself', async (each) => {
    const results = await withOptimized(each.model, (model) => runSaved(model, each));
    expect(differences(each, results, () => undefined)).toEqual([]);
    const [plain, optimized] = [each, twinOf(each)].map(({ runs }) => runs.map(({ outputs }) => outputs));
    const shortfalls = Object.keys(plain[0]).flatMap((name) => {
      const joined = (runs) => runs.flatMap((outputs) => Array.from(outputs[name].data));
      const [ours, theirs] = [results, optimized].map((runs) => decibelsOf(joined(plain), joined(runs)));
      return ours >= Math.min(30, theirs - 6) ? [] : [`${name} has ${ours} dB, and onnxruntime's ${theirs}`];
    });
    expect(shortfalls).toEqual([]);
  });
}
