// Holds netfold to LiteRT's outputs for small models: as loaded, after optimize, save and load, and as exports of both.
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

  const exports = [];
  for (const each of cases) {
    const models = [];
    const keep = (model) => models[models.push(model) - 1];
    /** Gives false if the model was refused or failed. */
    const attempt = (stage, mayRefuse, work) =>
      work(stage).then(
        () => true,
        (error) => {
          const list = mayRefuse && error.code === 'unsupported-feature' ? refusals : faults;
          note(list, each, stage, `${error.code}: ${error.message}`);
          return false;
        },
      );
    const check = async (stage, model) => {
      compare(each, stage, await runSaved(keep(model), each));
      await attempt(`${stage} and exported`, true, async (exportStage) => {
        const name = `${exports.length}`;
        writeFileSync(join(folder, `${name}.onnx`), await model.save({ format: 'onnx' }));
        exports.push({ name, runs: each.runs, each, stage: exportStage });
      });
    };
    const file = new Uint8Array(Buffer.from(each.model, 'base64'));
    if (await attempt('loaded', true, async (stage) => check(stage, await load(file)))) {
      await attempt('optimized', false, async (stage) =>
        check(stage, await load(await keep(await models[0].optimize()).save())),
      );
    }
    for (const model of models) model.dispose();
  }

  const results = runExports(writeSuite(folder, exports), folder);
  for (const { name, each, stage } of exports) {
    const { error, runs } = results.get(name);
    if (error) note(faults, each, stage, error);
    else compare(each, stage, [runs[0].outputs]);
  }
  return { faults, refusals };
}
