// Holds netfold to LiteRT's outputs for small models: as loaded, after optimize, save and load, and exported to ONNX.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'netfold';
import { differences } from '../onnx/agreement.js';
import { decodeTensors, mapValues, runExports, runSaved, writeSuite } from '../onnx/suite.js';

/** Each element is within its output's tolerance, which the reference worked out with the output. */
function withinOwnTolerance(expected, actual) {
  const isNear = (a, b) => a === b || Math.abs(Number(a - b)) <= expected.tolerance;
  const at = expected.data.findIndex((value, i) => !isNear(value, actual.data[i]));
  return at < 0 ? undefined : `has ${actual.data[at]} at ${at}, not ${expected.data[at]} ± ${expected.tolerance}`;
}

function decoded({ runs, tolerances, ...rest }) {
  const run = mapValues(runs[0], decodeTensors);
  for (const [name, tolerance] of Object.entries(tolerances)) run.outputs[name].tolerance = tolerance;
  return { ...rest, runs: [run] };
}

/** Gives a sentence for each fault and for each refusal. `folder` is an empty one, for the exports. */
export async function compareWithLiteRt(graphs, folder) {
  const cases = graphs.map(decoded);
  const [faults, refusals] = [[], []];
  const note = (list, each, stage, text) => list.push(`${each.name} (${each.operators.join(' ')}), ${stage}: ${text}`);
  const compare = (each, stage, results) => {
    for (const text of differences(each, results, withinOwnTolerance)) note(faults, each, stage, text);
  };

  for (const each of cases) {
    const models = [];
    const keep = async (making) => models[models.push(await making) - 1];
    let stage = 'as loaded';
    try {
      const model = await keep(load(new Uint8Array(Buffer.from(each.model, 'base64'))));
      compare(each, stage, await runSaved(model, each));
      stage = 'optimized';
      const reloaded = await keep(load(await (await keep(model.optimize())).save()));
      compare(each, stage, await runSaved(reloaded, each));
      stage = 'exported';
      writeFileSync(join(folder, `${each.name}.onnx`), await reloaded.save({ format: 'onnx' }));
    } catch (error) {
      const isRefusal = error.code === 'unsupported-feature' && stage !== 'optimized';
      note(isRefusal ? refusals : faults, each, stage, `${error.code}: ${error.message}`);
    }
    for (const model of models) model.dispose();
  }

  const exported = runExports(writeSuite(folder, cases), folder);
  for (const each of cases.filter(({ name }) => exported.has(name))) {
    const { error, runs } = exported.get(each.name);
    if (error) note(faults, each, 'exported', error);
    else compare(each, 'exported', [runs[0].outputs]);
  }
  return { faults, refusals };
}
