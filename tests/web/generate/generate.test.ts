// Tiny models of real architectures, against what Transformers generates with them.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { compare, load, openSamples, takesMessages } from 'netfold';
import { describeWith, distDir } from '../support/environment.js';
import { collect, expectFailure, runNode, scratchFolders } from '../support/helpers.js';
import { changedCopy, predictorOf, tinyModels } from './support.js';

const makeFolder = scratchFolders();

describeWith(['python'], 'generating', () => {
  let folder, expected, maxTokens, llama;
  beforeAll(async () => {
    ({ folder, expected } = tinyModels());
    ({ maxTokens } = expected);
    llama = await predictorOf((await load(join(folder, 'llama'))).optimize());
  });

  const changed = (name, files) => changedCopy(join(folder, name), makeFolder(), files);
  const read = (path) => readFileSync(join(folder, path));

  async function expectAnswers(predictor, answers) {
    for (const [i, text] of expected.texts.entries()) {
      const pieces = [];
      const answer = await predictor.predict({ text }, { maxTokens, onText: (piece) => pieces.push(piece) });
      expect(answer).toMatchObject(answers[i]);
      expect(pieces.join('')).toBe(answer.text);
    }
  }

  test.each(['llama', 'gpt2', 't5'])("gives Transformers' tokens and text with %s, optimized or not", async (name) => {
    const model = await load(join(folder, name));
    expect([model.task.kind, model.task.doubt, model.warnings]).toEqual(['generate', undefined, []]);
    await expectAnswers(await predictorOf(model), expected[name].greedy);
    const optimized = await model.optimize({ verify: true });
    expect(optimized.report.verification.notRunBecause).toBeUndefined();
    await expectAnswers(await predictorOf(load(await optimized.save())), expected[name].greedy);
  });

  test('does without a cache, for a decoder alone and after an encoder', async () => {
    await expectAnswers(await predictorOf(load(join(folder, 'gpt2/no_cache.onnx'))), expected.gpt2.greedy);
    const shapes = { input_ids: [1, 150], attention_mask: [1, 150] };
    await expectAnswers(
      await predictorOf((await load(join(folder, 'gpt2/no_cache.onnx'))).optimize({ shapes })),
      expected.gpt2.greedy,
    );
    const t5 = changed('t5', { 'onnx/decoder_with_past_model.onnx': null });
    const model = await load(t5);
    expect(model.summary('decoder').inputs.map(({ name }) => name)).not.toContainEqual(expect.stringMatching(/^past/));
    await expectAnswers(await predictorOf(model), expected.t5.greedy);
  });

  test("applies the chat template, from its own file or from the tokenizer's settings", async () => {
    const { messages } = expected;
    expect(await llama.predict({ messages }, { maxTokens })).toMatchObject(expected.llama.chat);
    const settings = {
      ...JSON.parse(read('llama/tokenizer_config.json')),
      chat_template: `${read('llama/chat_template.jinja')}`,
    };
    const older = changed('llama', { 'chat_template.jinja': null, 'tokenizer_config.json': JSON.stringify(settings) });
    expect(await (await predictorOf(load(older))).predict({ messages }, { maxTokens })).toMatchObject(
      expected.llama.chat,
    );

    const windows = changed('llama', {
      'chat_template.jinja': `\ufeff${settings.chat_template.replaceAll('\n', '\r\n')}`,
    });
    expect(await (await predictorOf(load(windows))).predict({ messages }, { maxTokens })).toMatchObject(
      expected.llama.chat,
    );

    const without = await predictorOf(load(changed('llama', { 'chat_template.jinja': null })));
    expect([llama, without].map(takesMessages)).toEqual([true, false]);
    await expectFailure(without.predict({ messages }), 'invalid-input', /no chat template; give it \{ text \}/);
    const strict = changed('llama', { 'chat_template.jinja': "{{ raise_exception('Roles must alternate') }}" });
    await expectFailure(
      (await predictorOf(load(strict))).predict({ messages }),
      'invalid-input',
      /Roles must alternate/,
    );
  });

  test("follows the generation config, and onnxruntime-genai's", async () => {
    const config = JSON.parse(read('llama/generation_config.json'));
    const search = { repetition_penalty: 1.5, no_repeat_ngram_size: 2 };
    const hub = changed('llama', { 'generation_config.json': JSON.stringify({ ...config, ...search }) });
    await expectAnswers(await predictorOf(load(hub)), expected.llama.penalized);

    const [first, second] = expected.llama.greedy[0].tokens;
    const genai = { model: { context_length: 50, eos_token_id: [second] }, search: { do_sample: false, top_k: 1 } };
    const files = {
      'no_cache.onnx': null,
      'config.json': null,
      'generation_config.json': null,
      'genai_config.json': JSON.stringify(genai),
    };
    const predictor = await predictorOf(load(changed('llama', files)));
    const tokens = first === second ? [first] : [first, second];
    expect(await predictor.predict({ text: expected.texts[0] })).toMatchObject({ tokens, finish: 'end' });
    await expectFailure(predictor.predict({ text: expected.texts[2] }), 'limit-exceeded', /room for 49/);

    const damaged = await load(changed('llama', { 'generation_config.json': '{"eos_token_id": "two"}' }));
    expect(damaged.warnings).toEqual([expect.stringMatching(/two.* is not a list of token ids/)]);
  });

  test("draws as PyTorch's probabilities say, and alike for one seed", async () => {
    const [text, temperature, draws] = [expected.texts[0], 0.7, 600];
    const weights = expected.llama.logits.map((logit) => Math.exp(logit / temperature));
    const ranked = [...weights.keys()].sort((a, b) => weights[b] - weights[a]);
    const shareOf = (tokens) =>
      tokens.reduce((sum, token) => sum + weights[token], 0) / weights.reduce((a, b) => a + b);
    const draw = async (options) =>
      (await llama.predict({ text }, { maxTokens: 1, temperature, ...options })).tokens[0];
    const seeds = [...Array(draws).keys()];

    const drawn = await Promise.all(seeds.map((seed) => draw({ seed })));
    for (const some of [ranked.slice(0, 1), ranked.slice(1, 5), ranked.slice(20)]) {
      // Four standard deviations of a share of 600 draws are at most 0.082.
      expect(Math.abs(drawn.filter((token) => some.includes(token)).length / draws - shareOf(some))).toBeLessThan(
        0.082,
      );
    }
    const topP = (shareOf(ranked.slice(0, 2)) + shareOf(ranked.slice(0, 3))) / 2;
    const nucleus = await Promise.all(seeds.slice(0, 150).map((seed) => draw({ seed, topP })));
    expect(new Set(nucleus)).toEqual(new Set(ranked.slice(0, 3)));
    expect(await Promise.all(seeds.slice(0, 20).map((seed) => draw({ seed })))).toEqual(drawn.slice(0, 20));
  });

  test('goes on from the cache of an earlier answer, and takes token ids', async () => {
    const { prompts, greedy } = expected.llama;
    const feedsOf = (ids) => ({
      input_ids: { type: 'int64', dims: [1, ids.length], data: BigInt64Array.from(ids, BigInt) },
    });
    const { tokens } = await llama.predict(feedsOf(prompts[0]), { maxTokens: 5 });
    const rest = await llama.predict(feedsOf([...prompts[0], ...greedy[0].tokens.slice(0, 7)]), { maxTokens: 5 });
    expect([tokens, rest.tokens]).toEqual([greedy[0].tokens.slice(0, 5), greedy[0].tokens.slice(7)]);
  });

  test('stops when it is cancelled, or when onText throws, and then answers as before', async () => {
    const text = expected.texts[0];
    const controller = new AbortController();
    const pieces = [];
    const onText = (piece) => pieces.push(piece) && controller.abort();
    await expectFailure(llama.predict({ text }, { maxTokens, onText, signal: controller.signal }), 'cancelled');
    expect(pieces).toHaveLength(1);
    const mine = new Error('mine');
    await expect(
      llama.predict(
        { text },
        {
          onText: () => {
            throw mine;
          },
        },
      ),
    ).rejects.toBe(mine);
    await expectAnswers(llama, expected.llama.greedy);
  });

  test('keeps within the context, and refuses a prompt that fills it', async () => {
    const endless = changed('llama', { 'generation_config.json': '{"eos_token_id": []}' });
    const { tokens, finish } = await (await predictorOf(load(endless))).predict({ text: expected.texts[2] });
    expect([expected.llama.prompts[2].length + tokens.length, finish]).toEqual([160, 'context']);
    await expectFailure(llama.predict({ text: 'x'.repeat(160) }), 'limit-exceeded', /160 tokens.* room for 159/);
    await expectFailure(llama.predict({ text: 'x'.repeat(1e7) }), 'limit-exceeded', /far more tokens/);
    const short = await predictorOf(load(endless), { context: 30 });
    expect((await short.predict({ text: 'x'.repeat(20) })).tokens).toHaveLength(10);
    const t5 = await predictorOf(load(join(folder, 't5')));
    await expectFailure(t5.predict({ text: 'x'.repeat(201) }), 'limit-exceeded', /201 tokens.* room for 200/);
  });

  test.each([
    ['a string', ['Hello'], 'invalid-input', /must be \{ text \}, \{ messages \}/],
    ['no messages', [{ messages: [] }], 'invalid-input', /one or more/],
    ['a message without content', [{ messages: [{ role: 'user' }] }], 'invalid-input', /strings for both/],
    ['a negative temperature', [{ text: 'a' }, { temperature: -1 }], 'invalid-argument', /temperature/],
    ["another task's option", [{ text: 'a' }, { threshold: 0.5 }], 'invalid-argument', /no option "threshold"/],
  ])('refuses %s', (_, args, code, message) => expectFailure(() => llama.predict(...args), code, message));

  test('reads a text file as one running text, in samples that fit the context', async () => {
    const text = 'The cat sat\non the mat. '.repeat(20).trim();
    const samples = await collect(await openSamples(await load(join(folder, 'llama')), makeFolder({ 'a.txt': text })));
    expect(samples.length).toBeGreaterThan(1);
    expect(samples.map((sample) => sample.text).join('')).toBe(text);
    for (const { feeds } of samples) expect(feeds.input_ids.dims[1]).toBeLessThanOrEqual(160);
  });

  test('makes an encoder and a decoder two methods, which are both quantized and judged', async () => {
    const model = await load(join(folder, 't5'));
    expect([model.methods, model.task]).toEqual([['encoder', 'decoder'], { kind: 'generate', decoder: 'decoder' }]);
    expect(model.files.filter(({ role }) => role === 'model')).toHaveLength(3);
    const texts = expected.texts.map((text) => ({ text }));
    const small = await model.quantize({ mode: 'dynamic', calibration: texts, fallback: false });
    for (const method of small.methods) expect(small.summary(method).totals.layers.dynamic).toBeGreaterThan(0);
    expect(small.quantization.verdict).toMatchObject({
      measure: 'next-token',
      samples: 3,
      layers: small.totals().layers,
    });
    expect((await compare(model, await model.optimize(), texts)).verdict.value).toBe(1);

    // The encoder is untouched here, so only a verdict that runs the decoder can tell.
    const decoder = small.summary('decoder').nodes.filter(({ precision }) => precision);
    const modules = Object.fromEntries(decoder.map(({ sources }) => [sources[0], { precision: 'int4-weights' }]));
    const coarse = await model.quantize({ mode: 'float16', modules, calibration: texts, fallback: false });
    expect(coarse.quantization.verdict.value).toBeLessThan(1);
  });

  test('says when the files do not belong together, or the encoder is missing', async () => {
    const mixed = changed('whisper', {
      'config.json': '{"model_type": "whisper", "num_mel_bins": 128, "max_source_positions": 100}',
    });
    await expectFailure(load(mixed), 'invalid-model', /do not fit together/);
    const alone = await load(join(folder, 't5/onnx/decoder_with_past_model.onnx'));
    expect(alone.task.kind).not.toBe('generate');
    await expectFailure(() => alone.describe({ task: 'generate' }), 'invalid-argument', /needs its encoder/);
  });

  test('is in the command, where control characters stay text', () => {
    const run = (...args) =>
      runNode([join(distDir, 'cli/main.js'), 'run', join(folder, 'llama'), '--max-tokens', `${maxTokens}`, ...args]);
    const answer = JSON.parse(run('--chat', '--text', expected.messages[0].content, '--json'));
    expect(answer).toMatchObject(expected.llama.chat);
    const escaped = expected.llama.greedy[0].text.replace(
      /[^\P{Cc}\n\t]/gu,
      (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, '0')}`,
    );
    expect(run('--text', expected.texts[0])).toBe(`${escaped}\n`);
  });
});
