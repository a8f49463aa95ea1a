// The packed package, unpacked into a project outside the checkout.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { root } from '../support/environment.js';
import { runNode, scratchFolders } from '../support/helpers.js';
import { PROJECT, testEntries, tool } from './installed.js';

const manifest = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
const project = scratchFolders()(PROJECT);
const installed = join(project, 'node_modules/netfold');
const node = (...args) => runNode(args, { cwd: project });
let tarball;

beforeAll(() => {
  const packed = execFileSync('npm', ['pack', '--ignore-scripts', '--silent', '--pack-destination', project], {
    cwd: root,
  });
  tarball = join(project, String(packed).trim());
  mkdirSync(installed, { recursive: true });
  execFileSync('tar', ['-xzf', tarball, '-C', installed, '--strip-components=1']);
  // Only what the package declares, as an install would give, but without a download.
  for (const name of Object.keys(manifest.dependencies)) {
    mkdirSync(dirname(join(project, 'node_modules', name)), { recursive: true });
    symlinkSync(tool(name), join(project, 'node_modules', name));
  }
  mkdirSync(join(project, 'node_modules/.bin'));
  symlinkSync(join(installed, manifest.bin.netfold), join(project, 'node_modules/.bin/netfold'));
});

test('it ships the command, the page and the licences, and passes publint and are-the-types-wrong', () => {
  const shipped = ['LICENSE', 'dist/app/index.html', 'dist/wasm/THIRD-PARTY-LICENSES.txt'];
  expect(shipped.filter((file) => !existsSync(join(installed, file)))).toEqual([]);
  expect(node(tool('.bin/publint'), 'run', '--level=warning', '--strict', tarball)).toMatch(/All good/);
  expect(node(tool('.bin/attw'), '--profile', 'esm-only', '--no-definitely-typed', tarball)).toMatch(
    /netfold\/runtime/,
  );
});

testEntries(project);
