// How labels find their samples, and what is said where they do not.
import { readFileSync } from 'node:fs';
import { openSamples } from 'netfold/data';
import { describeWith, sharedPath } from '../support/environment.js';
import { collect, modelInfo, scratchFolders } from '../support/helpers.js';

const makeFolder = scratchFolders();
const GIF = Buffer.from('R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7', 'base64');
const ANIMALS = ['cat', 'dog', 'hen'];
const classifier = (count, labels?) =>
  modelInfo({ x: ['float32', [1, 3, 8, 8]] }, { logits: ['float32', [1, count]] }, { labels });

async function open(model, pictures, files = {}, options = {}) {
  const folder = makeFolder({ ...Object.fromEntries(pictures.map((name) => [name, GIF])), ...files });
  const samples = await openSamples(model, folder, options);
  await collect(samples);
  return { found: (await collect(samples)).map(({ label }) => label), samples };
}

test.each([
  ['truth', 'a.jpg,hen\nb.jpg,cat'],
  ['val.txt', 'a.JPEG 2\nb.JPEG 0'],
  ['train.csv', 'id,breed\na,hen\nb,cat\nc,cat\nd,cat'],
  ['meta.csv', 'label;image_id\nhen;A\ncat;B'],
  ['data.json', '{"a": "hen", "b": "cat"}'],
  ['plain.csv', 'a,hen\nb,cat'],
])('%s is known by its content, with other extensions or none', async (name, contents) => {
  const { found, samples } = await open(classifier(3, ANIMALS), ['a.gif', 'b'], { [name]: contents });
  expect(found).toEqual([2, 0]);
  expect(samples).toMatchObject({ labelFiles: [name], skipped: [], labelling: { matched: 2, of: 2 } });
});

test('numbers are files in a table of files, and classes in a list of classes', async () => {
  const pictures = ['0.gif', '1.gif', '2.gif', '3.gif'];
  const table = await open(classifier(3, ANIMALS), pictures, { 't.csv': 'id,label\n0,hen\n1,hen\n2,cat\n3,dog' });
  expect(table.found).toEqual([2, 2, 0, 1]);
  const { samples } = await open(classifier(3), pictures, { 't.csv': 'id,label\n0,hen\n1,dog\n2,cat' });
  expect([samples.labels, samples.labelling]).toEqual([['hen', 'dog', 'cat'], undefined]);
});

test('notes, boxes and lists of files are not taken for classes', async () => {
  const { samples } = await open(classifier(3), ['a.gif'], {
    'README.txt': 'Photos\nof\nanimals',
    'notes.txt': 'Taken in May.\nSome are dark.\nAsk before use.',
    'a.txt': '0 0.5 0.5\n1 0.2 0.2\n2 0.1 0.1',
    'train.txt': 'a.gif\nb.gif\nc.gif',
  });
  expect([samples.labels, samples.labelFiles, samples.skipped.length]).toEqual([undefined, [], 4]);
});

test('a row that names one file exactly does not label its namesake', async () => {
  const { found } = await open(classifier(3), ['a.gif', 'a.png'], { 'labels.csv': 'a.gif,1\nb.gif,2' });
  expect(found).toEqual([1, undefined]);
});

test.each([
  [['a.gif', 'b.gif'], 'x.jpg,cat\ny.jpg,dog', 0, /^0 of 2 .*"a.gif".*such as "x.jpg"/],
  [['a.gif', 'b.gif'], 'image,label\nx,cat\ny,dog', 0, /such as "x"/],
  [['a.gif', 'b.gif'], 'a.gif,cat\nb.gif,cow', 1, /^1 of 2 .*"cow" is no class/],
  [['a.gif', 'b.gif'], 'a.gif,1\nb.gif,3', 1, /"3".*count from 0/],
  [['cat/a.gif', 'cows/b.gif'], undefined, 1, /folder "cows" is no class/],
  [['cat/a.gif', 'b.gif'], undefined, 1, /"b.gif" has no label/],
])('%j with %j is reported', async (pictures, table, matched, message) => {
  const { samples } = await open(classifier(3, ANIMALS), pictures, table ? { 'labels.csv': table } : {});
  expect(samples.labelling).toEqual({ matched, of: 2, message: expect.stringMatching(message) });
});

test('folders that the model has no names for are reported', async () => {
  const { samples } = await open(classifier(3), ['cat/a.gif', 'dog/b.gif']);
  expect(samples.labelling).toEqual({ matched: 0, of: 2, message: expect.stringMatching(/have no names/) });
});

describeWith(['shared'], 'folders named by WordNet id', () => {
  const pictures = ['n01443537/a.gif', 'n02012849/images/b.gif', 'n03126707/c.gif', 'n15075141/d.gif'];
  const names = () => readFileSync(sharedPath('photos/labels.txt'), 'utf8').trim().split('\n');

  test("match ImageNet's classes with or without names, after any background", async () => {
    expect((await open(classifier(1000), pictures, { 'x.txt': names().join('\n') })).found).toEqual([1, 134, 517, 999]);
    expect((await open(classifier(1000), pictures)).found).toEqual([1, 134, 517, 999]);
    expect((await open(classifier(1001), pictures)).found).toEqual([2, 135, 518, 1000]);
    expect((await open(classifier(1001, [...names(), 'other']), pictures)).found).toEqual([1, 134, 517, 999]);
  });

  test('match by a list of synsets, and are not forced on classes in another order', async () => {
    const synsets = 'n15075141 toilet tissue\nn03126707 crane\nn02012849 crane\nn01443537 goldfish, Carassius auratus';
    expect((await open(classifier(4), pictures, { 'words.txt': synsets })).found).toEqual([3, 2, 1, 0]);
    const { samples } = await open(classifier(1000, names().reverse()), pictures);
    expect(samples.labelling).toEqual({ matched: 0, of: 4, message: expect.stringMatching(/WordNet id/) });
  });
});
