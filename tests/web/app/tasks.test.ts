// Each task's view, and the snippets that go with it. The models are so small that their answers can be worked out.
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from '@jest/globals';
import { createPredictor } from 'netfold/predict';
import type { Page } from 'playwright-core';
import { serveStatic } from '../../../tools/lib/static-server.js';
import { describeWith, root } from '../support/environment.js';
import { runNode, samplePath, scratchFolders } from '../support/helpers.js';
import { affineModel, writeOnnx } from '../support/onnx-writer.js';
import {
  appears,
  button,
  card,
  commandOf,
  dropPaths,
  expectAccessible,
  groupOf,
  idle,
  openTab,
  PATIENCE,
  quantize,
  runCommand,
  save,
  useChromium,
  verdictOf,
} from './support.js';

const RATE = 16_000;
const WORDS = ['[PAD]', '[UNK]', 'cat', 'dog', 'kitten', 'car', 'bus', 'the', 'a'];
/** Animals point one way, and vehicles another. */
const MEANINGS = [
  [0, 0, 0],
  [0, 0, 0.1],
  [1, 0, 0],
  [0.7, 0, 0.7],
  [1, 0, 0.1],
  [0, 1, 0],
  [0, 1, 0.3],
  [0, 0, 0.1],
  [0, 0, 0.1],
];

function pixelModel(name, channels, weights) {
  return writeOnnx({
    inputs: { picture: ['float32', [1, 3, 48, 64]] },
    outputs: { [name]: ['float32', [1, channels, 48, 64]] },
    weights: { w: { dims: [channels, 3, 1, 1], data: weights } },
    nodes: [{ op: 'Conv', inputs: ['picture', 'w'], output: name }],
  });
}

const FILES = {
  // Classes 1, 2 and 3 are red, green and blue.
  'segmenter.onnx': pixelModel('mask', 4, [0, 0, 0, 1, -1, -1, -1, 1, -1, -1, -1, 1]),
  'swapper.onnx': pixelModel('swapped', 3, [0, 0, 1, 0, 1, 0, 1, 0, 0]),
  'affine.onnx': affineModel(),
  'listener.onnx': writeOnnx({
    inputs: { sound: ['float32', [1, RATE]], state: ['float32', [1, 1]] },
    outputs: { prob: ['float32', [1, 1]], state_out: ['float32', [1, 1]] },
    weights: { w: { dims: [RATE, 1], data: Array(RATE).fill(20 / RATE) }, fade: { dims: [1], data: [0.01] } },
    nodes: [
      { op: 'Abs', inputs: ['sound'], output: 'size' },
      { op: 'MatMul', inputs: ['size', 'w'], output: 'level' },
      { op: 'Mul', inputs: ['state', 'fade'], output: 'faded' },
      { op: 'Add', inputs: ['level', 'faded'], output: 'state_out' },
      { op: 'Sigmoid', inputs: ['state_out'], output: 'prob' },
    ],
  }),
  'embedder.onnx': writeOnnx({
    inputs: { input_ids: ['int64', ['batch', 'length']], attention_mask: ['int64', ['batch', 'length']] },
    outputs: { last_hidden_state: ['float32', ['batch', 'length', 32]] },
    weights: {
      table: { dims: [WORDS.length, 32], data: MEANINGS.flatMap((meaning) => [...meaning, ...Array(29).fill(0)]) },
      w: { dims: [32, 32], data: Array.from({ length: 1024 }, (_, i) => (i % 33 === 0 ? 1 : Math.sin(i) / 100)) },
    },
    nodes: [
      { op: 'Gather', inputs: ['table', 'input_ids'], output: 'words' },
      { op: 'MatMul', inputs: ['words', 'w'], output: 'last_hidden_state' },
    ],
  }),
  'tokenizer.json': JSON.stringify({
    added_tokens: [],
    normalizer: { type: 'Lowercase' },
    pre_tokenizer: { type: 'Whitespace' },
    post_processor: null,
    decoder: null,
    model: {
      type: 'WordPiece',
      unk_token: '[UNK]',
      continuing_subword_prefix: '##',
      vocab: Object.fromEntries(WORDS.map((word, i) => [word, i])),
    },
  }),
  'sentences.txt': 'the car\nthe dog\na cat\na bus\n',
  'x.npy': Buffer.concat([
    Buffer.from(
      `\x93NUMPY\x01\x00\x76\x00${"{'descr': '<f4', 'fortran_order': False, 'shape': (1, 2), }".padEnd(117)}\n`,
      'latin1',
    ),
    Buffer.from(Float32Array.of(1, 2).buffer),
  ]),
};

/** Silent, but for a tone from `from` to `to` seconds. */
function wav(seconds, from, to) {
  const samples = Int16Array.from({ length: seconds * RATE }, (_, i) =>
    i >= from * RATE && i < to * RATE ? 2e4 * Math.sin(i / 5) : 0,
  );
  const numbers = (...values) => Buffer.from(Uint32Array.from(values).buffer);
  const format = numbers(16, 0x10001, RATE, 2 * RATE, 0x100002);
  const parts = [
    'RIFF',
    numbers(36 + samples.byteLength),
    'WAVEfmt ',
    format,
    'data',
    numbers(samples.byteLength),
    samples.buffer,
  ];
  return Buffer.concat(parts.map((part) => Buffer.from(part as any)));
}

describeWith(['chromium'], 'the tasks on the page', () => {
  const open = useChromium();
  const scratch = scratchFolders();
  let page: Page;
  let project: string;
  const at = (name) => join(project, name);
  const tested = () => card(page, 'Test');
  const answer = () => tested().getByRole('group', { name: 'Answer of int8' });
  const pixelOf = (canvas, x, y) =>
    canvas.evaluate((each, [x, y]) => [...each.getContext('2d').getImageData(x, y, 1, 1).data], [x, y]);

  beforeAll(async () => {
    page = await open();
    // 400 by 300 and black, with a red square whose corners are (100, 50) and (220, 170).
    const png = await page.evaluate(() => {
      const canvas = Object.assign(document.createElement('canvas'), { width: 400, height: 300 });
      const pen = canvas.getContext('2d')!;
      return ['#000', '#eee'].map((background) => {
        Object.assign(pen, { fillStyle: background }).fillRect(0, 0, 400, 300);
        Object.assign(pen, { fillStyle: '#c00' }).fillRect(100, 50, 120, 120);
        return canvas.toDataURL().split(',')[1];
      });
    });
    const [dark, light] = png.map((each) => Buffer.from(each, 'base64'));
    project = scratch({ ...FILES, 'dark.png': dark, 'light.png': light, 'long.wav': wav(320, 300, 310) });
    mkdirSync(at('node_modules'));
    symlinkSync(root, at('node_modules/netfold'));
  });

  async function give(model: string, example: string) {
    await button(page, 'Clear everything').click();
    await page.getByLabel('Model file').setInputFiles(at(model));
    await page.getByLabel('Calibration files').setInputFiles(at(example));
    await quantize(page);
  }

  async function onSite(folder: string, use: (site: Page) => Promise<unknown>, logs: string[] = []) {
    const server = await serveStatic(new Map([['site', folder]]), { isolated: false });
    const site = await (await page.context().browser()!.newContext()).newPage();
    site.setDefaultTimeout(PATIENCE);
    site.on('console', (message) => message.type() === 'log' && logs.push(message.text()));
    await site.goto(`${server.url}site/`);
    await use(site).finally(() => (server.close(), site.context().close()));
  }

  /** Saves the model, and runs both snippets as they are: one in Node, and one in a page that is given `input`. */
  async function expectSnippetsToRun(printed: RegExp, input: string, shown: string | RegExp) {
    await save(button(page, /^Save .*\.nfm$/).first(), project);
    await openTab(page, 'JavaScript');
    writeFileSync(at('run.mjs'), await groupOf(page, 'JavaScript snippet').innerText());
    expect(runNode([at('run.mjs')])).toMatch(printed);

    await openTab(page, 'Web page');
    writeFileSync(at('index.html'), await groupOf(page, 'HTML snippet').innerText());
    await onSite(project, async (site) => {
      const field = site.locator('input:enabled');
      await (input.includes('.') ? field.setInputFiles(at(input)) : field.fill(input).then(() => field.press('Enter')));
      await site.getByText(shown).waitFor();
    });
  }

  test("the second sample draws a detector's boxes on the photo, where its file finds them, and on live video", async () => {
    await button(page, 'Try a detector').click();
    await appears(button(page, 'Download int8 .nfm'));
    expect(await verdictOf(page)).toMatch(/Good to use[^]*of the boxes/);
    await card(page, 'Result').getByRole('list', { name: 'Boxes' }).nth(7).waitFor();

    await page.getByLabel('Test a file').setInputFiles(at('light.png'));
    await tested().getByText('light.png').waitFor();
    const photo = (await answer().getByRole('img').boundingBox())!;
    const mark = answer().getByRole('list', { name: 'Boxes' }).getByRole('listitem');
    expect(await mark.allInnerTexts()).toEqual([expect.stringMatching(/^square, \d+%$/)]);
    const { x, y, width, height } = (await mark.boundingBox())!;
    const drawn = [x - photo.x, y - photo.y, width, height].map((length) => (length * 400) / photo.width);
    [100, 50, 120, 120].forEach((length, i) => expect(Math.abs(drawn[i] - length)).toBeLessThan(15));
    const predictor = await createPredictor(await save(button(page, /^Download/), project));
    expect(Math.abs((await predictor.predict(at('light.png'))).boxes[0].x - drawn[0])).toBeLessThan(2);
    await expectAccessible(page);

    await button(page, 'Go live').click();
    await appears(page.getByText('Live camera'));
    await answer().getByRole('list', { name: 'Boxes' }).waitFor({ state: 'attached' });
    await button(page, 'Stop').click();
    await expectSnippetsToRun(/^\[/, 'light.png', '1 boxes');
  });

  test('the snippet runs in a Vite build too', async () => {
    const folder = scratch({
      'index.html': '<!doctype html><script type="module" src="./main.js"></script>',
      'main.js': readFileSync(at('run.mjs')),
      'shapes.int8.nfm': readFileSync(at('shapes.int8.nfm')),
    });
    symlinkSync(at('node_modules'), join(folder, 'node_modules'));
    runNode([join(root, 'node_modules/vite/bin/vite.js'), 'build', '--base=./', '--logLevel=error'], { cwd: folder });
    const logs: string[] = [];
    await onSite(
      join(folder, 'dist'),
      async (site) => logs.length > 0 || site.waitForEvent('console', () => logs.length > 0),
      logs,
    );
    expect(logs[0]).toMatch(/^\[/);
  });

  test('a mask lies over the photo', async () => {
    await give('segmenter.onnx', 'dark.png');
    const mask = answer().getByRole('img', { name: 'The mask' });
    await mask.waitFor();
    expect(await mask.boundingBox()).toEqual(await answer().getByRole('img', { name: 'The photo' }).boundingBox());
    expect(await pixelOf(mask, 160, 110)).not.toEqual(await pixelOf(mask, 300, 250));
    // The square is 12% of the picture, and its edge is blurred over the model's coarse pixels.
    expect(await answer().innerText()).toMatch(/Class 1\s+1[1-4](\.\d)?%/);
    await card(page, 'Result').getByRole('img', { name: 'The mask' }).nth(1).waitFor();
    await expectSnippetsToRun(/width: 1,/, 'dark.png', 'a mask of 400 by 300 pixels');
  });

  test('a picture is shown at its full size, with a zoom and a slider', async () => {
    await give('swapper.onnx', 'dark.png');
    expect(await verdictOf(page)).toMatch(/differ from the original's by [\d.]+%, a PSNR of|the original's outputs/);
    const picture = tested().getByRole('img', { name: 'int8' });
    await picture.waitFor();
    const [red, , blue] = await pixelOf(picture, 25, 17);
    expect([red < 10, Math.abs(blue - 0xcc) < 10]).toEqual([true, true]);
    expect((await picture.boundingBox())!.width).toBe(64);
    await tested().getByRole('radio', { name: '400%' }).check();
    expect((await picture.boundingBox())!.width).toBe(256);
    await tested().getByRole('radio', { name: 'Input' }).check();
    await tested().getByRole('slider', { name: 'Line between Input and int8' }).fill('25');
    expect(
      await tested()
        .locator('.slider-left')
        .evaluate((each) => getComputedStyle(each).clipPath),
    ).toContain('75%');
    await expectAccessible(page);
    await expectSnippetsToRun(/width: 64,/, 'dark.png', 'a picture of 64 by 48 pixels');
  });

  test('a sound is shown whole on an axis of seconds, with a player', async () => {
    await give('listener.onnx', 'long.wav');
    await tested().getByRole('img', { name: 'Axis of 320 seconds' }).waitFor();
    const points = await tested().locator('polyline.after').getAttribute('points');
    const loud = points!
      .split(' ')
      .map((point) => point.split(',').map(Number))
      .filter(([, down]) => down < 0.1);
    expect([loud[0][0], loud.at(-1)![0]].map((share) => Math.floor(share * 320))).toEqual([300, 309]);

    const player = tested().locator('audio');
    await page.waitForFunction((audio: any) => audio.duration === 320, await player.elementHandle());
    await tested().locator('.tracks').click();
    expect(await player.evaluate((audio: HTMLAudioElement) => audio.currentTime)).toBeCloseTo(160, -1);
    await card(page, 'Result').getByRole('img', { name: 'Plot of prob' }).waitFor();
    await expectAccessible(page);
    await expectSnippetsToRun(/time: 0/, 'long.wav', '320 frames');
  });

  test('an embedder has a text box, and shows the nearest examples', async () => {
    await page.getByLabel('Model file').setInputFiles(at('embedder.onnx'));
    await page.getByLabel('Calibration files').setInputFiles(at('sentences.txt'));
    await page.getByText('give its tokenizer.json first').waitFor();
    await page.getByLabel('Model file').setInputFiles(at('tokenizer.json'));
    await page.getByLabel('Calibration files').setInputFiles(at('sentences.txt'));
    await quantize(page);
    expect(await card(page, 'Your examples').innerText()).toContain('4 examples');
    await page.getByLabel('Text to test').fill('Kitten');
    await tested().getByText('Your text').waitFor();
    expect((await answer().getByRole('listitem').allInnerTexts()).slice(0, 2)).toEqual([
      expect.stringMatching(/^a cat\s+(1\.00|0\.99)$/),
      expect.stringMatching(/^the dog\s+0\.7\d$/),
    ]);
    await card(page, 'Result').getByRole('group', { name: 'Answer of int8' }).nth(3).waitFor();
    await expectAccessible(page);
    await expectSnippetsToRun(/Float32Array\(32\)/, 'a dog', 'a vector of 32 numbers');
  });

  test("texts that lie in the model's folder are named in the command, apart from its other files", async () => {
    const names = ['embedder.onnx', 'tokenizer.json', 'sentences.txt'];
    const folder = scratch({
      ...Object.fromEntries(names.map((name) => [`hub/${name}`, FILES[name]])),
      'hub/vocab.txt': WORDS.join('\n'),
    });
    await button(page, 'Clear everything').click();
    await dropPaths(page, [join(folder, 'hub')]);
    await quantize(page);
    expect(runCommand(await commandOf(page), folder).report.quantization.samples).toBe(4);
  });

  test('classes and plain tensors have their snippets too', async () => {
    await page.getByLabel('Model file').setInputFiles(samplePath);
    await idle(page);
    await expectSnippetsToRun(/index: \d, /, 'dark.png', /^class \d$/);
    await page.getByLabel('Model file').setInputFiles(at('affine.onnx'));
    await idle(page);
    await expectSnippetsToRun(/dims: \[ 1, 3 \]|index: \d/, 'x.npy', /^(the outputs y|class 2)$/);
  });
});
