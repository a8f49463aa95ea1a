// A session takes its file piece by piece, as that arrives.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { gzipSync } from 'node:zlib';
import { generateFeeds, load, NetfoldError } from 'netfold';
import { createSession, NetfoldError as RuntimeError } from 'netfold/runtime';
import { expectFailure, samplePath } from '../support/helpers.js';
import { affineModel } from '../support/onnx-writer.js';

let file, feeds, expected, server, origin;
beforeAll(async () => {
  const model = await (await load(samplePath)).optimize();
  file = await model.save();
  feeds = generateFeeds(model);
  expected = await (await createSession(file)).run(feeds);
  const routes = {
    '/whole': (response) => response.end(file),
    '/chunked': (response) => response.write(file.subarray(0, 5), () => response.end(file.subarray(5))),
    '/gzipped': (response) => response.setHeader('Content-Encoding', 'gzip').end(gzipSync(file)),
    '/stalls': (response) => response.write(file.subarray(0, -9)),
    '/breaks': (response) => response.write(file.subarray(0, -9), () => response.destroy()),
  };
  server = createServer(({ url }, response) => (routes[url] ? routes[url](response) : response.writeHead(404).end()));
  // On a slow machine, the server would else close an idle connection just as the next test reuses it.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, '127.0.0.1'), 'listening');
  origin = `http://127.0.0.1:${server.address().port}`;
});
afterAll(() => server.close().closeAllConnections());

function inPieces(bytes, size, length) {
  let done = 0;
  const pull = (stream) => (done < bytes.length ? stream.enqueue(bytes.slice(done, (done += size))) : stream.close());
  return new Response(new ReadableStream({ pull }), { headers: length ? { 'Content-Length': length } : {} });
}

test.each([
  ['with its length', () => `${origin}/whole`],
  ['without its length', () => `${origin}/chunked`],
  ['compressed', () => `${origin}/gzipped`],
  ['in pieces shorter than its identifier', () => inPieces(file, 7)],
  [
    'in a stream of bytes that a script made',
    () => {
      const pieces = [file.slice()];
      const pull = (stream) => (pieces.length > 0 ? stream.enqueue(pieces.pop()) : stream.close());
      return new Response(new ReadableStream({ type: 'bytes', pull }));
    },
  ],
  ['longer than was announced', () => inPieces(file, 1000, 3000)],
  ['shorter than was announced', () => inPieces(file, 1000, 2 * file.length)],
])('a file that comes %s runs as it does from memory', async (_, source) => {
  expect(await (await createSession(source())).run(feeds)).toEqual(expected);
});

const withChangedWeight = () => file.map((byte, i) => (i === file.length - 100 ? byte ^ 1 : byte));
test.each([
  ['is missing', () => `${origin}/gone`, 'io', /404/],
  ['breaks off', () => `${origin}/breaks`, 'io', /could not download/],
  ['is cut short', () => inPieces(file.subarray(0, -9), 1000, file.length - 9), 'invalid-model', /cut short/],
  ['has a changed weight', () => inPieces(withChangedWeight(), 1000, file.length), 'invalid-model', /checksum/],
  ['goes on after its end', () => inPieces(Uint8Array.from([...file, 0]), file.length), 'invalid-model', /checksum/],
  ['is empty', () => new Response(), 'unknown-format', /not a \.nfm/],
  ['is a page', () => new Response('<!doctype html>'), 'unknown-format', /not a \.nfm/],
  ['is TFLite', () => new Response('\x08\0\0\0TFL3'), 'unknown-format', /a TFLite model.*model\.tflite/],
  ['is ONNX', () => inPieces(affineModel(), 3), 'unknown-format', /an ONNX model/],
])('a download that %s is refused', (_, source, code, message) =>
  expectFailure(createSession(source()), code, message),
);

const keras = Buffer.concat([Buffer.from('PK\x03\x04'), Buffer.alloc(3 << 20), Buffer.from('model.weights.h5')]);
test.each([
  ['nothing', () => Buffer.of(), /empty/],
  ['a page', () => Buffer.from(`\n\n<!DOCTYPE html>${' '.repeat(9000)}`), /HTML or XML page/],
  ['a gzipped model', () => gzipSync(file), /gzip archive/],
  ['a pointer', () => Buffer.from('version https://git-lfs.github.com/spec/v1'), /git lfs pull/],
  ['a tar archive', () => Buffer.from(`${'model.nfm'.padEnd(257, '\0')}ustar\0`), /tar archive/],
  ['weights that start as ONNX does', () => Buffer.from('\x08\x01\0\0\0\0\0\0{"w":'), /safetensors/],
  ['a zip that its end tells', () => keras, /Keras/],
])('a session says of %s what load says, from memory and in pieces', async (_, make, cause) => {
  const bytes = make();
  const { message } = await load(bytes).catch((error) => error);
  expect(message).toMatch(cause);
  for (const source of [bytes, inPieces(new Uint8Array(bytes), 3 + (bytes.length >> 6))]) {
    await expect(createSession(source)).rejects.toMatchObject({
      code: 'unknown-format',
      message: message.replace('this file is', 'this is not a .nfm file: it is'),
    });
  }
});

test('a download tells its progress, and can be cancelled', async () => {
  const seen = [];
  await createSession(`${origin}/whole`, { onProgress: (progress) => seen.push(progress) });
  expect(seen.at(-1)).toEqual({ step: 'download', done: file.length, total: file.length });
  const controller = new AbortController();
  const onProgress = () => setTimeout(() => controller.abort());
  await expectFailure(createSession(`${origin}/stalls`, { signal: controller.signal, onProgress }), 'cancelled');
});

test('downloads may overlap, on any number of threads', async () => {
  const sessions = await Promise.all([1, 1, 2].map((threads) => createSession(inPieces(file, 500), { threads })));
  for (const session of sessions) {
    const { logits } = await session.run(feeds);
    expect([...logits.data]).toEqual([...expected.logits.data].map((value) => expect.closeTo(value, 4)));
    session.dispose();
  }
});

test('both entries have the same class of errors', () => {
  expect(RuntimeError).toBe(NetfoldError);
});
