// Relaxed SIMD may give other results on Arm than on x86, and the kernels must be right with either.
import { execFileSync } from 'node:child_process';
import { armCommand, describeWith, root } from '../support/environment.js';
import { testEngine } from './cases.js';

const SCRIPT = `
  import { json } from 'node:stream/consumers';
  import * as netfold from 'netfold';
  import { runCases } from './tests/web/engines/run-cases.js';
  console.log(JSON.stringify({ arch: process.arch, results: await runCases(netfold, await json(process.stdin)) }));`;

describeWith(['arm', 'shared', 'python'], 'Node on Arm', () => {
  testEngine('relaxed', (cases) => {
    const [qemu, ...args] = armCommand;
    const options = { cwd: root, input: JSON.stringify(cases), maxBuffer: 2 ** 28, timeout: 850_000 };
    const { arch, results } = JSON.parse(execFileSync(qemu, [...args, '--input-type=module', '-e', SCRIPT], options));
    expect(arch).toBe('arm64');
    return results;
  });
});
