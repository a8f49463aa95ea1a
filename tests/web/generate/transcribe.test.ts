// A tiny Whisper, which hears two seconds at a time, against Transformers.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { compare, decodeAudio, load, openSamples, preprocess, scoreOf } from 'netfold';
import { describeWith, distDir } from '../support/environment.js';
import { collect, expectFailure, largestDifference, runNode, scratchFolders } from '../support/helpers.js';
import { changedCopy, predictorOf, tinyModels } from './support.js';

const RATE = 16_000;
const makeFolder = scratchFolders();

test.each([
  ['Hello, World.', 'hello world', 1, 2],
  ['one two three four', 'one three for', 0.5, 4],
  ['one', 'one one one one', 0.25, 4],
  ['', ' . ', 1, 0],
])('scores %j against %j by their words', (a, b, value, weight) => {
  const score = scoreOf({ kind: 'transcribe', decoder: 'decoder' }, { text: a }, { text: b });
  expect(score).toEqual({ measure: 'matched-words', value, weight });
});

describeWith(['python'], 'transcribing', () => {
  let folder, expected, model, predictor;
  beforeAll(async () => {
    ({
      folder,
      expected: { whisper: expected },
    } = tinyModels());
    model = await load(join(folder, 'whisper'));
    predictor = await predictorOf(model.optimize({ verify: true }));
  });

  const changed = (files) => changedCopy(join(folder, 'whisper'), makeFolder(), files);

  /** Tones of a pitch each, with these lengths in seconds, and 0.1 s of silence after each. */
  function tones(lengths, sampleRate = RATE) {
    const toneOf = (seconds, i) =>
      Array.from({ length: Math.round((seconds + 0.1) * sampleRate) }, (_, t) =>
        t < seconds * sampleRate ? 0.3 * Math.sin((2 * Math.PI * (400 + 300 * i) * t) / sampleRate) : 0,
      );
    return { sampleRate, samples: Float32Array.from(lengths.flatMap(toneOf)) };
  }

  test('is recognized from the folder, with a decoder that has no branches', () => {
    expect([model.task, model.methods, model.warnings]).toEqual([
      { kind: 'transcribe', decoder: 'decoder' },
      ['encoder', 'decoder'],
      [],
    ]);
    expect(model.preprocessing).toEqual({
      kind: 'audio',
      input: 'input_features',
      sampleRate: RATE,
      length: 2 * RATE,
      melBands: 80,
    });
    expect(model.totals().operators.If).toBeUndefined();
  });

  test.each(['short.wav', 'full.wav'])("gives Transformers' log-mel, language and text for %s", async (name) => {
    const [path, { features, language, texts }] = [join(folder, name), expected[name]];
    for (const source of [model, await load(join(folder, 'whisper/onnx/encoder_model.onnx'))]) {
      expect(largestDifference((await preprocess(source, path)).input_features.data, features)).toBeLessThan(1e-4);
    }
    const pieces = [];
    expect(await predictor.predict(path, { onText: (piece) => pieces.push(piece) })).toEqual({
      text: texts.detected,
      language,
    });
    expect(pieces.join('')).toBe(texts.detected);
    expect(await predictor.predict(path, { language: 'de' })).toEqual({ text: texts.de, language: 'de' });
    const french = await predictorOf(model.describe({ task: { language: 'French' } }));
    expect(await french.predict(path)).toEqual({ text: texts.fr, language: 'fr' });
  });

  test('takes the language that the generation config forces', async () => {
    const config = JSON.parse(readFileSync(join(folder, 'whisper/generation_config.json'), 'utf8'));
    const forced = { ...config, forced_decoder_ids: [[1, config.lang_to_id['<|de|>']]] };
    expect((await load(changed({ 'generation_config.json': JSON.stringify(forced) }))).task.language).toBe('de');
  });

  test('cuts a long sound in its pauses, and loses none of it', async () => {
    const sound = tones([1.5, 1.7, 1.4, 0.5]);
    const windows = await collect(await openSamples(model, sound));
    // A cut is 0.01 s before the end of a pause, in the middle of the last stretch that is silent.
    const cuts = [0, 1.59, 3.39, 4.89, 5.5].map((seconds) => Math.round(seconds * RATE));
    const parts = cuts
      .slice(1)
      .map((end, i) => ({ sampleRate: RATE, samples: sound.samples.subarray(cuts[i] + (i > 0), end + 1) }));
    expect(windows).toHaveLength(parts.length);
    const texts = [];
    for (const [i, part] of parts.entries()) {
      const { input_features: alone } = await preprocess(model, part);
      expect(largestDifference(windows[i].feeds.input_features.data, alone.data)).toBe(0);
      texts.push((await predictor.predict(part, { language: 'en' })).text);
    }
    const bare = (text) => text.replace(/\s/g, '');
    expect(bare((await predictor.predict(sound, { language: 'en' })).text)).toBe(bare(texts.join('')));
  });

  test('hears a sound that comes in pieces as it does the whole, also if the last was to be continued', async () => {
    const { sampleRate, samples } = tones([1.5, 1.7, 0.8], 22_050);
    async function* pieces() {
      for (let at = 0; at < samples.length; at += 5000)
        yield { sampleRate, samples: samples.slice(at, at + 5000), continues: true };
    }
    expect(await predictor.predict(pieces())).toEqual(await predictor.predict({ sampleRate, samples }));
  });

  test('writes nothing for silence', async () => {
    expect(await predictor.predict({ sampleRate: RATE, samples: new Float32Array(3 * RATE) })).toEqual({ text: '' });
  });

  test('stops when it is cancelled, also while its source stalls', async () => {
    const controller = new AbortController();
    const options = { signal: controller.signal, onText: () => controller.abort() };
    await expectFailure(predictor.predict(tones([1.5, 1.5]), options), 'cancelled');
    const stalled = { [Symbol.asyncIterator]: () => ({ next: () => new Promise(() => {}) }) };
    await expectFailure(predictor.predict(stalled, { signal: AbortSignal.timeout(20) }), 'cancelled');
    expect((await predictor.predict(join(folder, 'short.wav'))).text).toBe(expected['short.wav'].texts.detected);
  });

  test('refuses what it cannot hear, or write', async () => {
    await expectFailure(
      predictor.predict(tones([1]), { language: 'xx' }),
      'invalid-argument',
      /no language "xx"; it has en, de, fr/,
    );
    await expectFailure(predictor.predict({ text: 'Hello' }), 'invalid-input', /takes no text/);
    await expectFailure(predictor.predict({ sampleRate: RATE, samples: new Float32Array() }), 'invalid-input', /empty/);
    await expectFailure(predictor.predict({ sampleRate: RATE, samples: Float32Array.of(NaN) }), 'invalid-input', /NaN/);
    const mute = await predictorOf(load(changed({ 'tokenizer.json': null })));
    await expectFailure(mute.predict(tones([1])), 'invalid-model', /no tokenizer to write with/);
  });

  test.each(['dynamic', 'static'])('is quantized on sounds in the mode %s, and judged by its words', async (mode) => {
    const sounds = ['short.wav', 'full.wav'].map((name) => join(folder, name));
    const small = await model.quantize({ mode, calibration: sounds });
    const { verdict } = small.quantization;
    const ofSmall = await predictorOf(small);
    const scores = [];
    for (const sound of sounds)
      scores.push(scoreOf(model.task, await predictor.predict(sound), await ofSmall.predict(sound)));
    const words = scores[0].weight + scores[1].weight;
    expect(verdict).toMatchObject({ measure: 'matched-words', samples: 2 });
    expect(verdict.value).toBeCloseTo(
      (scores[0].value * scores[0].weight + scores[1].value * scores[1].weight) / words,
    );
    expect(verdict.reasons).toContainEqual(
      expect.objectContaining({ code: 'few-samples', message: expect.stringContaining(`${words} word`) }),
    );
    expect((await compare(model, small, await Promise.all(sounds.map(decodeAudio)))).verdict.value).toBeCloseTo(
      verdict.value,
    );
    expect(small.summary('decoder').totals.weightBytes).toBeLessThan(model.summary('decoder').totals.weightBytes / 2);
  });

  test('is in the command, and works on two threads', () => {
    const args = [
      'run',
      join(folder, 'whisper'),
      join(folder, 'full.wav'),
      '--language',
      'de',
      '--threads',
      '2',
      '--json',
    ];
    const answer = JSON.parse(runNode([join(distDir, 'cli/main.js'), ...args]));
    expect(answer).toMatchObject({ text: expected['full.wav'].texts.de, language: 'de' });
  });
});
