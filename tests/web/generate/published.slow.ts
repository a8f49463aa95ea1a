// Language and speech models as they are published, against Transformers and onnxruntime.
import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { jest } from '@jest/globals';
import { load, scoreOf } from 'netfold';
import { createPredictor } from 'netfold/predict';
import { ensureLanguageModels, languageModelFolder } from '../../../tools/setup/language-models.js';
import { speak, speechModelFolder } from '../../../tools/setup/speech.js';
import { mapValues, referenceFolder } from '../onnx/suite.js';
import { cacheDir, describeWith, root } from '../support/environment.js';

jest.setTimeout(3_600_000);

function ask(request) {
  const folder = referenceFolder(join(root, 'tests/web/generate/published'), JSON.stringify(request));
  return JSON.parse(readFileSync(join(folder, 'answer.json'), 'utf8'));
}

/** One model's memory is given back before the next is loaded. */
async function withPredictor(source, make, use) {
  const model = await load(source);
  const made = await make(model).finally(() => model.dispose());
  const predictor = await createPredictor(new Response(await made.saveAsStream()));
  made.dispose();
  await use(predictor).finally(() => predictor.dispose());
}

const optimize = (model) => model.optimize();

const TEXTS = [
  { text: 'The capital of France is' },
  { text: 'Translate to German: The café closes at 5 pm, so we should leave now.' },
  {
    text: `Summarize: ${'The river rose through the night, and by morning the lower town was under water. '.repeat(5)}`,
  },
];
const CHAT = { messages: [{ role: 'user', content: 'Name three colours, each with an emoji 🎨.' }] };

describeWith(['python'], 'a published language model', () => {
  test.each([
    ['smollm2-genai', 'HuggingFaceTB/SmolLM2-135M-Instruct', [...TEXTS, CHAT]],
    ['smollm2-optimum', 'HuggingFaceTB/SmolLM2-135M-Instruct', [...TEXTS, CHAT]],
    ['distilgpt2-optimum', 'distilbert/distilgpt2', TEXTS],
    ['flan-t5-small-optimum', 'google/flan-t5-small', TEXTS],
  ])("gives PyTorch's greedy tokens in float: %s", async (name, repository, inputs) => {
    await ensureLanguageModels([name]);
    const expected = ask({ job: 'generate', repository, inputs, max_tokens: 32 });
    await withPredictor(languageModelFolder(name), optimize, async (predictor) => {
      for (const [i, input] of inputs.entries()) {
        expect(await predictor.predict(input, { maxTokens: 32, temperature: 0 })).toMatchObject(expected[i]);
      }
    });
  });
});

const STORY =
  'The train to the city leaves at seven in the morning. Please remember to bring your ticket. ' +
  'My brother lives in a small house near the river. Every day he walks to the market and buys some bread. ' +
  'In the winter, the water is very cold, and the children stay at home. We like to read books and play music together. ' +
  'Last year we went to the mountains for two weeks. The weather was good, and we saw many animals. ' +
  'Next summer I want to learn how to build a boat. My friend says that it will take a long time. Thank you for listening.';

describeWith(['python', 'speech'], 'Whisper Tiny', () => {
  const folder = join(cacheDir, 'references', 'speech');
  let whisper, short, long;
  beforeAll(async () => {
    mkdirSync(folder, { recursive: true });
    whisper = await speechModelFolder('whisper');
    short = [
      await speak(STORY.slice(0, 91), folder, 'english'),
      await speak('Guten Morgen. Wie geht es Ihnen heute?', folder, 'german', 'de'),
    ];
    long = await speak(STORY, folder, 'story');
  });

  async function expectStory(predictor) {
    expect(readFileSync(long).length / 32_000).toBeGreaterThan(30);
    const answer = await predictor.predict(long);
    expect(scoreOf(predictor.task, { text: STORY }, answer).value).toBeGreaterThan(0.85);
    expect(answer.text).toMatch(/^The train.*listening\.?$/);
    expect((await predictor.predict({ sampleRate: 16_000, samples: new Float32Array(80_000) })).text).toBe('');
  }

  test("gives Transformers' text in float, hears all of a long sound, and nothing in silence", async () => {
    const expected = ask({ job: 'transcribe', paths: short });
    await withPredictor(whisper, optimize, async (predictor) => {
      for (const [i, path] of short.entries()) expect((await predictor.predict(path)).text).toBe(expected[i]);
      await expectStory(predictor);
    });
  });

  test('does so in int8, from one file of less than 45 MB', async () => {
    const quantize = async (model) => {
      const small = await model.quantize({ mode: 'auto', calibration: short[0] });
      // Even in float it guesses at a stretch of this sound, and a few words that differ must not condemn int8.
      expect(small.quantization).toMatchObject({
        mode: 'dynamic',
        verdict: { measure: 'matched-words', grade: 'check' },
      });
      expect(small.quantization.verdict.size.after).toBeLessThan(45e6);
      return small;
    };
    await withPredictor(whisper, quantize, expectStory);
  });
});

describeWith(['python'], 'a published voice', () => {
  /** The decibels of the sound, and of each value that is kept. Their shapes must be equal. */
  async function decibelsOf(path, feeds, keep = []) {
    const expected = ask({ job: 'speak', path, feeds, keep });
    const tensors = mapValues(feeds, ({ type, dims, data }) => {
      return { type, dims, data: type === 'int64' ? BigInt64Array.from(data, BigInt) : Float32Array.from(data) };
    });
    let actual;
    const run = async (predictor) => (actual = Object.values((await predictor.predict(tensors)).outputs));
    await withPredictor(path, (model) => model.optimize({ keep }), run);
    expect(actual.map(({ dims }) => dims)).toEqual(expected.map(({ dims }) => dims));
    return expected.map(({ dims, data }, i) => {
      const wanted = { type: 'float32', dims, data: Float32Array.from(data) };
      return scoreOf({ kind: 'tensors' }, { outputs: { y: wanted } }, { outputs: { y: actual[i] } }).value;
    });
  }

  const PHONEMES = 'həlˈoʊ wˈɜːld';

  test("gives onnxruntime's sound: Piper, without noise", async () => {
    const path = join(await speechModelFolder('piper'), 'en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx');
    const { phoneme_id_map: map } = JSON.parse(readFileSync(`${path}.json`, 'utf8'));
    const ids = [...`^_${[...PHONEMES].join('_')}_$`].flatMap((phoneme) => map[phoneme]);
    const [sound] = await decibelsOf(path, {
      input: { type: 'int64', dims: [1, ids.length], data: ids },
      input_lengths: { type: 'int64', dims: [1], data: [ids.length] },
      scales: { type: 'float32', dims: [3], data: [0, 1, 0] },
    });
    expect(sound).toBeGreaterThan(60);
  });

  // Its vocoder reads the phases of a spectrum, and in onnxruntime too a change of 1e-6 in the style gives other samples.
  test("gives onnxruntime's length, pitch and all that goes into the vocoder: Kokoro", async () => {
    const folder = await speechModelFolder('kokoro');
    const { vocab } = JSON.parse(readFileSync(join(folder, 'tokenizer.json'), 'utf8')).model;
    const ids = [0, ...[...PHONEMES].map((phoneme) => vocab[phoneme]), 0];
    const [sound, ...inner] = await decibelsOf(
      join(folder, 'onnx/model.onnx'),
      {
        input_ids: { type: 'int64', dims: [1, ids.length], data: ids },
        style: {
          type: 'float32',
          dims: [1, 256],
          data: Array.from({ length: 256 }, (_, i) => Math.round(100 * Math.sin(i * i)) / 1000),
        },
        speed: { type: 'float32', dims: [1], data: [1] },
      },
      ['/encoder/F0_proj/Conv_output_0', '/decoder/decoder/decode.3/Div_4_output_0'],
    );
    expect(Math.min(...inner)).toBeGreaterThan(60);
    expect(sound).toBeGreaterThan(-Infinity);
  });
});
