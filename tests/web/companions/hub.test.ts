// Tiny models in folders as the hub lays them out, against Transformers and sentence-transformers.
import { cpSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { load, openSamples, preprocess } from 'netfold';
import { createPredictor } from 'netfold/predict';
import { referenceFolder } from '../onnx/suite.js';
import { describeWith, distDir, root } from '../support/environment.js';
import { collect, expectFailure, largestDifference, runNode, scratchFolders } from '../support/helpers.js';
import { writeOnnx } from '../support/onnx-writer.js';

const makeFolder = scratchFolders();
const cosine = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0);
const predictorOf = async (model) => createPredictor(await (await model).save());

/** A model that gives back its inputs. */
function echo(inputs) {
  const outputs = Object.fromEntries(Object.entries(inputs).map(([name, type]) => [`${name}.out`, type]));
  const nodes = Object.keys(inputs).map((name) => ({ op: 'Identity', inputs: [name], output: `${name}.out` }));
  return writeOnnx({ inputs, outputs, nodes });
}

describeWith(['python'], 'a folder from the hub', () => {
  let hub, expected, inputs;
  beforeAll(() => {
    hub = referenceFolder(join(root, 'tests/web/companions/tiny_hub'));
    expected = JSON.parse(readFileSync(join(hub, 'expected.json'), 'utf8'));
    const pairs = expected.pairs.map(([text, textPair]) => ({ text, textPair }));
    inputs = [...expected.texts.map((text) => ({ text })), ...pairs];
  });

  /** A copy with these files written, or with null removed. */
  function changed(name, files) {
    const folder = makeFolder();
    cpSync(join(hub, name), folder, { recursive: true });
    for (const [path, contents] of Object.entries(files)) {
      if (contents === null) rmSync(join(folder, path), { recursive: true });
      else writeFileSync(join(folder, path), contents);
    }
    return folder;
  }

  function filesIn(folder) {
    const names = readdirSync(folder, { recursive: true }).filter((name) => statSync(join(folder, name)).isFile());
    return names.map((name) => ({ name, media: new File([readFileSync(join(folder, name))], name.split('/').at(-1)) }));
  }

  async function expectVectors(model, pooling) {
    const predictor = await predictorOf(model);
    for (const [i, text] of expected.texts.entries()) {
      const { vector } = await predictor.predict({ text });
      expect(largestDifference(vector, expected.vectors[pooling][i])).toBeLessThan(1e-5);
    }
  }

  test.each([
    ['its path', (folder) => folder],
    ["its model's path", (folder) => join(folder, 'onnx/model.onnx')],
    ['a variant of fixed length, which is padded', (folder) => join(folder, 'onnx/model_fixed.onnx')],
    ['a drop', (folder) => filesIn(folder).map(({ name, media }) => ({ name: `embedder/${name}`, media }))],
    ['files that have lost their folders', (folder) => filesIn(folder).map(({ media }) => media)],
  ])("gives sentence-transformers' vectors from %s", async (_, sourceOf) => {
    const model = await load(sourceOf(join(hub, 'embedder')));
    expect(model.task).toEqual({ kind: 'embed', output: 'last_hidden_state', pooling: 'mean' });
    expect([model.warnings, model.preprocessing, model.labels]).toEqual([[], undefined, undefined]);
    await expectVectors(model, 'mean');
  });

  test.each([
    ['cls', { pooling_mode_cls_token: true, pooling_mode_mean_tokens: false }],
    ['max', { pooling_mode_max_tokens: true }],
    ['lasttoken', { pooling_mode: 'lasttoken' }],
  ])('pools by %s where the files say so, also with padding', async (pooling, settings) => {
    const folder = changed('embedder', { '1_Pooling/config.json': JSON.stringify(settings) });
    await expectVectors(load(join(folder, 'onnx/model_fixed.onnx')), pooling);
  });

  test('without pooling files takes the mean, says so, and can be told otherwise', async () => {
    const model = await load(changed('embedder', { '1_Pooling': null, 'modules.json': null }));
    expect(model.task).toMatchObject({ pooling: 'mean', doubt: expect.stringMatching(/pooled/) });
    await expectVectors(model.describe({ task: { kind: 'embed', pooling: 'cls' } }), 'cls');
  });

  test('warns of a module that the graph lacks', async () => {
    const modules = JSON.stringify([{ path: '2_Dense', type: 'sentence_transformers.models.Dense' }]);
    expect((await load(changed('embedder', { 'modules.json': modules }))).warnings).toEqual([
      expect.stringMatching(/"modules.json" lists a "Dense"/),
    ]);
  });

  test('is quantized on a file of sentences, and keeps its tokenizer and task', async () => {
    const words = 'the cat dog birds sat on a mat barks early'.split(' ');
    const lines = Array.from({ length: 40 }, (_, i) => words.filter((_, j) => ((i + 3) * 37) & (1 << j)).join(' '));
    const calibration = join(makeFolder({ 'sentences.txt': lines.join('\r\n') }), 'sentences.txt');
    const small = await (await load(join(hub, 'embedder'))).quantize({ calibration, fallback: false });
    const { vector } = await (await predictorOf(small)).predict(inputs[0]);
    expect(cosine(vector, expected.vectors.mean[0])).toBeGreaterThan(0.99);
    expect(small.toText()).toMatch(/i8|u8/);
  });

  test('classifies texts and pairs with a vocab.txt, as Transformers does', async () => {
    const predictor = await predictorOf(load(join(hub, 'classifier')));
    for (const [i, input] of inputs.entries()) {
      const powers = expected.logits[i].map(Math.exp);
      const { classes } = await predictor.predict(input);
      expect(classes).toHaveLength(3);
      for (const { index, label, score } of classes) {
        expect(label).toBe(['NEGATIVE', 'NEUTRAL', 'POSITIVE'][index]);
        expect(score).toBeCloseTo(powers[index] / powers.reduce((a, b) => a + b), 5);
      }
    }
  });

  test('scores pairs with a cross-encoder', async () => {
    const predictor = await predictorOf(load(join(hub, 'cross-encoder')));
    for (const [i, input] of inputs.entries()) {
      const score = expect.closeTo(1 / (1 + Math.exp(-expected.relevance[i][0])), 5);
      expect((await predictor.predict(input)).classes).toEqual([{ index: 0, score }]);
    }
  });

  test("cuts, pads and numbers RoBERTa's tokens as Transformers does", async () => {
    const names = ['input_ids', 'attention_mask', 'token_type_ids', 'position_ids'];
    const ports = Object.fromEntries(names.map((name) => [name, ['int32', [1, 21]]]));
    const model = await load(changed('roberta', { 'model.onnx': echo(ports) }));
    for (const [i, input] of inputs.entries()) {
      const feeds = await preprocess(model, input);
      for (const name of names.slice(0, 3)) expect([...feeds[name].data]).toEqual(expected.tokens[i][name]);
      expect([...feeds.position_ids.data.subarray(0, 3)]).toEqual([2, 3, 4]);
    }
    const open = await load(changed('roberta', { 'model.onnx': echo({ x: ['int64', ['batch', 'length']] }) }));
    expect((await preprocess(open, inputs[3])).x.dims).toEqual([1, 21]);
  });

  test.each(['vit', 'bit', 'convnext', 'mobilevit'])('prepares pictures as the processor of %s does', async (name) => {
    const { dims, data } = expected.pixels[name];
    const config = readFileSync(join(hub, name, 'preprocessor_config.json'));
    const bytes = echo({ x: ['float32', ['batch', 3, 'height', 'width']] });
    const model = await load(makeFolder({ 'model.onnx': bytes, 'preprocessor_config.json': config }));
    const { x } = await preprocess(model, join(hub, 'picture.png'));
    expect(x.dims).toEqual(dims);
    // Pillow rounds to whole pixel values between its two passes.
    expect(largestDifference(x.data, data) * Math.min(...model.preprocessing.std)).toBeLessThan(1.01);
  });

  test('embeds a picture by its class token', async () => {
    const { vector } = await (await predictorOf(load(join(hub, 'bit')))).predict(join(hub, 'picture.png'));
    expect(cosine(vector, expected.pictureVector)).toBeGreaterThan(0.99999);
  });

  test.each([
    ['classifier', 'config.json', '{"id2label": {', /not valid JSON/],
    ['classifier', 'config.json', '{"id2label": {"0": "a", "1": "b"}}', /2 classes, but the model scores 3/],
    ['classifier', 'vocab.txt', 'a\nb', /special tokens/],
    ['embedder', 'tokenizer.json', 'version https://git-lfs.github.com/spec/v1', /Git LFS/],
    ['embedder', 'tokenizer.json', '{}', /no vocabulary/],
    ['embedder', '1_Pooling/config.json', '{"pooling_mode": "weightedmean"}', /weightedmean/],
    ['bit', 'preprocessor_config.json', '{"size": 32}', /image_mean/],
    ['bit', 'preprocessor_config.json', '{"size": "big"}', /size/],
  ])('%s warns of a %s that holds %j', async (name, file, contents, reason) => {
    const model = await load(changed(name, { [file]: contents }));
    expect(model.warnings).toEqual([expect.stringMatching(reason)]);
    expect(model.warnings[0]).toContain(`"${file}"`);
    expect(model.preprocessing).toBeUndefined();
    expect((await model.optimize()).warnings).toEqual(model.warnings);
  });

  test('says what to pass where text cannot be taken', async () => {
    const path = join(hub, 'embedder/onnx/model.onnx');
    const bare = await load(readFileSync(path));
    await expectFailure(preprocess(bare, inputs[0]), 'invalid-input', /no tokenizer.*tokenizer\.json/);
    await expectFailure(
      bare.quantize({ calibration: makeFolder({ 'a.txt': 'a cat' }) }),
      'invalid-input',
      /no tokenizer/,
    );
    await expectFailure(preprocess(await load(join(hub, 'bit')), inputs[0]), 'invalid-input', /takes no text/);
    const model = await load([{ name: 'm.onnx', media: readFileSync(path) }, join(hub, 'embedder/tokenizer.json')]);
    await expectFailure(preprocess(model, 'a cat'), 'io', /\{ text \}/);
    await expectFailure(openSamples(model, ['a cat']), 'io', /\{ text \}/);
    await expectFailure(preprocess(model, { text: ['a', 'b'] }), 'invalid-input', /one string/);
  });

  test('tells labels from sentences, and counts the labels that match', async () => {
    const model = await load(join(hub, 'classifier'));
    const folder = makeFolder({
      'names.txt': 'negative\nneutral\npositive',
      'three.txt': 'a cat\na dog\na bird',
      'labels.csv': 'text,label\nthe cat,positive\nthe dog,0\nthe bird,mixed',
      'neutral/1.txt': 'the mat',
      'README.md': 'Sentences',
    });
    const samples = await openSamples(model, folder);
    expect((await collect(samples)).map(({ name, text, label }) => [name, text, label])).toEqual([
      ['labels.csv#0', 'the cat', 2],
      ['labels.csv#1', 'the dog', 0],
      ['labels.csv#2', 'the bird', undefined],
      ['neutral/1.txt#0', 'the mat', 1],
      ['three.txt#0', 'a cat', undefined],
      ['three.txt#1', 'a dog', undefined],
      ['three.txt#2', 'a bird', undefined],
    ]);
    expect(samples).toMatchObject({ count: 7, labelFiles: ['names.txt'], skipped: [{ name: 'README.md' }] });
    expect(samples.labelling).toEqual({ matched: 3, of: 7, message: expect.stringMatching(/"mixed" is no class/) });
    const spread = await collect(await openSamples(model, join(folder, 'three.txt'), { limit: 2 }));
    expect(spread.map(({ text }) => text)).toEqual(['a cat', 'a dog']);
  });

  test('is taken by the command', () => {
    const cwd = makeFolder({ 'sentences.txt': expected.texts.join('\n') });
    cpSync(join(hub, 'classifier'), join(cwd, 'classifier'), { recursive: true });
    const netfold = (...args) => runNode([join(distDir, 'cli/main.js'), ...args], { cwd });
    const result = JSON.parse(
      netfold('optimize', 'classifier', '--calibrate', 'sentences.txt', '-o', 'a.nfm', '--json'),
    );
    expect(result.input.bytes).toBe(statSync(join(cwd, 'classifier/model.onnx')).size);
    expect(netfold('run', 'a.nfm', '--text', expected.texts[0])).toMatch(/NEUTRAL/);
    expect(() => netfold('optimize', 'classifier', '-o', 'classifier/model.onnx')).toThrow(/would overwrite/);
  });
});
