import { choosePreprocessing, findPreprocessing, load, openSamples } from 'netfold';
import { createPredictor } from 'netfold/predict';
import { describeWith } from '../support/environment.js';
import { fashionPictures } from '../support/fashion.js';
import { collect, expectFailure, samplePath } from '../support/helpers.js';
import { affineModel } from '../support/onnx-writer.js';
import { expectToFind, loadShared, unlabelledPhotos } from './known.js';

let sample, pictures;
beforeAll(async () => {
  sample = await load(samplePath);
  ({ pictures } = await fashionPictures());
});

test('with labels, accuracy decides', async () => {
  const [best] = await findPreprocessing(sample, pictures);
  expect(best).toMatchObject({ preset: 'unit', evidence: 'accuracy', standing: 'best' });
});

test('labels that nothing gets right are left aside', async () => {
  const wrong = pictures.map((each) => ({ ...each, label: (each.label + 5) % 10 }));
  expect((await findPreprocessing(sample, wrong))[0].evidence).toBe('information');
});

test('a stream that draws each picture over the last is looked at, and not used up', async () => {
  function* redrawn() {
    const canvas = { ...pictures[0].media, data: pictures[0].media.data.slice() };
    for (const { media } of pictures.slice(0, 40)) {
      canvas.data.set(media.data);
      yield canvas;
    }
  }
  const samples = await openSamples(sample, redrawn());
  expect(await choosePreprocessing(sample, samples)).toMatchObject({ preset: 'unit' });
  const feedsOf = async (set) => (await collect(set)).map(({ feeds }) => feeds);
  expect(await feedsOf(samples)).toEqual(await feedsOf(await openSamples(sample, pictures.slice(0, 40))));
});

test('what cannot be searched is refused with the cause', async () => {
  await expectFailure(findPreprocessing(await load(affineModel()), pictures), 'invalid-argument', /take pictures/);
  await expectFailure(findPreprocessing(sample, [new Uint8Array(9)]), 'invalid-input', /needs pictures/);
});

describeWith(['shared'], 'on 32 photos without labels', () => {
  test.each([
    ['mobilenet_v1_025_128_float.tflite', ['inception'], ['raw', 'caffe']],
    ['vww_mobilenet_float.onnx', ['unit'], ['imagenet', 'raw', 'caffe']],
    ['vww_mobilenet_qdq.onnx', ['unit'], ['imagenet', 'raw', 'caffe']],
    ['cifar_resnet_float.tflite', ['raw'], ['imagenet', 'unit', 'caffe']],
    ['cifar_resnet_int8.tflite', ['raw'], ['imagenet', 'unit']],
  ])('%s is found to take %j', expectToFind);

  test('SqueezeNet is saved with its own preprocessing, and not with the guess', async () => {
    const model = await loadShared('squeezenet_fp32.onnx');
    const small = await model.quantize({ calibration: unlabelledPhotos(32), mode: 'int8-weights' });
    expect(small.quantization.preprocessing).toMatchObject({ preset: 'caffe', origin: 'found' });
    const predictor = await createPredictor(await small.save());
    const answers = await Promise.all(unlabelledPhotos(25, 3).map((photo) => predictor.predict(photo)));
    expect(answers.filter(({ classes }, i) => classes[0].index === i * 40 + 3).length).toBeGreaterThanOrEqual(10);
  });

  test('SqueezeNet with a ruinous preset keeps it, and is graded bad', async () => {
    const options = { calibration: unlabelledPhotos(32), mode: 'int8-weights', preprocessing: 'imagenet' };
    const { quantization, preprocessing } = await (await loadShared('squeezenet_fp32.onnx')).quantize(options);
    expect(preprocessing.color).toBe('rgb');
    expect(quantization).toMatchObject({ budget: { met: false }, verdict: { grade: 'bad' } });
    expect(quantization.verdict.reasons[0].message).toMatch(/"caffe" is clearly better/);
  });

  test('a model whose answers show nothing keeps the guess, and says that it is one', async () => {
    const report = await choosePreprocessing(await loadShared('mp_hand_full.tflite'), unlabelledPhotos(32));
    expect(report).toMatchObject({ origin: 'guessed', certainty: 'none' });
  });
});
