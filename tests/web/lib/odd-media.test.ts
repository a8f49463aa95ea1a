// Files that decoders misread or disagree on must come out the same in Node and in every browser.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as netfold from 'netfold/data';
import { serveStatic } from '../../../tools/lib/static-server.js';
import { OPEN_PAGE } from '../support/browsers.js';
import { describeWith, distDir, root, runPython } from '../support/environment.js';
import { expectFailure, largestDifference, modelInfo, scratchFolders } from '../support/helpers.js';

const CASES = join(root, 'tests/web/lib/media-cases');
const caseOf = (name) => readFileSync(join(CASES, name));
const stateful = modelInfo({ x: ['float32', [1, 'new', 4]], past: ['float32', [1, 'old', 4]] });

/** Its source also runs in pages, so it uses nothing from around it. */
async function outcomeOf(library, method, base64, model) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  try {
    const result = await (model ? library[method](model, bytes) : library[method](bytes));
    return JSON.stringify(result, function (key, value) {
      return ArrayBuffer.isView(this[key]) ? Array.from(this[key]) : value;
    });
  } catch ({ code, message }) {
    return JSON.stringify({ code, message });
  }
}

/** The file with another size in its header. */
function resized(file, name, side) {
  const copy = Buffer.from(file);
  const frame = copy.indexOf('ffc0', 0, 'hex');
  if (name.endsWith('jpg')) [frame + 5, frame + 7].forEach((at) => copy.writeUint16BE(side, at));
  if (name.endsWith('webp')) [24, 27].forEach((at) => copy.writeUint16LE(side - 1, at));
  if (name.endsWith('gif')) [6, 8].forEach((at) => copy.writeUint16LE(side, at));
  if (name.endsWith('bmp')) [18, 22].forEach((at) => copy.writeUint16LE(side, at));
  return copy;
}

function testFiles(folder, evaluate) {
  const names = readdirSync(folder).flatMap((name) => /.*(?=\.expected$)/.exec(name) ?? []);
  const fileOf = (name) => readFileSync(join(folder, name));
  const call = async (method, bytes, model = null) =>
    JSON.parse(await evaluate(method, bytes.toString('base64'), model));
  const decoderOf = (name) => (name.endsWith('.wav') ? 'decodeAudio' : 'decodeImage');

  test.each(names.filter((name) => !name.endsWith('.wav')))("%s has Pillow's pixels", async (name) => {
    const { width, height, data, message } = await call('decodeImage', fileOf(name));
    const isTurned = /turned-[5-8]|late-exif/.test(name);
    const size = { 'turned.webp': [5, 7], 'swapped_profile.png': [7, 5] }[name] ?? (isTurned ? [18, 26] : [26, 18]);
    expect([message, width, height]).toEqual([undefined, ...size]);
    expect(largestDifference(data, fileOf(`${name}.expected`))).toBe(0);
  });

  test.each(names.filter((name) => name.endsWith('.wav')))('%s has its 1,600 samples', async (name) => {
    const { sampleRate, samples, message } = await call('decodeAudio', fileOf(name));
    expect([message, sampleRate, samples?.length]).toEqual([undefined, 16_000, 1600]);
    expect(largestDifference(samples, new Float32Array(new Uint8Array(fileOf(`${name}.expected`)).buffer))).toBe(0);
  });

  test.each(names.filter((name) => !/turned-[2-8]|wav$/.test(name)))('a part of %s is cut short', async (name) => {
    const file = fileOf(name);
    for (const length of [30, file.length / 2, file.length * 0.9]) {
      const outcome = await call(decoderOf(name), file.subarray(0, length));
      expect(outcome).toEqual({ code: 'invalid-input', message: expect.stringMatching(/is cut short/) });
    }
  });

  test('a WAV file that ends early gives the samples that are there, as in a player', async () => {
    const file = caseOf('pcm12.wav');
    const whole = await call('decodeAudio', file);
    expect((await call('decodeAudio', file.subarray(0, -200))).samples).toEqual(whole.samples.slice(0, 1500));
    expect((await call('decodeAudio', file.subarray(0, 30))).message).toMatch(/is cut short/);
  });

  test('cut_short.png is cut short', async () => {
    expect((await call('decodeImage', caseOf('cut_short.png'))).message).toMatch(/is cut short/);
  });

  test.each([
    ['thin.png', caseOf('thin.png'), /1 by 2000000 pixels, above the limit of 65535 on a side/],
    ['blank_16000.png', caseOf('blank_16000.png'), /above the limit of 134217728/],
    ...['profile.jpg', 'profile.webp', 'plain.gif', 'plain.bmp'].map((name) => [
      `a huge ${name}`,
      resized(fileOf(name), name, 16_000),
      /16000 by 16000 pixels/,
    ]),
  ])('%s is refused by its header', async (_, file, message) => {
    expect(await call('decodeImage', file)).toEqual({
      code: 'limit-exceeded',
      message: expect.stringMatching(message),
    });
  });

  test('an array of no elements is fed, and a uint64 that int64 cannot hold is refused', async () => {
    const { x, past } = await call('preprocess', caseOf('empty_past.npz'), stateful);
    expect([x.dims, past]).toEqual([[1, 1, 4], { type: 'float32', dims: [1, 0, 4], data: [] }]);
    const { message } = await call('preprocess', caseOf('over_int64.npy'), modelInfo({ ids: ['int64', [3]] }));
    expect(message).toMatch(/cannot hold 9223372036854775813/);
  });
}

describeWith(['python'], 'odd files', () => {
  const folder = scratchFolders()();
  runPython('-B', '-W', 'ignore', 'tests/web/lib/odd_media.py', folder);

  describe('in Node', () => {
    testFiles(folder, (...args) => outcomeOf(netfold, ...args));

    test('compressed sound is refused with advice', () =>
      expectFailure(netfold.decodeAudio(join(folder, 'adpcm.wav')), 'unsupported-environment', /compressed WAV.*PCM/));

    test('any number of bad PNGs leave no trace', async () => {
      const whole = caseOf('swapped_profile.png');
      const before = await netfold.decodeImage(whole);
      for (const bad of [caseOf('cut_short.png'), whole.map((byte, i) => (i === whole.length - 40 ? ~byte : byte))]) {
        const messages = new Set();
        for (let i = 0; i < 2000; i++) await netfold.decodeImage(bad).catch(({ message }) => messages.add(message));
        expect([...messages]).toEqual([expect.stringMatching(/it is (cut short|damaged)$/)]);
      }
      expect(await netfold.decodeImage(whole)).toEqual(before);
    });
  });

  for (const [engine, open] of Object.entries(OPEN_PAGE)) {
    describeWith([engine], `in ${engine}`, () => {
      let server, page;
      beforeAll(async () => {
        server = await serveStatic(new Map([['dist', distDir]]));
        page = await open(server.url);
      });
      afterAll(async () => {
        await page?.close();
        server?.close();
      });
      testFiles(folder, (...args) =>
        page.evaluate(
          `import('/dist/lib/data.js').then((library) => (${outcomeOf})(library, ...${JSON.stringify(args)}))`,
        ),
      );
    });
  }
});
