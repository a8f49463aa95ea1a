// npm run test:large. Installing from git builds what is committed, which takes minutes.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { condaPrefix } from '../../../tools/setup/conda.js';
import { root } from '../support/environment.js';
import { scratchFolders } from '../support/helpers.js';
import { AFFINE_RESULT } from '../support/onnx-writer.js';
import { PROJECT, testEntries } from './installed.js';

const cwd = scratchFolders()({ ...PROJECT, 'x.json': '{"x": {"dims": [1, 2], "data": [1, 2]}}' });
const run = (program, ...args) => execFileSync(program, args, { cwd, encoding: 'utf8', stdio: 'pipe' });

beforeAll(() => void run('npm', 'install', '--no-audit', `git+${pathToFileURL(root).href}`), 3_600_000);

testEntries(cwd);

test('the command converts and runs a model in this Node and in Node 24', async () => {
  const node24 = join(await condaPrefix('node', ['nodejs=24']), 'bin/node');
  const command = 'node_modules/netfold/dist/cli/main.js';
  for (const node of [process.execPath, node24]) {
    run(node, command, 'optimize', 'model.onnx', '-o', 'm.nfm');
    const { outputs } = JSON.parse(run(node, command, 'run', 'm.nfm', 'x.json', '--threads', '2', '--json'));
    expect(outputs.y.data).toEqual(AFFINE_RESULT);
  }
}, 1_800_000);
