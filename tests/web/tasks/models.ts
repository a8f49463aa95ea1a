// Tiny models of each task, whose answers can be worked out by hand.
import { writeOnnx } from '../support/onnx-writer.js';

const PICTURE = { x: ['float32', [1, 3, 32, 32]] };

/** Gives these outputs, each `{ dims, data }`, whatever it is shown. */
export function constantModel(outputs, { inputs = PICTURE, metadata = {} } = {}) {
  const each = (map) => Object.fromEntries(Object.entries(outputs).map(map));
  return writeOnnx({
    inputs,
    outputs: each(([name, { dims }]) => [name, ['float32', dims]]),
    weights: each(([name, tensor]) => [`${name}.value`, tensor]),
    nodes: Object.keys(outputs).map((name) => ({ op: 'Identity', inputs: [`${name}.value`], output: name })),
    metadata,
  });
}

/** YOLOv8 for two classes at 32 pixels, with a row for each of the first anchors: x, y, width, height and two scores. */
export function detectorModel(rows = [[16, 16, 8, 4, 0.1, 0.9]]) {
  const data = Array.from({ length: 6 * 21 }, (_, i) => rows[i % 21]?.[Math.floor(i / 21)] ?? 0);
  return constantModel({ output0: { dims: [1, 6, 21], data } });
}

/** One box in a layout of its own: left, top, width and height as shares, and a score. */
export const finderModel = () => constantModel({ found: { dims: [1, 1, 5], data: [0.25, 0.5, 0.5, 0.25, 0.75] } });

function pointwise(channels, weights, output = 'y') {
  return {
    inputs: PICTURE,
    outputs: { [output]: ['float32', [1, channels, 32, 32]] },
    weights: { w: { dims: [channels, 3, 1, 1], data: weights } },
    nodes: [{ op: 'Conv', inputs: ['x', 'w'], output }],
  };
}

/** Class 1 where a pixel has more red than blue. */
export const segmenterModel = () => writeOnnx(pointwise(2, [0, 0, 1, 1, 0, 0]));

/** Swaps red and blue. */
export const enhancerModel = () => writeOnnx(pointwise(3, [0, 0, 1, 0, 1, 0, 1, 0, 0]));

/** Gives the mean of each channel of both its pictures, and mixes them so that it has weights to quantize. */
export function trackerModel() {
  const means = ['float32', [1, 3, 1, 1]];
  return writeOnnx({
    inputs: { template: ['float32', [1, 3, 8, 8]], search: ['float32', [1, 3, 16, 16]] },
    outputs: { a: means, b: means, mixed: means },
    weights: { w: { dims: [3, 3, 1, 1], data: [1, 2, 3, 4, 5, 6, 7, 8, 9] } },
    nodes: [
      { op: 'GlobalAveragePool', inputs: ['template'], output: 'a' },
      { op: 'GlobalAveragePool', inputs: ['search'], output: 'b' },
      { op: 'Add', inputs: ['a', 'b'], output: 'sum' },
      { op: 'Conv', inputs: ['sum', 'w'], output: 'mixed' },
    ],
  });
}

/** Says whether its windows have been loud of late. */
function voiceModel() {
  const one = ['float32', [1, 1]];
  return writeOnnx({
    inputs: { input: ['float32', [1, 512]], h: one },
    outputs: { output: one, hn: one },
    weights: { w: { dims: [512, 1], data: new Array(512).fill(0.01) }, decay: { dims: [1], data: [0.5] } },
    nodes: [
      { op: 'Abs', inputs: ['input'], output: 'sizes' },
      { op: 'MatMul', inputs: ['sizes', 'w'], output: 'loudness' },
      { op: 'Mul', inputs: ['h', 'decay'], output: 'kept' },
      { op: 'Add', inputs: ['loudness', 'kept'], output: 'hn' },
      { op: 'Sigmoid', inputs: ['hn'], output: 'output' },
    ],
  });
}

/** A second of a tone that swells, as 16-bit WAV at 16 kHz. */
function swell() {
  const samples = Int16Array.from({ length: 16_000 }, (_, i) => i * Math.sin(i / 7));
  const words = (...values) => Buffer.from(Uint32Array.from(values).buffer);
  const format = words(16, 0x10001, 16_000, 32_000, 0x100002);
  const parts = ['RIFF', words(32_036), 'WAVEfmt ', format, 'data', words(32_000), samples.buffer];
  return Buffer.concat(parts.map((part) => Buffer.from(part)));
}

const WORDS = ['[PAD]', '[UNK]', '[CLS]', '[SEP]', 'the', 'cat', 'fine', 'film'];

/** Looks up a row for each of 8 tokens. With `classes`, it multiplies them all into scores. */
function textModel(classes?: number) {
  const weights = (...dims) => ({ dims, data: Array.from({ length: dims[0] * dims[1] }, (_, i) => Math.sin(i)) });
  const head = [
    { op: 'Flatten', inputs: ['last_hidden_state'], output: 'flat' },
    { op: 'MatMul', inputs: ['flat', 'w'], output: 'logits' },
  ];
  return writeOnnx({
    inputs: { input_ids: ['int64', [1, 8]] },
    outputs: classes ? { logits: ['float32', [1, classes]] } : { last_hidden_state: ['float32', [1, 8, 32]] },
    weights: { rows: weights(WORDS.length, 32), w: weights(8 * 32, classes ?? 1) },
    nodes: [{ op: 'Gather', inputs: ['rows', 'input_ids'], output: 'last_hidden_state' }, ...(classes ? head : [])],
  });
}

/** A decoder without a cache, whose next word follows from the last one alone. */
function wordChain(words: string[], next: Record<string, string>) {
  const data = words.flatMap((word) => words.map((other) => (other === next[word] ? 20 : 0)));
  return writeOnnx({
    inputs: { input_ids: ['int64', [1, 'length']] },
    outputs: { logits: ['float32', [1, 'length', words.length]] },
    weights: { rows: { dims: [words.length, words.length], data } },
    nodes: [{ op: 'Gather', inputs: ['rows', 'input_ids'], output: 'logits' }],
  });
}

/** The same chain through a layer that is wide enough for blocks of int4. */
function layeredChain(words: string[], next: Record<string, string>, width = 64) {
  const matrix = (rows, columns, at) => ({
    dims: [rows, columns],
    data: Array.from(
      { length: rows * columns },
      (_, i) => at(Math.floor(i / columns), i % columns) + Math.sin(i * i) / 50,
    ),
  });
  return writeOnnx({
    inputs: { input_ids: ['int64', [1, 'length']] },
    outputs: { logits: ['float32', [1, 'length', words.length]] },
    weights: {
      rows: matrix(words.length, width, (word, place) => Number(word === place)),
      mix: matrix(width, width, (from, to) => Number(from === to)),
      head: matrix(width, words.length, (place, word) => (words[word] === next[words[place]] ? 20 : 0)),
    },
    nodes: [
      { op: 'Gather', inputs: ['rows', 'input_ids'], output: 'embedded' },
      { op: 'MatMul', inputs: ['embedded', 'mix'], output: 'mixed' },
      { op: 'MatMul', inputs: ['mixed', 'head'], output: 'logits' },
    ],
  });
}

const inFolder = (folder, files) =>
  Object.fromEntries(Object.entries(files).map(([name, each]) => [`${folder}/${name}`, each]));

/** Answers "the fine cat" to a message. After a text, it never stops. */
export const chatFolder = (folder: string, { hasLayers = false } = {}) =>
  inFolder(folder, {
    'model.onnx': (hasLayers ? layeredChain : wordChain)(WORDS, {
      '[CLS]': 'the',
      the: 'fine',
      fine: 'cat',
      cat: '[PAD]',
      '[SEP]': 'film',
      film: 'film',
    }),
    'vocab.txt': WORDS.join('\n'),
    'config.json': '{"architectures": ["LlamaForCausalLM"], "eos_token_id": 0, "max_position_embeddings": 2000}',
    'chat_template.jinja': '{% for message in messages %}{{ message.content }} [SEP] {% endfor %}[CLS]',
  });

const SPOKEN = [
  ...WORDS,
  ...'endoftext startoftranscript en translate transcribe nospeech notimestamps'
    .split(' ')
    .map((name) => `<|${name}|>`),
];

/** Hears "the cat" in every two seconds. */
export const whisperFolder = (folder: string) =>
  inFolder(folder, {
    'onnx/encoder_model.onnx': writeOnnx({
      inputs: { input_features: ['float32', ['batch', 'bands', 'frames']] },
      outputs: { last_hidden_state: ['float32', ['batch', 'bands', 32]] },
      weights: { w: { dims: [200, 32], data: Array.from({ length: 6400 }, (_, i) => Math.sin(i * i)) } },
      nodes: [{ op: 'MatMul', inputs: ['input_features', 'w'], output: 'last_hidden_state' }],
    }),
    'onnx/decoder_model.onnx': wordChain(SPOKEN, { '<|notimestamps|>': 'the', the: 'cat', cat: '<|endoftext|>' }),
    'vocab.txt': SPOKEN.join('\n'),
    'config.json': JSON.stringify({
      model_type: 'whisper',
      num_mel_bins: 80,
      max_source_positions: 100,
      is_multilingual: true,
    }),
  });

/** The files that the recipes in docs/tasks.md name. */
export const RECIPE_MODELS = {
  'detector.onnx': detectorModel(),
  'finder.onnx': finderModel(),
  'segmenter.onnx': segmenterModel(),
  'enhancer.onnx': enhancerModel(),
  'voice.onnx': voiceModel(),
  'speech.wav': swell(),
  'tracker.onnx': trackerModel(),
  'all-MiniLM-L6-v2/onnx/model.onnx': textModel(),
  'all-MiniLM-L6-v2/vocab.txt': WORDS.join('\n'),
  'sentences.txt': 'The cat.\nThe fine film.',
  'sentiment/model.onnx': textModel(2),
  'sentiment/vocab.txt': WORDS.join('\n'),
  'sentiment/config.json': '{"id2label": {"0": "NEGATIVE", "1": "POSITIVE"}}',
  ...chatFolder('SmolLM2-135M-Instruct'),
  ...whisperFolder('whisper-tiny'),
};
