import { once } from 'node:events';
import { symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { load } from 'netfold';
import { expectFailure, scratchFolders } from '../support/helpers.js';
import { AFFINE_RESULT, AFFINE_WEIGHTS, affineFeeds, affineModel, writeOnnx } from '../support/onnx-writer.js';

const makeFolder = scratchFolders();
const whole = affineModel();
const split = affineModel({ location: 'data/w #1.bin' });

async function expectAffine(loading) {
  const session = await (await loading).createSession();
  expect([...(await session.run(affineFeeds())).y.data]).toEqual(AFFINE_RESULT);
}

let server, origin;
beforeAll(async () => {
  const files = {
    '/m/whole.onnx': whole,
    '/m/split.onnx': split,
    '/m/data/w%20%231.bin': AFFINE_WEIGHTS,
    '/split.onnx': split,
  };
  server = createServer(({ url }, response) => {
    if (url === '/stalls') return void response.write(whole);
    if (url === '/breaks')
      return void response.writeHead(200, { 'Content-Length': 999 }).write(whole, () => response.destroy());
    const body = files[url.split('?')[0]];
    response.writeHead(body ? 200 : 404, { 'Content-Length': body?.length ?? 0 }).end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  origin = `http://127.0.0.1:${server.address().port}`;
});
afterAll(() => server.close().closeAllConnections());

describe('a source', () => {
  const path = join(makeFolder({ 'no extension': whole }), 'no extension');

  test.each([
    ['a Uint8Array within a larger buffer', () => Uint8Array.of(9, ...whole, 9).subarray(1, -1)],
    ['a Buffer', () => Buffer.from(whole)],
    ['an ArrayBuffer', () => whole.slice().buffer],
    ['a Blob', () => new Blob([whole])],
    ['a Response', () => new Response(whole)],
    ['a path', () => path],
    ['a file URL', () => pathToFileURL(path)],
    ['a URL', () => new URL('/m/whole.onnx', origin)],
    ['a URL as a string', () => `${origin}/m/whole.onnx`],
    ['a data URL', () => `data:;base64,${Buffer.from(whole).toString('base64')}`],
  ])('may be %s', (_, source) => expectAffine(load(source())));

  test.each([
    ['nothing', () => undefined, 'invalid-argument', /not undefined/],
    ['a promise', () => Promise.resolve(whole), 'invalid-argument', /await it/],
    ['a missing file', () => `${path}.gone`, 'io', /no such file/],
    ['a folder', () => makeFolder(), 'io', /is a folder/],
    ['a missing URL', () => `${origin}/gone?token=secret`, 'io', /\/gone": the server answered 404/],
    ['a broken download', () => `${origin}/breaks`, 'io', /could not download/],
    ['an empty file', () => new Uint8Array(), 'unknown-format', /empty/],
    ['a page', () => Buffer.from('<!doctype html><html></html>'), 'unknown-format', /HTML/],
  ])('is refused if it is %s', (_, source, code, message) => expectFailure(load(source()), code, message));

  test('tells its progress, and can be cancelled', async () => {
    const seen = [];
    await load(`${origin}/m/whole.onnx`, { onProgress: (progress) => seen.push(progress) });
    expect(seen.at(-1)).toEqual({ step: 'download', done: whole.length, total: whole.length });
    const controller = new AbortController();
    const onProgress = () => setTimeout(() => controller.abort());
    await expectFailure(load(`${origin}/stalls`, { signal: controller.signal, onProgress }), 'cancelled');
  });
});

describe('external data', () => {
  test.each([
    ['passed in', () => load(split, { externalData: { './data/w #1.bin': AFFINE_WEIGHTS } })],
    ['dropped together', () => load([new File([AFFINE_WEIGHTS], 'w #1.bin'), new File([split], 'M.ONNX')])],
    ['beside a path', () => load(join(makeFolder({ m: split, 'data/w #1.bin': AFFINE_WEIGHTS }), 'm'))],
    ['beside a URL', () => load(`${origin}/m/split.onnx?v=2`)],
    ['beside a response', async () => load(await fetch(`${origin}/m/split.onnx`))],
  ])('is found when it is %s', (_, loading) => expectAffine(loading()));

  test('is named when it is missing', async () => {
    for (const source of [split, `${origin}/split.onnx`, join(makeFolder({ m: split }), 'm')]) {
      await expectFailure(load(source), 'missing-data', /"data\/w #1.bin"/);
    }
  });

  test("never comes from outside the model's folder", async () => {
    const folder = makeFolder({ 'outside/w.bin': AFFINE_WEIGHTS, 'm/keep': '' });
    symlinkSync(join(folder, 'outside/w.bin'), join(folder, 'm/link.bin'));
    symlinkSync(join(folder, 'outside'), join(folder, 'm/linked'));
    for (const location of ['../outside/w.bin', join(folder, 'outside/w.bin'), 'link.bin', 'linked/w.bin']) {
      const path = join(folder, 'm/model.onnx');
      writeFileSync(path, affineModel({ location }));
      await expectFailure(load(path), 'invalid-model', /folder/);
    }
  });

  test('several models at once are refused', async () => {
    await expectFailure(
      load([new File([whole], 'a.onnx'), new File([whole], 'b.onnx')]),
      'invalid-argument',
      /several/,
    );
  });
});

describe('a file of several pieces', () => {
  const data = Array.from({ length: 600 * 600 }, (_, i) => (i % 1009) - 500);
  const sums = Array.from({ length: 600 }, (_, j) => data.reduce((sum, w, i) => (i % 600 === j ? sum + w : sum), 0));
  const modelWith = (name) =>
    writeOnnx({
      inputs: { x: ['float32', [1, 600]] },
      outputs: { y: ['float32', [1, 600]] },
      weights: { w: { dims: [600, 600], data } },
      nodes: [{ op: 'MatMul', inputs: ['x', 'w'], output: 'y', name }],
    });
  const ones = { x: { type: 'float32', dims: [1, 600], data: new Float32Array(600).fill(1) } };
  const answerOf = async (session) => [...(await session.run(ones)).y.data];
  const announcing = (bytes, length) => new Response(bytes, { headers: { 'content-length': String(length) } });

  test.each(['a', 'ab', 'abc', 'abcd'])('is read with its weights at any alignment (%s)', async (name) => {
    const bytes = modelWith(name);
    expect(await answerOf(await (await load(bytes)).createSession())).toEqual(sums);
    expect(Buffer.compare(bytes, modelWith(name))).toBe(0);
  });

  test('is the same from any source, whatever length was announced', async () => {
    const bytes = modelWith('a');
    const path = join(makeFolder({ 'm.onnx': bytes }), 'm.onnx');
    const lengths = [0, 1000, bytes.length, bytes.length + 1000];
    for (const source of [path, new Blob([bytes]), ...lengths.map((length) => announcing(bytes, length))]) {
      expect(await answerOf(await (await load(source)).createSession())).toEqual(sums);
    }
  });

  test.each(['nfm', 'onnx'])(
    'is saved as a stream of the same bytes, which outlives the model (%s)',
    async (format) => {
      const model = await load(modelWith('a'));
      const [whole, stream] = [await model.save({ format }), await model.saveAsStream({ format })];
      model.dispose();
      const pieces = [];
      for await (const piece of stream) pieces.push(piece);
      expect(pieces.length).toBeGreaterThan(2);
      expect(Buffer.compare(Buffer.concat(pieces), whole)).toBe(0);
    },
  );
});
