// Runs the examples in the manual, on the built-in sample.
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'netfold';
import { distDir, root } from '../support/environment.js';
import { runNode, samplePath, scratchFolders } from '../support/helpers.js';
import { RECIPE_MODELS } from '../tasks/models.js';

const png = readFileSync(join(root, 'web/app/public/sample/images.png'));
const cwd = scratchFolders()({
  'model.onnx': readFileSync(samplePath),
  'photo.png': png,
  'photos/1.png': png,
  ...RECIPE_MODELS,
});
const node = (...args) => runNode(args, { cwd });

function examples(page, language) {
  const text = readFileSync(join(root, 'docs', page), 'utf8');
  return [...text.matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\``, 'gms'))].map(([, code]) => code);
}

beforeAll(async () => {
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(root, join(cwd, 'node_modules/netfold'));
  writeFileSync(join(cwd, 'small.nfm'), await (await load(samplePath)).save());
});

test.each([
  '../README.md',
  'api.md',
  'data.md',
  'deploying.md',
  'onnxruntime.md',
  'tasks.md',
  'tuning.md',
  'verdict.md',
])('the JavaScript in %s runs', (page) => {
  const printed = examples(page, 'js').map((code) => node('--input-type=module', '-e', code));
  expect(printed).not.toEqual([]);
  expect(printed).not.toContain('');
});

test('the lines in command.md run', () => {
  const lines = examples('command.md', 'sh').flatMap((code) => code.trim().split('\n'));
  expect(lines.length).toBeGreaterThan(5);
  for (const line of lines) expect(node(join(distDir, 'cli/main.js'), ...line.split(' ').slice(1))).not.toBe('');
});
