// On Arm, V8's baseline tier adds pairs of products in 16 bits, and only its optimizing tier uses SDOT.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { load } from 'netfold';
import { armCommand, describeWith, root } from '../support/environment.js';
import { scratchFolders } from '../support/helpers.js';
import { writeOnnx } from '../support/onnx-writer.js';

const [ROWS, DEPTH, COLUMNS] = [5, 64, 9];
const STEP = 8191;
const table = (rows, columns, at) =>
  Array.from({ length: rows }, (_, i) => Array.from({ length: columns }, (_, j) => at(i, j)));
const scattered = (i, j) => ((i * 89 + j * j * 57) % 255) - 127;

const X = table(ROWS, DEPTH, (i, k) => [-128, 127][i] ?? scattered(i, k));
/** Each has a row for each column of the result. Only the last could overflow 16 bits. */
const WEIGHTS = {
  symmetric: table(COLUMNS, DEPTH, (j, k) => [-127, 127][j] ?? scattered(j + 7, k)),
  apart: table(COLUMNS, DEPTH, (j, k) => (k % 2 === 0 ? -128 : scattered(j, k))),
  adjacent: table(COLUMNS, DEPTH, (j, k) => (k < 20 ? -128 : scattered(j, k))),
};

function expected(weights) {
  const sums = X.flatMap((row) => weights.map((column) => row.reduce((sum, x, k) => sum + x * column[k], 0)));
  return sums.map((sum) => Math.min(Math.max(Math.round(sum / STEP), -128), 127) * STEP + 0);
}

async function saved(weights) {
  const rounded = (input, scale, output) => [
    { op: 'QuantizeLinear', inputs: [input, scale, 'zero'], output: `${input}Codes` },
    { op: 'DequantizeLinear', inputs: [`${input}Codes`, scale, 'zero'], output },
  ];
  const file = writeOnnx({
    inputs: { x: ['float32', [ROWS, DEPTH]] },
    outputs: { y: ['float32', [ROWS, COLUMNS]] },
    weights: {
      one: { dims: [], data: [1] },
      step: { dims: [], data: [STEP] },
      zero: { dims: [], data: [0], type: 'int8' },
      wCodes: { dims: [COLUMNS, DEPTH], data: weights.flat(), type: 'int8' },
    },
    nodes: [
      ...rounded('x', 'one', 'rows'),
      { op: 'DequantizeLinear', inputs: ['wCodes', 'one', 'zero'], output: 'w' },
      { op: 'Gemm', inputs: ['rows', 'w'], output: 'sums', integers: { transB: 1 } },
      ...rounded('sums', 'step', 'y'),
    ],
  });
  return (await (await load(file)).optimize()).save();
}

const scriptFor = (paths) => `
  import { createSession } from 'netfold/runtime';
  const feeds = { x: { type: 'float32', dims: [${ROWS}, ${DEPTH}], data: Float32Array.of(${X.flat()}) } };
  const results = [];
  for (const path of ${JSON.stringify(paths)}) {
    const session = await createSession(path);
    const { steps } = await session.profile(feeds, { runs: 1 });
    const { y } = await session.run(feeds);
    results.push({ kernel: steps.find(({ op }) => op.startsWith('Linear')).kernel, y: [...y.data] });
  }
  console.log(JSON.stringify(results));`;

const folderOf = scratchFolders();

describeWith(['arm'], "Arm's dot product of bytes", () => {
  const paths = [];
  beforeAll(async () => {
    for (const weights of Object.values(WEIGHTS)) {
      paths.push(join(folderOf({ 'model.nfm': await saved(weights) }), 'model.nfm'));
    }
  });

  test.each([
    ['with SDOT, as V8 starts', 'neoverse-n1', []],
    ['with SDOT, in optimized code', 'neoverse-n1', ['--no-liftoff']],
    ['without SDOT', 'cortex-a72', ['--no-liftoff']],
  ])('is chosen where it is exact: %s', (_, processor, flags) => {
    const [qemu, ...node] = armCommand;
    const args = ['-cpu', processor, ...node, ...flags, '--input-type=module', '-e', scriptFor(paths)];
    expect(JSON.parse(execFileSync(qemu, args, { cwd: root, timeout: 110_000 }))).toEqual([
      { kernel: 'xnnpack-linear-i8', y: expected(WEIGHTS.symmetric) },
      { kernel: 'xnnpack-linear-i8', y: expected(WEIGHTS.apart) },
      { kernel: 'gemm-i8', y: expected(WEIGHTS.adjacent) },
    ]);
  });
});
