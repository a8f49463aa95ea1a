import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { compare, guessPreprocessing, load, openSamples, preprocess } from 'netfold';
import { createPredictor, scoreOf } from 'netfold/predict';
import { createSession } from 'netfold/runtime';
import { describeWith, root, sharedPath } from '../support/environment.js';
import { collect, expectFailure, samplePath, scratchFolders } from '../support/helpers.js';
import { affineFeeds, affineModel, AFFINE_RESULT, writeOnnx } from '../support/onnx-writer.js';
import { constantModel, detectorModel, enhancerModel, finderModel, segmenterModel, trackerModel } from './models.js';

const makeFolder = scratchFolders();

/** `colorAt` gives the red, green and blue of a place. */
function picture(width, height, colorAt = (_x, _y) => [200, 100, 50]) {
  const pixels = Array.from({ length: width * height }, (_, i) => [...colorAt(i % width, Math.floor(i / width)), 255]);
  return { width, height, data: Uint8ClampedArray.from(pixels.flat()) };
}

const predictorOf = async (model, options = {}) => createPredictor(await (await load(model)).save(), options);
const verdictOf = ({ task }) => `${task.format ?? task.kind}${task.doubt ? '?' : ''}`;

describe('recognizing', () => {
  const zeros = (dims) => ({ dims, data: new Float32Array(dims.reduce((a, b) => a * b)) });

  test.each([
    ['ImageNet scores', { y: [1, 1000] }, 'classify'],
    ['a row that may be landmarks', { y: [1, 136] }, 'classify?'],
    ['logits beside features', { features: [1, 64], logits: [1, 7] }, 'classify'],
    ['the span of an answer', { start_logits: [1, 16], end_logits: [1, 16] }, 'tensors'],
    ['scores beside boxes of no known layout', { scores: [1, 50], rectangles: [1, 50, 4] }, 'tensors'],
    ['what may be keypoints', { y: [1, 56, 21] }, 'yolov8?'],
    ['a YOLO table of unusual length', { y: [1, 84, 500] }, 'yolov8?'],
    ['a table that YOLOX and YOLOv8 could both give', { y: [1, 21, 9] }, 'yolox?'],
    ['six columns', { y: [1, 100, 6] }, 'yolov10?'],
    ['scores for each pixel', { y: [1, 21, 32, 32] }, 'segment'],
    ['what may be heat maps', { y: [1, 17, 8, 8] }, 'segment?'],
    ['depth', { y: [1, 32, 32] }, 'tensors'],
    ["a backbone's features", { y: [1, 320, 2, 2] }, 'tensors'],
    ['a larger picture', { y: [1, 3, 64, 64] }, 'image'],
    ['a picture or three classes', { y: [1, 3, 32, 32] }, 'image?'],
  ])('%s', async (_, shapes, expected) => {
    const outputs = Object.fromEntries(Object.entries(shapes).map(([name, dims]) => [name, zeros(dims)]));
    expect(verdictOf(await load(constantModel(outputs)))).toBe(expected);
  });

  test('labels settle a doubt', async () => {
    const model = await load(constantModel({ y: zeros([1, 3]) }));
    expect([model, model.describe({ labels: ['a', 'b', 'c'] })].map(verdictOf)).toEqual(['classify?', 'classify']);
    const table = constantModel({ y: zeros([1, 21, 9]) });
    expect(verdictOf(await predictorOf(table, { labels: [...'abcde'] }))).toBe('yolov8');
  });

  test("Ultralytics' keypoints are no classes, and its oriented boxes are not ours", async () => {
    const taskWith = async (metadata) => (await load(constantModel({ y: zeros([1, 57, 21]) }, { metadata }))).task;
    expect(await taskWith({ task: 'pose', kpt_shape: '[17, 3]' })).toMatchObject({ format: 'yolov8', classes: 2 });
    expect(await taskWith({ task: 'obb' })).toEqual({ kind: 'tensors' });
  });
});

describeWith(['shared'], 'the trained models', () => {
  test.each(
    Object.entries({
      'squeezenet_fp16.onnx': 'classify',
      'shufflenet_v2_qoperator_int8.onnx': 'classify',
      'mnist_cntk.onnx': 'classify',
      'vww_mobilenet_qdq.onnx': 'classify',
      'ppocr_v2_cls.onnx': 'classify',
      'mobilenet_v1_050_160_uint8.tflite': 'classify',
      'kws_int8.tflite': 'classify',
      'ppocr_v4_det.onnx': 'segment',
      'vittrack.onnx': 'tensors',
      'mp_hand_full.tflite': 'tensors',
    }),
  )('%s is %s', async (name, expected) => {
    expect(verdictOf(await load(sharedPath('models', name)))).toBe(expected);
  });
});

describe('describing', () => {
  test('changes what is given, keeps the rest, and confirms a guess', async () => {
    const model = (await load(detectorModel())).describe({ task: { iou: 0.2 } });
    const { task } = model.describe({ task: { kind: 'detect', threshold: 0.6 } });
    expect(task).toEqual({ kind: 'detect', format: 'yolov8', outputs: ['output0'], threshold: 0.6, iou: 0.2 });
    expect(verdictOf((await load(enhancerModel())).describe({ task: 'image' }))).toBe('image');
    expect(verdictOf((await load(enhancerModel())).describe({ task: 'segment' }))).toBe('segment');
  });

  test.each([
    ['detection', /no task "detection"; the kinds are/],
    [7, /must be a kind/],
    ['classify', /needs an output with one score for each class, but the model gives "output0" float32 \[1,6,21\]/],
    [{ format: 'detr' }, /the format "detr" needs boxes/],
    [{ outputs: ['boxes'] }, /no output "boxes"/],
    [{ threshold: 25 }, /threshold .* from 0 to 1/],
    [{ treshold: 0.5 }, /no option "treshold"/],
  ])('refuses %j', async (task, message) => {
    const model = await load(detectorModel());
    await expectFailure(() => model.describe({ task }), 'invalid-argument', message);
  });
});

describe('saving', () => {
  test('the task survives kept values, folded pixels, int8 outputs and tuning', async () => {
    const model = await load(samplePath);
    const kept = model.summary().values.find(({ kind, dims, name }) => kind === 'result' && name && dims.length === 4);
    const photo = picture(28, 28, (x, y) => [9 * x, 9 * y, 0]);
    const small = await model.quantize({ calibration: [photo], inputs: 'pixels', outputs: 'int8', fallback: false });
    const expected = (await (await createPredictor(await model.save())).predict(photo)).classes[0];
    for (const made of [await model.optimize({ keep: [kept.name] }), small, await small.tune()]) {
      const predictor = await createPredictor(await made.save());
      expect([made.task, predictor.task]).toEqual([model.task, model.task]);
      const { classes } = await predictor.predict(photo);
      expect(classes[0]).toEqual({ index: expected.index, score: expect.closeTo(expected.score, 1) });
    }
  });

  test('a file that is opened and saved again keeps its bytes, also one from before tasks', async () => {
    const earlier = new Uint8Array(readFileSync(join(root, 'tests/web/compatibility/version-1/float.nfm')));
    const { metadata, task } = await load(earlier);
    expect(metadata).not.toHaveProperty(['netfold.task']);
    expect((await createPredictor(earlier)).task.kind).toBe(task.kind);
    const bytes = await (await load(detectorModel())).save();
    expect(JSON.parse((await createSession(bytes)).metadata['netfold.task']).format).toBe('yolov8');
    for (const file of [bytes, await (await load(earlier)).save()])
      expect(await (await load(file)).save()).toEqual(file);
  });

  test.each(['{', '{"kind":"dream"}', '{"kind":"classify","output":"gone"}'])(
    'the entry %s gives a doubt',
    async (entry) => {
      const { task } = await load(affineModel({ metadata: { 'netfold.task': entry } }));
      expect(task).toEqual({ kind: 'tensors', doubt: expect.stringMatching(/saved one cannot be used/) });
    },
  );
});

describe('predicting', () => {
  test.each([
    ['logits', [Math.log(1) + 5, Math.log(3) + 5]],
    ['log-probabilities', [Math.log(0.25), Math.log(0.75)]],
    ['probabilities', [0.25, 0.75]],
  ])('classes from %s', async (_, data) => {
    const predictor = await predictorOf(constantModel({ y: { dims: [1, 2], data } }), { labels: ['no', 'yes'] });
    expect((await predictor.predict(picture(5, 3))).classes).toEqual([
      { index: 1, label: 'yes', score: expect.closeTo(0.75, 5) },
      { index: 0, label: 'no', score: expect.closeTo(0.25, 5) },
    ]);
  });

  test('logits that happen to look like probabilities are known by the graph', async () => {
    const model = writeOnnx({
      inputs: { x: ['float32', [1, 1]] },
      outputs: { scores: ['float32', [1, 2]] },
      weights: { w: { dims: [1, 2], data: [0, 1] } },
      nodes: [{ op: 'MatMul', inputs: ['x', 'w'], output: 'scores' }],
    });
    const x = { type: 'float32', dims: [1, 1], data: Float32Array.of(1) };
    expect((await (await predictorOf(model)).predict({ x })).classes[0].score).toBeCloseTo(Math.E / (1 + Math.E), 5);
  });

  test('a box in the picture, in the input without one, and none above its score', async () => {
    const predictor = await predictorOf(detectorModel(), { labels: ['cat', 'dog'] });
    const found = { index: 1, label: 'dog', score: expect.closeTo(0.9, 5) };
    const photo = picture(128, 64);
    expect((await predictor.predict(photo)).boxes).toEqual([{ x: 48, y: 24, width: 32, height: 16, ...found }]);
    const feeds = await preprocess(predictor, photo);
    expect((await predictor.predict(feeds)).boxes).toEqual([{ x: 12, y: 14, width: 8, height: 4, ...found }]);
    expect((await predictor.predict(photo, { threshold: 0.95 })).boxes).toEqual([]);
  });

  test('a decoding function must be given again, and its boxes are checked', async () => {
    const decode = ({ found: { data } }, { width, height }) => [
      { x: data[0] * width, y: data[1] * height, width: 16, height: 8, index: 0, score: data[4] },
    ];
    const model = (await load(finderModel())).describe({ task: { decode, threshold: 0.7 }, labels: ['it'] });
    expect((await model.optimize()).task.decode).toBe(decode);
    const bytes = await model.save();
    await expectFailure(createPredictor(bytes), 'invalid-argument', /a file cannot hold; give it again/);
    const predictor = await createPredictor(bytes, { task: { decode } });
    expect(predictor.task.threshold).toBe(0.7);
    expect((await predictor.predict(picture(64, 16))).boxes).toEqual([
      { x: 16, y: 8, width: 32, height: 4, index: 0, label: 'it', score: 0.75 },
    ]);
    const careless = await createPredictor(bytes, { task: { decode: () => [{ x: 1 }] } });
    await expectFailure(careless.predict(picture(4, 4)), 'invalid-argument', /decode must give boxes/);
  });

  test('a mask has the size of the picture, and is 0 where a crop cut it off', async () => {
    const photo = picture(64, 32, (_, y) => (y < 16 ? [255, 0, 0] : [0, 0, 255]));
    const predictor = await predictorOf(segmenterModel(), { preprocessing: { resize: 'crop' } });
    const expected = Uint8Array.from({ length: 64 * 32 }, (_, i) => Number(i < 64 * 16 && i % 64 >= 16 && i % 64 < 48));
    expect((await predictor.predict(photo)).mask).toEqual({ width: 64, height: 32, data: expected });
  });

  test.each(['unit', 'inception', 'yolox'])('a picture comes back from %s without its padding', async (preset) => {
    const predictor = await predictorOf(enhancerModel(), { preprocessing: { preset, resize: 'letterbox' } });
    expect((await predictor.predict(picture(64, 16))).pixels).toEqual(picture(32, 8, () => [50, 100, 200]));
  });

  test('a model that takes every size runs at that of the picture, unless it is given one', async () => {
    const port = ['float32', [1, 3, 'h', 'w']];
    const model = writeOnnx({
      inputs: { x: port },
      outputs: { y: port },
      nodes: [{ op: 'Relu', inputs: ['x'], output: 'y' }],
    });
    const photo = picture(13, 9, (x, y) => [19 * x, 28 * y, 7]);
    expect((await (await predictorOf(model)).predict(photo)).pixels).toEqual(photo);
    const pinned = await predictorOf(model, { preprocessing: { width: 20, height: 10 } });
    expect((await pinned.predict(photo)).pixels).toMatchObject({ width: 20, height: 10 });
    const image = (await load(model)).describe({ task: 'image' });
    const fixed = await createPredictor(await (await image.optimize({ shapes: { x: [1, 3, 8, 16] } })).save());
    expect((await fixed.predict(photo)).pixels).toMatchObject({ width: 16, height: 8 });
  });

  test('tensors, until it is disposed of', async () => {
    const predictor = await predictorOf(affineModel());
    expect([...(await predictor.predict(affineFeeds())).outputs.y.data]).toEqual(AFFINE_RESULT);
    await expectFailure(predictor.predict(picture(4, 4)), 'invalid-input', /no input .* takes a picture/);
    predictor.dispose();
    await expectFailure(predictor.predict(affineFeeds()), 'disposed');
  });

  test.each([
    [null, /options of createPredictor must be an object/],
    [{ label: [] }, /createPredictor has no option "label"/],
  ])('refuses the options %j', async (options, message) => {
    await expectFailure(predictorOf(affineModel(), options), 'invalid-argument', message);
  });
});

describe('scoring', () => {
  const detect = { kind: 'detect', threshold: 0.25 };
  const box = (x, score = 0.9, index = 0) => ({ x, y: 0, width: 10, height: 10, index, score });

  test.each([
    ['none in either', { boxes: [] }, { boxes: [] }, 1, 0],
    ['one that moved a little', { boxes: [box(0)] }, { boxes: [box(3)] }, 1, 1],
    ['one that moved too far', { boxes: [box(0)] }, { boxes: [box(4)] }, 0, 1],
    ['another class', { boxes: [box(0)] }, { boxes: [box(0, 0.9, 1)] }, 0, 1],
    ['one of two lost', { boxes: [box(0), box(50)] }, { boxes: [box(0)] }, 2 / 3, 1.5],
    ['one found twice', { boxes: [box(0)] }, { boxes: [box(0), box(1)] }, 2 / 3, 1.5],
    ['one that sinks under the threshold', { boxes: [box(0, 0.27)] }, { boxes: [], nearMisses: [box(0, 0.23)] }, 1, 1],
    ['one that rises over it', { boxes: [], nearMisses: [box(0, 0.23)] }, { boxes: [box(0, 0.27)] }, 1, 1],
    ['one that falls far', { boxes: [box(0)] }, { boxes: [], nearMisses: [box(0, 0.23)] }, 0, 0.5],
  ])('boxes: %s', (_, expected, actual, value, weight) => {
    expect(scoreOf(detect, expected, actual)).toEqual({ measure: 'matched-boxes', value, weight });
  });

  test('classes, masks, pictures and tensors', () => {
    const classes = (...order) => ({ classes: order.map((index) => ({ index, score: 0.5 })) });
    expect(scoreOf({ kind: 'classify' }, classes(1, 0), classes(0, 1))).toEqual({
      measure: 'top-class',
      value: 0,
      weight: 1,
    });
    const mask = (...data) => ({ mask: { width: 8, height: 1, data: Uint8Array.from(data) } });
    const masks = [mask(1, 1, 2, 0, 0, 0, 0, 0), mask(1, 2, 2, 2, 0, 0, 0, 0)];
    expect(scoreOf({ kind: 'segment' }, ...masks)).toEqual({ measure: 'mask-overlap', value: 0.5, weight: 0.5 });
    const grey = (level) => ({ pixels: picture(2, 2, () => [level, level, level]) });
    expect(scoreOf({ kind: 'image' }, grey(0), grey(51)).value).toBeCloseTo(20 * Math.log10(5));
    const y = (...data) => ({ outputs: { y: { type: 'float32', dims: [3], data: Float32Array.from(data) } } });
    expect(scoreOf({ kind: 'tensors' }, y(6, 8, -Infinity), y(6, 9, -Infinity)).value).toBeCloseTo(20);
    expect(scoreOf({ kind: 'tensors' }, y(6, 8, 0), y(6, NaN, 0)).value).toBe(-Infinity);
  });
});

describe('several inputs', () => {
  const [red, blue] = [picture(5, 3, () => [255, 0, 0]), picture(3, 9, () => [0, 0, 255])];
  const meansOf = ({ a, b }) => [...a.data, ...b.data].map((value) => Math.round(value) + 0);
  const apart = [
    { input: 'template', preset: 'unit' },
    { input: 'search', preset: 'inception' },
  ];

  test('each has its own preprocessing, which calibration saves', async () => {
    const model = await load(trackerModel());
    const calibration = { template: red, search: [red, blue] };
    const small = await model.quantize({ calibration, preprocessing: apart, fallback: false });
    for (const made of [small, model.describe({ preprocessing: apart })]) {
      const predictor = await createPredictor(await made.save());
      expect(guessPreprocessing(predictor, { input: 'search' })).toMatchObject({
        width: 16,
        mean: [127.5, 127.5, 127.5],
      });
      expect(meansOf((await predictor.predict({ search: blue, template: red })).outputs)).toEqual([1, 0, 0, -1, -1, 1]);
    }
    expect((await compare(model, small, calibration)).decibels).toBeGreaterThan(30);
  });

  test('a preset holds for all, and a tensor may stand beside media', async () => {
    const model = (await load(trackerModel())).describe({ preprocessing: 'raw' });
    const session = await model.createSession();
    const { template, search } = await preprocess(session, { template: red, search: blue });
    expect(meansOf(await session.run({ template, search }))).toEqual([255, 0, 0, 0, 0, 255]);
    expect(await preprocess(session, { template, search: blue })).toEqual({ template, search });
    await expectFailure(preprocess(session, red), 'invalid-argument', /name the input that each file is for/);
  });

  test('folders are paired, if they hold equally many', async () => {
    const png = readFileSync(join(root, 'web/app/public/sample/images.png'));
    const names = ['template/1.png', 'template/2.png', 'search/1.png', 'search/2.png'];
    const folder = makeFolder(Object.fromEntries(names.map((name) => [name, png])));
    const model = await load(trackerModel());
    const byName = Object.fromEntries(readdirSync(folder).map((name) => [name, join(folder, name)]));
    for (const data of [folder, byName]) {
      const samples = await collect(await openSamples(model, data));
      expect(samples.map(({ feeds }) => feeds.search.dims)).toEqual(Array(2).fill([1, 3, 16, 16]));
    }
    const uneven = openSamples(model, { ...byName, search: [red, red, red] });
    await expectFailure(uneven, 'invalid-input', /"search" has 3, "template" has 2/);
  });
});
