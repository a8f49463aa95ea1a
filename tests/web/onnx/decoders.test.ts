import { load } from 'netfold';
import { describeWith } from '../support/environment.js';
import { expectFailure } from '../support/helpers.js';
import { decibelsOf } from './agreement.js';
import { testSuiteMatches } from './matching.js';
import { referenceSuite, withOptimized } from './suite.js';

const tokens = (count, batch = 1) => ({
  input_ids: { type: 'int64', dims: [batch, count], data: new BigInt64Array(batch * count) },
});

describeWith(['python'], 'tiny language models', () => {
  const suite = referenceSuite('decoders');
  const decoders = suite.cases.filter(({ isDecoder }) => isDecoder);
  const open = (name, options) =>
    withOptimized(decoders.find((each) => each.name === name).model, (model) =>
      model.createSession({ stateful: true, ...options }),
    );

  testSuiteMatches(suite);

  describe.each(decoders)('$name, with its cache inside', ({ name, model, runs, decibels, isCopied }) => {
    async function expectLogits(session, feedsOf, wanted = (logits) => logits.data) {
      for (const { inputs, outputs } of runs) {
        const { logits } = await session.run(feedsOf(inputs));
        expect(logits.data.length).toBe(wanted(outputs.logits).length);
        expect(decibelsOf(wanted(outputs.logits), logits.data)).toBeGreaterThanOrEqual(decibels);
      }
    }
    const tokensAlone = ({ input_ids }) => ({ input_ids });

    test('takes the tokens alone, or its masks and positions too', async () => {
      for (const session of [await open(name), await (await load(model)).createSession({ stateful: true })]) {
        await expectLogits(session, tokensAlone);
        expect(session.context).toEqual({ limit: 2048, length: 17 });
        session.reset();
        await expectLogits(session, (all) => Object.fromEntries(session.inputs.map(({ name }) => [name, all[name]])));
      }
    });

    test('gives the logits of the last position alone, if asked', async () => {
      const session = await open(name, { logits: 'last' });
      expect(session.outputs[0].dims[1]).toBe(1);
      await expectLogits(session, tokensAlone, ({ data, dims }) => data.subarray(-dims[2]));
    });

    if (isCopied) return;
    test('needs no more memory as tokens come', async () => {
      const session = await open(name);
      await session.run(tokens(8));
      await session.run(tokens(1));
      const { activations } = session.memory();
      for (let i = 0; i < 25; i++) await session.run(tokens(1));
      expect(session.memory().activations).toBe(activations);
    });
  });

  test.each(['genai', 'genai-int4-4', 'optimum'])('%s has its tied embedding once', async (name) => {
    const { values } = await withOptimized(decoders.find((each) => each.name === name).model, (model) =>
      model.summary(),
    );
    expect(values.filter(({ kind, dims }) => kind === 'constant' && dims.includes(50))).toHaveLength(1);
  });

  test('a run that does not suit the context is refused, and changes nothing', async () => {
    const session = await open('genai', { context: 6 });
    await session.run(tokens(4));
    await expectFailure(session.run(tokens(3)), 'limit-exceeded', /3 more positions after 4 .* context of 6/);
    await expectFailure(session.run(tokens(1, 2)), 'invalid-input', /batch of 1/);
    const attention_mask = { type: 'int64', dims: [1, 1], data: BigInt64Array.of(1n) };
    await expectFailure(session.run({ ...tokens(1), attention_mask }), 'invalid-input', /must cover 5 positions/);
    await session.run(tokens(2));
    expect(session.context).toEqual({ limit: 6, length: 6 });
    await expectFailure(open('genai', { context: 0 }), 'invalid-argument', /context/);
    await expectFailure(open('genai', { logits: 'first' }), 'invalid-argument', /'all' or 'last'/);
  });
});
