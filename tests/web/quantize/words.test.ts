// What the command says of a quantized model, and its exit code.
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { distDir } from '../support/environment.js';
import { scratchFolders } from '../support/helpers.js';
import { writeOnnx } from '../support/onnx-writer.js';

const makeFolder = scratchFolders();

/** `op` of a layer with weights of about this size. */
function layerThen(op, size) {
  const data = Array.from({ length: 64 * 64 }, (_, i) => size * Math.sin(i * i));
  return writeOnnx({
    inputs: { x: ['float32', [1, 64]] },
    outputs: { y: ['float32', [1, 64]] },
    weights: { w: { dims: [64, 64], data }, far: { dims: [1], data: [-1000] } },
    nodes: [
      { op: 'MatMul', inputs: ['x', 'w'], output: 'layer' },
      { op: 'Add', inputs: ['layer', 'far'], output: 'shifted' },
      { op, inputs: ['shifted'], output: 'y' },
    ],
  });
}

function quantize(model, ...flags) {
  const args = [
    join(distDir, 'cli/main.js'),
    'optimize',
    'm.onnx',
    '-o',
    'm.nfm',
    '--quantize',
    'int4-weights',
    ...flags,
  ];
  return spawnSync(process.execPath, args, { cwd: makeFolder({ 'm.onnx': model }), encoding: 'utf8' });
}

test.each([
  [[], 0, /^The budget is met: .* dB at the outputs .* on 4 generated inputs/m],
  [['--no-fallback'], 0, /^Warning: The budget is not met, and the model is not fit to use/m],
  [['--module', 'layer=int4-weights'], 1, /^Warning: .* not fit to use/m],
  [['--min-db', '200'], 1, /^Warning: The budget is not met: .* generated inputs/m],
])('a model that int4 would ruin, with %j, exits with %i', (flags, status, words) => {
  expect(quantize(layerThen('Sin', 10), ...flags)).toMatchObject({ status, stdout: expect.stringMatching(words) });
});

test('says where a model could not be measured', () => {
  const { status, stdout } = quantize(layerThen('Log', 1));
  expect([status, stdout]).toEqual([0, expect.stringMatching(/^Warning: the quantized model was not measured/m)]);
  expect(stdout).not.toContain('is met');
});
