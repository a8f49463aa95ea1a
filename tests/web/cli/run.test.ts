// The answers of `netfold run`.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { encode } from '@cwasm/lodepng';
import { decodeImage, load } from 'netfold';
import { toNpy } from '../../../web/cli/npz.js';
import { distDir } from '../support/environment.js';
import { scratchFolders } from '../support/helpers.js';
import { writeOnnx } from '../support/onnx-writer.js';
import { detectorModel, enhancerModel, segmenterModel, trackerModel } from '../tasks/models.js';

const ROW = ['float32', [1, 2]];
const COLOR = [200, 100, 50, 255];
const photo = encode({
  width: 128,
  height: 64,
  data: Uint8Array.from({ length: 128 * 64 * 4 }, (_, i) => COLOR[i % 4]),
});
const cwd = scratchFolders()({
  'a.png': photo,
  'b.png': photo,
  'labels.txt': 'cat\ndog\x1b[2J\n',
  'settings.json': '{"task": {"kind": "detect", "threshold": 0.95}, "output": "strict.nfm"}',
  'detector.onnx': detectorModel(),
  'segmenter.onnx': segmenterModel(),
  'enhancer.onnx': enhancerModel(),
  'tracker.onnx': trackerModel(),
  'sum.onnx': writeOnnx({
    inputs: { x: ROW, state: ROW },
    outputs: { y: ROW, state_out: ROW },
    nodes: [
      { op: 'Add', inputs: ['x', 'state'], output: 'state_out' },
      { op: 'Relu', inputs: ['state_out'], output: 'y' },
    ],
  }),
  'frames.npy': toNpy({ type: 'float32', dims: [3, 2], data: Float32Array.of(1, 0, 2, 0, 3, 0) }),
});

const netfold = (line) =>
  spawnSync(process.execPath, [join(distDir, 'cli/main.js'), ...line.split(' ')], { cwd, encoding: 'utf8' });

async function colorsIn(name) {
  const { width, data } = await decodeImage(join(cwd, name));
  return (x, y) => [...data.subarray((y * width + x) * 4, (y * width + x + 1) * 4)];
}

test('boxes are listed with their labels as text, and drawn', async () => {
  const { stdout, stderr } = netfold('run detector.onnx a.png --labels labels.txt -o boxes.png');
  expect(stdout).toMatch(/1 +0\.9 +48\.0 +24\.0 +32\.0 +16\.0 +dog\\u001b\[2J\n$/);
  expect(stderr).toMatch(/^Guessed the preprocessing: letterbox/);
  const colorAt = await colorsIn('boxes.png');
  expect([colorAt(47, 30), colorAt(49, 30), colorAt(80, 30)]).toEqual([COLOR, COLOR, COLOR]);
  expect(colorAt(48, 30)).toEqual(colorAt(79, 39));
  expect(colorAt(48, 30)).not.toEqual(COLOR);
});

test('JSON has the answer and the outputs of one picture, or the answers of several', () => {
  const boxes = [{ x: 48, y: 24, width: 32, height: 16, index: 1 }];
  const one = JSON.parse(netfold('run detector.onnx x=a.png --json').stdout);
  expect(one).toMatchObject({ task: { kind: 'detect' }, boxes, outputs: { output0: { dims: [1, 6, 21] } } });
  expect(JSON.parse(netfold('run detector.onnx a.png b.png --json').stdout).results).toMatchObject([
    { input: 'a.png', boxes },
    { input: 'b.png', boxes },
  ]);
});

test('a mask is summed up, a picture is saved, and a doubt is told', async () => {
  expect(netfold('run segmenter.onnx a.png').stdout).toMatch(/128x64 pixels\n.*\n +1 +100\.0%\n$/);
  expect(netfold('run enhancer.onnx a.png -o made.png').stderr).toMatch(/Guessed the task: image\. .* may be a mask/);
  expect((await colorsIn('made.png'))(31, 31)).toEqual([50, 100, 200, 255]);
});

test('--task overrides the task, and a settings file saves it', () => {
  expect(netfold('optimize detector.onnx --config settings.json').status).toBe(0);
  expect(netfold('run strict.nfm a.png').stdout).toBe('  No box scores 0.95 or more.\n');
  expect(netfold('run strict.nfm a.png --task threshold=0.5').stdout).toMatch(/48\.0/);
  expect(netfold('run strict.nfm a.png --task tensors').stdout).toMatch(/^output0: float32\[1,6,21\]/);
});

test('each input of a tracker gets its own files', async () => {
  const line =
    'optimize tracker.onnx -o t.nfm --preset raw --no-fallback --calibrate template=a.png --calibrate search=b.png';
  expect(netfold(line).status).toBe(0);
  expect((await load(join(cwd, 't.nfm'))).otherPreprocessing).toMatchObject([{ input: 'search', std: [1, 1, 1] }]);
  const { outputs } = JSON.parse(netfold('run t.nfm search=b.png template=a.png --json').stdout);
  expect(outputs.b.data).toEqual(COLOR.slice(0, 3).map((level) => expect.closeTo(level, -0.5)));
});

test('a stream answers each row of an array, with its state carried', () => {
  const { frames } = JSON.parse(netfold('run sum.onnx frames.npy --json').stdout);
  expect(frames.map(({ outputs }) => outputs.y.data[0])).toEqual([1, 3, 6]);
});

test('a file that is no picture is named', () => {
  const failure = { status: 3, stderr: expect.stringMatching(/error: "labels.txt": the file is not a picture/) };
  expect(netfold('run detector.onnx a.png labels.txt')).toMatchObject(failure);
});

test.each([
  ['run detector.onnx a.png b.png -o no.png', /one picture/],
  ['run detector.onnx -o no.png', /draws on a picture/],
  ['run detector.onnx a.png --task tensors -o no.png', /cannot be drawn/],
  ['run detector.onnx a.png -o a.png', /overwrite the input/],
])('"%s" is refused', (line, message) => {
  expect(netfold(line)).toMatchObject({ status: 2, stderr: expect.stringMatching(message) });
  expect(existsSync(join(cwd, 'no.png'))).toBe(false);
});
