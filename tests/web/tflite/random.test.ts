// Random chains of TFLite operators beside LiteRT. NETFOLD_GRAPHS says how many, and NETFOLD_SEED which.
import { expect, test } from '@jest/globals';
import { setting } from '../../../tools/lib/paths.js';
import { describeWith, runPython } from '../support/environment.js';
import { scratchFolders } from '../support/helpers.js';
import { compareWithLiteRt } from './differential.js';

const COUNT = Number(setting('NETFOLD_GRAPHS') ?? 300);
const SEED = setting('NETFOLD_SEED') ?? '1';
const BATCH = 500;

describeWith(['python'], `${COUNT} random TFLite graphs of seed ${SEED}`, () => {
  const newFolder = scratchFolders();
  const firsts = Array.from({ length: Math.ceil(COUNT / BATCH) }, (_, batch) => batch * BATCH);
  const refused = [];

  test.each(firsts)(
    'those from number %i on agree with LiteRT',
    async (first) => {
      const count = Math.min(BATCH, COUNT - first);
      const graphs = JSON.parse(runPython('-B', 'tests/web/tflite/random_graphs.py', SEED, `${first}`, `${count}`));
      expect(graphs).toHaveLength(count);
      const { faults, refusals } = await compareWithLiteRt(graphs, newFolder());
      refused.push(...refusals);
      expect(faults).toEqual([]);
    },
    600_000,
  );

  test('at most one in a hundred is refused as unsupported', () => {
    process.stderr.write(`${refused.length} of ${COUNT} random TFLite graphs were refused.\n`);
    expect(refused.length > Math.ceil(COUNT / 100) ? refused : []).toEqual([]);
  });
});
