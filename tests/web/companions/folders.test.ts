// Which model a folder stands for, and what is read with it.
import { mkdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { load, preprocess } from 'netfold';
import { expectFailure, scratchFolders } from '../support/helpers.js';
import { AFFINE_WEIGHTS, affineModel, writeOnnx } from '../support/onnx-writer.js';

const makeFolder = scratchFolders();
const model = affineModel();
const config = JSON.stringify({ id2label: { 0: 'cat', 1: 'dog', 2: 'hen' } });
const folderOf = (names) =>
  makeFolder(Object.fromEntries(names.map((name) => [name, name.endsWith('json') ? config : model])));

test.each([
  [['a.onnx', 'photos/deep/b.onnx'], 'a.onnx'],
  [['a.onnx', 'a-int8.nfm'], 'a.onnx'],
  [['onnx/model.onnx', 'onnx/model_fp16.onnx', 'onnx/model_quantized.onnx'], 'onnx/model.onnx'],
  [['config.json', '64.tflite', 'onnx/model.onnx', 'onnx/text_model.onnx'], 'onnx/model.onnx'],
  [['model.onnx', 'onnx/model.onnx'], 'model.onnx'],
  [['export/only.onnx'], 'export/only.onnx'],
])('of %j, %s is the model', async (names, name) => {
  expect((await load(folderOf(names))).files[0]).toMatchObject({ name, role: 'model', bytes: model.length });
});

test.each([
  [['model.onnx', 'detector.onnx']],
  [['config.json', 'onnx/text_model.onnx', 'onnx/vision_model.onnx']],
  [['unet/model.onnx', 'vae/model.onnx']],
])('%j are several models', async (names) => {
  await expectFailure(load(folderOf(names)), 'invalid-argument', new RegExp(`several models.*${names.at(-1)}`));
});

test('weights without a graph are named', async () => {
  await expectFailure(
    load(folderOf(['config.json', 'model.safetensors'])),
    'io',
    /"model.safetensors".*export it to ONNX/,
  );
});

test("the hub's cache is read through its links, external data too", async () => {
  const cache = makeFolder({
    'blobs/1': affineModel({ location: 'model.onnx_data' }),
    'blobs/2': AFFINE_WEIGHTS,
    'blobs/3': config,
  });
  const snapshot = join(cache, 'snapshots/abc');
  for (const [name, blob] of Object.entries({
    'onnx/model.onnx': '1',
    'onnx/model.onnx_data': '2',
    'config.json': '3',
  })) {
    mkdirSync(dirname(join(snapshot, name)), { recursive: true });
    symlinkSync(join(cache, 'blobs', blob), join(snapshot, name));
  }
  for (const source of [cache, snapshot, join(snapshot, 'onnx'), join(snapshot, 'onnx/model.onnx')]) {
    const { labels, files } = await load(source);
    expect(labels).toEqual(['cat', 'dog', 'hen']);
    expect(files.map(({ role }) => role)).toEqual(['model', 'data', 'config']);
  }
});

test("files that are not the model's are left alone", async () => {
  const folder = makeFolder({ 'config.json': config, 'models/a.onnx': model, 'models/config.json': '{"port": 80}' });
  expect(await load(join(folder, 'models/a.onnx'))).toMatchObject({ labels: undefined, warnings: [], files: [{}] });
});

test('what a model has saved stays, and an .nfm file is not changed by its neighbours', async () => {
  const loaded = await load(model);
  const folder = makeFolder({
    'config.json': config,
    'plain.nfm': await loaded.save(),
    'named.onnx': await loaded.describe({ labels: ['a', 'b', 'c'] }).save({ format: 'onnx' }),
  });
  expect((await load(join(folder, 'plain.nfm'))).labels).toBeUndefined();
  expect((await load(join(folder, 'named.onnx'))).labels).toEqual(['a', 'b', 'c']);
});

describe('a model of pictures', () => {
  const classifier = (metadata = {}) =>
    writeOnnx({
      inputs: { images: ['float32', [1, 3, 'height', 'width']] },
      outputs: { output0: ['float32', [1, 3]] },
      nodes: [
        { op: 'GlobalAveragePool', inputs: ['images'], output: 'mean' },
        { op: 'Flatten', inputs: ['mean'], output: 'output0' },
      ],
      metadata,
    });

  test("takes timm's settings", async () => {
    const pretrained_cfg = {
      input_size: [3, 160, 160],
      interpolation: 'bicubic',
      crop_pct: 0.95,
      mean: [0.5, 0.4, 0.2],
      std: [0.2],
    };
    const { preprocessing } = await load(
      makeFolder({ 'a.onnx': classifier(), 'config.json': JSON.stringify({ pretrained_cfg }) }),
    );
    expect(preprocessing).toMatchObject({
      width: 160,
      cropFraction: 0.95,
      filter: 'bicubic',
      mean: [127.5, 102, 51],
      std: [51, 51, 51],
    });
  });

  test("takes Ultralytics' names, task and size", async () => {
    const names = String.raw`{0: 'cat, tabby', 1: "potter's wheel", 2: 'caf\xe9 \'a\': 3'}`;
    expect(await load(classifier({ names, task: 'classify', imgsz: '[64, 96]', stride: '1' }))).toMatchObject({
      labels: ['cat, tabby', "potter's wheel", "café 'a': 3"],
      task: { kind: 'classify' },
      preprocessing: { height: 64, width: 96, resize: 'crop', cropFraction: 1, mean: [0, 0, 0], std: [255, 255, 255] },
    });
  });

  test('takes the size that it was pinned to over that of its files', async () => {
    const stated = await load(classifier({ names: "['a', 'b', 'c']", task: 'classify', imgsz: '[64, 64]' }));
    const pinned = await stated.optimize({ shapes: { images: [1, 3, 16, 24] } });
    const { images } = await preprocess(pinned, { width: 1, height: 1, data: new Uint8Array(4).fill(255) });
    expect([images.dims, images.data[0]]).toEqual([[1, 3, 16, 24], 1]);
  });

  test('is an embedder by its config only if it gives as many numbers as that says', async () => {
    const kindWith = async (hidden_size) => {
      const config = JSON.stringify({ architectures: ['ViTModel'], hidden_size });
      return (await load(makeFolder({ 'a.onnx': classifier(), 'config.json': config }))).task.kind;
    };
    expect([await kindWith(3), await kindWith(768)]).toEqual(['embed', 'classify']);
  });

  test('has no preprocessing without evidence', async () => {
    expect((await load(makeFolder({ 'a.onnx': classifier(), 'config.json': config }))).preprocessing).toBeUndefined();
    expect(await load(classifier({ names: "{0: 'cat', 2: 'do", stride: '32' }))).toMatchObject({
      preprocessing: undefined,
      warnings: [expect.stringMatching(/Ultralytics metadata.*names/)],
    });
  });
});
