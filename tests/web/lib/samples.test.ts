import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { openSamples, preprocess } from 'netfold/data';
import { root } from '../support/environment.js';
import { collect, expectFailure, largestDifference, modelInfo, scratchFolders } from '../support/helpers.js';

const makeFolder = scratchFolders();
const png = readFileSync(join(root, 'web/app/public/sample/images.png'));
const model = modelInfo({ x: ['float32', [1, 3, 8, 8]] });
const plain = modelInfo({ x: ['float32', [1]] });
const feedsOf = (value) => ({ x: { type: 'float32', dims: [1], data: Float32Array.of(value) } });
const labelsOf = async (...args) => (await collect(await openSamples(...args))).map(({ name, label }) => [name, label]);

test('a real folder: strays are ignored, unreadable files named once, and subfolders are classes', async () => {
  const folder = makeFolder({
    'hen/a.PNG': png,
    'cat/no extension': png,
    'cat/.DS_Store': 'x',
    'cat/._a.png': 'x',
    'dog/Thumbs.db': 'x',
    'dog/empty.jpg': '',
    'dog/b.jpg': png,
    'README.txt': 'Photos',
  });
  symlinkSync(folder, join(folder, 'dog/circle'));
  const told = [];
  const samples = await openSamples(model, folder, { onSkip: ({ name }) => told.push(name) });
  const expected = [
    ['cat/no extension', 0],
    ['dog/b.jpg', 1],
    ['hen/a.PNG', 2],
  ];
  expect(await labelsOf(model, samples)).toEqual(expected);
  expect(await labelsOf(model, samples)).toEqual(expected);
  expect(told).toEqual(['README.txt', 'dog/empty.jpg']);
  expect(samples).toMatchObject({
    count: 5,
    repeatable: true,
    labels: ['cat', 'dog', 'hen'],
    preprocessing: { width: 8 },
  });
});

test('labels files among the data give the order of classes and the class of each file', async () => {
  const folder = makeFolder({
    'a.png': png,
    'b.png': png,
    'c.png': png,
    'classes.txt': 'n01440764 tench, Tinca tinca\nsea lion\ncat',
    'labels.csv': 'file,label\na.png,Sea_Lion\nb.png,n01440764',
  });
  expect(await labelsOf(model, folder)).toEqual([
    ['a.png', 1],
    ['b.png', 0],
    ['c.png', undefined],
  ]);
});

test("labels that are not the model's are refused", async () => {
  await expectFailure(openSamples(model, [], { labels: ['a', 'b'] }), 'invalid-input', /2 classes.*scores 3/);
  const samples = await openSamples(model, [{ media: png, name: 'a', label: 'cow' }], { labels: ['a', 'b', 'c'] });
  await expectFailure(collect(samples), 'invalid-input', /"cow"/);
});

test('a NaN is reported and left out', async () => {
  const samples = await openSamples(plain, [feedsOf(1), feedsOf(NaN), feedsOf(3).x]);
  expect((await collect(samples)).map(({ feeds }) => feeds.x.data[0])).toEqual([1, 3]);
  expect(samples.skipped).toEqual([{ name: 'sample 1', reason: 'input "x" holds NaN' }]);
});

test.each([
  ['nothing', [], /no samples/],
  ['only a NaN', [feedsOf(NaN)], /no sample can be used.*NaN/],
  ['a picture for a model that takes none', [png], /takes a picture/],
  ['wrong feeds', [feedsOf(1), { y: feedsOf(1).x }], /sample 1.*no input "y"/],
  ['a number', [7], /not number/],
])('%s is an error', async (_, data, message) => {
  await expectFailure(async () => collect(await openSamples(plain, data)), 'invalid-input', message);
});

test('a missing folder is an error', async () => {
  await expectFailure(openSamples(model, join(makeFolder(), 'gone')), 'io', /no such file/);
});

test('a stream is read only as far as needed, and closed on a cancel', async () => {
  let [given, closed] = [0, false];
  async function* endless() {
    try {
      for (;;) yield feedsOf(given++);
    } finally {
      closed = true;
    }
  }
  const controller = new AbortController();
  const samples = await openSamples(plain, endless(), { signal: controller.signal });
  expect([given, samples.repeatable]).toEqual([0, false]);
  const reading = async () => {
    for await (const { feeds } of samples) if (feeds.x.data[0] === 2) controller.abort();
  };
  await expectFailure(reading, 'cancelled');
  expect([given, closed]).toEqual([4, true]);
});

test('a limit spreads over a list, and cuts a stream short', async () => {
  const all = Array.from({ length: 10 }, (_, i) => feedsOf(i));
  const taken = async (data) =>
    (await collect(await openSamples(plain, data, { limit: 2 }))).map(({ feeds }) => feeds.x.data[0]);
  expect([await taken(all), await taken(all.values())]).toEqual([
    [0, 5],
    [0, 1],
  ]);
});

test('other inputs take fixed feeds, and are asked for when there are none', async () => {
  const two = modelInfo({ image: ['float32', [1, 3, 8, 8]], x: ['float32', [1]] });
  const [{ feeds }] = await collect(await openSamples(two, [png], { feeds: feedsOf(5) }));
  expect(Object.keys(feeds)).toEqual(['image', 'x']);
  await expectFailure(collect(await openSamples(two, [png])), 'invalid-argument', /give "x" in the option feeds/);
});

describe('a long sound', () => {
  const listener = modelInfo({ x: ['float32', [1, 400]] });
  const tone = (length, rate) => Float32Array.from({ length }, (_, i) => Math.sin((2 * Math.PI * 440 * i) / rate));

  test('is resampled only as far as it is read', async () => {
    const samples = tone(441_000, 44_100);
    let furthest = 0;
    samples.subarray = (start, end) => ((furthest = Math.max(furthest, end)), samples.slice(start, end));
    await preprocess(listener, { sampleRate: 44_100, samples });
    expect(furthest).toBeGreaterThan(1100);
    expect(furthest).toBeLessThan(1200);
  });

  test('has no seams between its windows', async () => {
    const windows = await collect(await openSamples(listener, { sampleRate: 44_100, samples: tone(11_025, 44_100) }));
    const joined = windows.flatMap(({ feeds }) => [...feeds.x.data]);
    expect(largestDifference(joined.slice(64, -64), tone(4000, 16_000).slice(64, -64))).toBeLessThan(2e-4);
  });
});
