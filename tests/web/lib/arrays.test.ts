import { randomBytes } from 'node:crypto';
import { zipSync } from 'fflate';
import { openSamples, preprocess } from 'netfold/data';
import { collect, expectFailure, modelInfo } from '../support/helpers.js';

function npy(descr, shape, data = new Uint8Array()) {
  const header = `{'descr': '${descr}', 'fortran_order': False, 'shape': (${shape},), }`.padEnd(117);
  return new Uint8Array(Buffer.concat([Buffer.from(`\x93NUMPY\x01\0v\0${header}\n`, 'latin1'), data]));
}
const taking = (type, dims) => modelInfo({ x: [type, dims] });

test("an .npz's shapes are checked before it is inflated", async () => {
  const archive = zipSync({
    'x.npy': npy(
      '|u1',
      [300_000],
      randomBytes(300_000).map((byte) => byte % 16),
    ),
  });
  expect((await preprocess(taking('uint8', ['n']), archive)).x.dims).toEqual([300_000]);
  // Whatever inflates this far fails.
  archive.fill(0xff, 20_000, -200);
  await expectFailure(preprocess(taking('uint8', ['n']), archive), 'invalid-input', /could not be decoded/);
  await expectFailure(preprocess(taking('uint8', [1, 5]), archive), 'invalid-input', /\[1,5\], not \[300000\]/);
});

test('an array that no input takes is not read', async () => {
  const files = { 'x.npy': npy('|u1', [1], Uint8Array.of(7)), 'names.npy': npy('|O', [1]) };
  expect([...(await preprocess(taking('uint8', [1]), zipSync(files))).x.data]).toEqual([7]);
});

test.each([0, 6])('an .npz that is cut short is called so, at level %i', async (level) => {
  const archive = zipSync({ 'x.npy': npy('|u1', [200], new Uint8Array(200)) }, { level });
  for (const end of [10, 60, -30, -1]) {
    await expectFailure(preprocess(taking('uint8', [200]), archive.subarray(0, end)), 'invalid-input', /is cut short/);
  }
});

test('so is a .npy', async () => {
  for (const end of [7, 60, -1]) {
    const file = npy('|u1', [2], new Uint8Array(2)).subarray(0, end);
    await expectFailure(preprocess(taking('uint8', [2]), file), 'invalid-input', /is cut short/);
  }
});

test('an .npz that unpacks to more than 2 GB is refused', async () => {
  const archive = Buffer.from(zipSync({ 'x.npy': npy('|u1', [1], new Uint8Array(1)) }, { level: 0 }));
  archive.writeUint32LE(2 ** 31, archive.indexOf('PK\x01\x02') + 24);
  await expectFailure(preprocess(taking('uint8', [1]), archive), 'limit-exceeded', /unpacks to 2147483648 bytes/);
});

test('an empty array is one sample if it fits, and is never cut into rows', async () => {
  for (const dims of [
    [0, 3],
    [10 ** 9, 0],
  ]) {
    const samples = await collect(await openSamples(taking('float32', ['batch', 'n']), npy('<f4', dims)));
    expect(samples.map(({ feeds }) => feeds.x.dims)).toEqual([dims]);
    await expectFailure(preprocess(taking('float32', [1, 'n']), npy('<f4', dims)), 'invalid-input', /is empty/);
  }
});

test('a uint64 is taken where it fits', async () => {
  const file = npy('<u8', [2], new Uint8Array(BigUint64Array.of(2n ** 63n - 1n, 1n).buffer));
  expect([...(await preprocess(taking('int64', [2]), file)).x.data]).toEqual([2n ** 63n - 1n, 1n]);
  await expectFailure(preprocess(taking('int32', [2]), file), 'invalid-input', /cannot hold 9223372036854775807/);
});
