// Puts a suite of ONNX graphs through netfold, and gives a verdict on each.
import { copyFileSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'netfold';
import { createSession } from 'netfold/runtime';
import { differences, withinTolerance } from '../onnx/agreement.js';
import { requireSettled, runExports, runSaved } from '../onnx/suite.js';
import { root } from '../support/environment.js';
import { samplePath } from '../support/helpers.js';

export const scriptPath = (name) => join(root, 'tests/web/differential/onnx', name);

const isRefusal = (error) => ['unsupported-operator', 'unsupported-feature'].includes(error.code);
const hasEmptyTensor = ({ runs }) =>
  runs.some(({ inputs, outputs }) => Object.values({ ...inputs, ...outputs }).some(({ data }) => data.length === 0));
/** The few nodes that onnxruntime refuses to run on an empty tensor, as docs/onnx.md says. */
const isLimitOfExports = (message, each) =>
  /while running (Reshape|LayerNormalization|GlobalAveragePool) node/.test(message) && hasEmptyTensor(each);
const outputsOf = ({ runs }) => runs.map(({ outputs }) => outputs);

/** The first way in which the results differ from the outputs that `expected` has for the case. */
function mismatch({ tolerances }, expected, results) {
  const compare = (wanted, given, { run, name }) => withinTolerance(0, tolerances[run][name])(wanted, given);
  return differences(expected, results, compare)[0];
}

/** The outputs at each stage, as far as netfold got, and the error that stopped it. The export is left in `exports`. */
async function runStages(each, exports) {
  const results = {};
  const models = [];
  let stage = 'as loaded';
  try {
    models.push(await load(readFileSync(each.model)));
    results[stage] = await runSaved(models[0], each);
    stage = 'optimized';
    models.push(await models[0].optimize());
    requireSettled(models[1]);
    models.push(await load(await models[1].save()));
    results[stage] = await runSaved(models[2], each);
    stage = 'exported';
    writeFileSync(join(exports, `${each.name}.onnx`), await models[1].save({ format: 'onnx' }));
    return { each, results };
  } catch (error) {
    // What loads must also run and optimize.
    const mayRefuse = models.length === 0 || stage === 'exported';
    return { each, results, [mayRefuse && isRefusal(error) ? 'refusal' : 'fault']: `${stage}: ${error.message}` };
  } finally {
    for (const model of models) model.dispose();
  }
}

async function runAll(suite, exports) {
  // While these live, so do their WebAssembly instances, which take longer to start than a graph to run.
  const anchor = await load(samplePath);
  const session = await createSession(await anchor.save());
  const trials = [];
  for (const each of suite.cases) trials.push(await runStages(each, exports));
  session.dispose();
  anchor.dispose();
  return trials;
}

function firstMismatch({ each, results }, ...references) {
  for (const [stage, outputs] of Object.entries(results)) {
    const found = references.map((reference) => mismatch(each, reference, outputs));
    if (found.every(Boolean)) return `${stage}: ${found[0]}`;
  }
}

/**
 * A verdict has a `fault`, a `refusal`, or neither. It is `overruled` if netfold differs from onnxruntime, and onnx's
 * reference evaluator sides with netfold.
 */
export async function tryGraphs(suite, folder) {
  const [exports, disputes] = ['exports-', 'disputes-'].map((prefix) => mkdtempSync(join(folder, prefix)));
  const trials = await runAll(suite, exports);
  const exported = runExports(suite, exports, scriptPath('rerun'), 'onnxruntime');
  for (const trial of trials) {
    const result = exported.get(trial.each.name);
    if (result?.error)
      trial[isLimitOfExports(result.error, trial.each) ? 'refusal' : 'fault'] = `exported: ${result.error}`;
    else if (result) trial.results.exported = outputsOf(result);
  }

  const disputed = trials.filter((trial) => !trial.fault && firstMismatch(trial, trial.each));
  for (const { each } of disputed) copyFileSync(each.model, join(disputes, `${each.name}.onnx`));
  const opinions = disputed.length > 0 ? runExports(suite, disputes, scriptPath('rerun'), 'reference') : new Map();
  for (const trial of disputed) {
    const opinion = opinions.get(trial.each.name);
    trial.fault = firstMismatch(trial, trial.each, ...(opinion.error ? [] : [opinion]));
    trial.overruled = !trial.fault;
  }
  return trials.map(({ each: { name, form, model }, fault, refusal, overruled }) => {
    return { name, form, model, fault, refusal, overruled };
  });
}
