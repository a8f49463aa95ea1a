// Random ONNX graphs against onnxruntime. NETFOLD_GRAPHS says how many, and NETFOLD_SEED which is the first.
import { beforeAll, expect, test } from '@jest/globals';
import { referenceSuite } from '../onnx/suite.js';
import { describeWith } from '../support/environment.js';
import { scratchFolders } from '../support/helpers.js';
import { scriptPath, tryGraphs } from './trial.js';

const GRAPHS = Number(process.env.NETFOLD_GRAPHS ?? 300);
const SEED = Number(process.env.NETFOLD_SEED ?? 0);
const BATCH = 1000;

describeWith(['python'], `${GRAPHS} random ONNX graphs from seed ${SEED}`, () => {
  const newFolder = scratchFolders();
  const verdicts = [];
  const having = (key) => verdicts.filter((verdict) => verdict[key]);

  beforeAll(
    async () => {
      for (let done = 0; done < GRAPHS; done += BATCH) {
        const suite = referenceSuite(scriptPath('generate'), `${SEED + done}`, `${Math.min(BATCH, GRAPHS - done)}`);
        verdicts.push(...(await tryGraphs(suite, newFolder())));
        const counts = ['fault', 'refusal', 'overruled'].map((key) => `${key}: ${having(key).length}`);
        process.stderr.write(`ONNX graphs: ${verdicts.length}, ${counts.join(', ')}\n`);
      }
    },
    120_000 + 1000 * GRAPHS,
  );

  test('each matches as loaded, after optimize, save and load, and as an export that passes the checker', () => {
    expect(verdicts).toHaveLength(GRAPHS);
    expect(having('fault').map(({ model, fault }) => `${model} ${fault}`)).toEqual([]);
  });

  // A few more are allowed, so that one seed can be run alone.
  test('at most one in 30 is refused as unsupported', () => {
    expect(having('refusal').slice(2 + GRAPHS / 30)).toEqual([]);
  });

  test("onnx's reference evaluator overrules onnxruntime on at most one in 100", () => {
    expect(having('overruled').slice(2 + GRAPHS / 100)).toEqual([]);
  });
});
