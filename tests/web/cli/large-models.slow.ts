// npm run test:large. Needs 3 GB of memory.
import { readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { spawnSync } from 'node:child_process';
import { describeWith, root, runPython } from '../support/environment.js';
import { scratchFolders } from '../support/helpers.js';

const TELL_PEAK = 'data:text/javascript,process.on("exit", () => console.error(process.resourceUsage().maxRSS))';

describeWith(['python'], 'netfold optimize', () => {
  const makeFolder = scratchFolders();

  test.each([
    ['conv', 'inline', 500],
    ['conv', 'external', 500],
    ['matmul', 'inline', 500],
    ['matmul', 'external', 500],
    ['conv', 'inline', 1000],
    ['matmul', 'external', 1000],
  ])(
    'folds, verifies and saves a %s model, %s, of %d MB, with a peak of at most 3 times that',
    (kind, storage, megabytes) => {
      const cwd = makeFolder();
      runPython('tests/web/cli/large_models.py', join(cwd, 'in.onnx'), kind, storage, String(megabytes));
      const bytes = readdirSync(cwd).reduce((sum, name) => sum + statSync(join(cwd, name)).size, 0);
      const netfold = (...args) => {
        const command = ['--import', TELL_PEAK, join(root, 'dist/cli/main.js'), ...args, '--json'];
        const { status, stdout, stderr } = spawnSync(process.execPath, command, { cwd, encoding: 'utf8' });
        expect([status, stderr]).toEqual([0, expect.stringMatching(/^\d+\n$/)]);
        return { ...JSON.parse(stdout), peak: 1024 * Number(stderr) };
      };

      const { input, output, report, peak } = netfold('optimize', 'in.onnx', '-o', 'out.nfm');
      expect([report.verification.samples, report.verification.notRunBecause]).toEqual([2, undefined]);
      expect(output.nodes).toBeLessThan(input.nodes / 2);
      expect(peak / bytes).toBeLessThanOrEqual(3);
      // Opening the file checks its checksum.
      expect(netfold('inspect', 'out.nfm').totals.weightBytes).toBeGreaterThan(0.99 * bytes);
      rmSync(cwd, { recursive: true });
    },
    900_000,
  );
});
