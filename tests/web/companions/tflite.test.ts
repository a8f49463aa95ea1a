// The metadata of TFLite Support, and the files in the zip at a model's end.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { zipSync } from 'fflate';
import { load } from 'netfold';
import { createPredictor } from 'netfold/predict';
import { describeWith, runPython, sharedPath } from '../support/environment.js';
import { scratchFolders } from '../support/helpers.js';

const makeFolder = scratchFolders();

/** Gives the second model the first one's metadata and packed files. */
const TRANSPLANT = `
import sys, zipfile, flatbuffers
from ai_edge_litert import schema_py_generated as schema
donor, model = (schema.ModelT.InitFromPackedBuf(open(path, "rb").read()) for path in sys.argv[1:3])
entry = next(each for each in donor.metadata if each.name == b"TFLITE_METADATA")
model.buffers.append(donor.buffers[entry.buffer])
entry.buffer = len(model.buffers) - 1
model.metadata = [entry]
builder = flatbuffers.Builder()
builder.Finish(model.Pack(builder), b"TFL3")
open(sys.argv[3], "wb").write(builder.Output())
with zipfile.ZipFile(sys.argv[1]) as files, zipfile.ZipFile(sys.argv[3], "a", zipfile.ZIP_DEFLATED) as archive:
    for name in files.namelist():
        archive.writestr(name, files.read(name))
`;

describeWith(['shared', 'python'], 'a TFLite file', () => {
  const described = sharedPath('models/mobilenet_v2_224_ptq.tflite');
  const plain = sharedPath('models/mobilenet_v1_025_128_float.tflite');
  const topLabelOf = async (model) => {
    const predictor = await createPredictor(await model.save());
    return (await predictor.predict(sharedPath('photos/001_n01443537.jpg'))).classes[0].label;
  };

  test('gives its labels, and takes bytes as they are', async () => {
    const model = await load(described);
    expect([model.labels.length, model.labels[0], model.warnings]).toEqual([1001, 'background', []]);
    expect(model.preprocessing.mean[0]).toBe(model.inputs[0].quantization.zeroPoints[0]);
    expect(await topLabelOf(model)).toBe('goldfish, Carassius auratus');
  });

  test('gives the normalization of a float input', async () => {
    const path = join(makeFolder(), 'a.tflite');
    runPython('-c', TRANSPLANT, described, plain, path);
    const model = await load(path);
    expect(model.preprocessing).toMatchObject({ mean: [127.5, 127.5, 127.5], std: [127.5, 127.5, 127.5] });
    expect(await topLabelOf(model)).toBe('goldfish, Carassius auratus');
  });

  test('without metadata says nothing', async () => {
    expect(await load(plain)).toMatchObject({ labels: undefined, preprocessing: undefined, warnings: [] });
  });

  test('warns of a packed file that is lost, and of damaged metadata', async () => {
    const bytes = readFileSync(described);
    expect(await load(bytes.subarray(0, -30))).toMatchObject({
      labels: undefined,
      warnings: [expect.stringMatching(/"imagenet_labels.txt".*missing/)],
    });
    bytes.fill(0xff, bytes.indexOf('M001') - 4, bytes.indexOf('M001'));
    expect((await load(bytes)).warnings).toEqual([expect.stringMatching(/TFLite metadata.*damaged/)]);
  });

  const names = Array.from({ length: 10 }, (_, i) => `it's {${i}}`);
  test.each([
    ['metadata.json', JSON.stringify({ task: 'classify', imgsz: [32, 32], names: { ...names } })],
    [
      'temp_meta.txt',
      `{'task': 'classify', 'imgsz': [32, 32], 'names': {${names.map((name, i) => `${i}: "${name}"`)}}}`,
    ],
  ])("gives Ultralytics' %s", async (name, text) => {
    const zip = zipSync({ [name]: new Uint8Array(Buffer.from(text)) });
    const model = await load(Buffer.concat([readFileSync(sharedPath('models/cifar_resnet_float.tflite')), zip]));
    expect(model).toMatchObject({
      labels: names,
      preprocessing: { std: [255, 255, 255] },
      metadata: { task: 'classify' },
    });
  });
});
