// Libraries from npm, unchanged, on netfold/ort and on the onnxruntime that they bring.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PIPELINES } from '../../../bench/pipelines/page.js';
import { areAlike, makeInputs } from '../../../bench/pipelines/setting.js';
import { ensureClients } from '../../../tools/setup/clients.js';
import { describeWith } from '../support/environment.js';
import { runScript, scratchFolders } from '../support/helpers.js';

const folder = scratchFolders()();

describeWith(['shared', 'python'], 'in Node', () => {
  let clients;
  beforeAll(async () => {
    clients = await ensureClients();
    writeFileSync(join(folder, 'inputs.json'), JSON.stringify(await makeInputs(folder)));
  }, 1_800_000);

  function onBothEngines(code) {
    const script = `
      import { readFileSync } from 'node:fs';
      import { createRequire } from 'node:module';
      const require = createRequire(import.meta.url);
      const inputs = JSON.parse(readFileSync(${JSON.stringify(join(folder, 'inputs.json'))}));
      ${code}
      const usedOnnxruntime = Object.keys(require.cache).some((path) => /onnxruntime-(node|web)/.test(path));
      process.stdout.write(JSON.stringify({ answer, usedOnnxruntime }));`;
    const [theirs, ours] = [[], ['--import=netfold/ort/register']].map((flags) =>
      runScript(script, { flags: ['--import=tsx', ...flags] }),
    );
    expect([theirs.usedOnnxruntime, ours.usedOnnxruntime]).toEqual([true, false]);
    return [theirs.answer, ours.answer];
  }

  const answerWith = (name) => `
    const transformers = await import('${clients}/@huggingface/transformers/dist/transformers.node.mjs');
    const { open } = await import('./bench/pipelines/page.ts');
    const answer = await (await open(transformers, '${name}', inputs))();`;

  // onnxruntime rounds the activations of Whisper's q8 encoder too coarsely to hear this speech, so it is no reference.
  const names = Object.keys(PIPELINES).filter((name) => name !== 'Whisper Tiny, q8');
  test.each(names)('transformers.js gives its usual answer with %s', (name) => {
    const [theirs, ours] = onBothEngines(answerWith(name));
    expect(areAlike(ours, theirs) ? theirs : ours).toEqual(theirs);
  });

  test('transformers.js hears the speech with Whisper Tiny in q8', () => {
    const [, ours] = onBothEngines(answerWith('Whisper Tiny, q8'));
    expect(ours).toMatch(/^ ?The train to .* in the morning\. Please remember to bring your ticket\.$/i);
  });

  test('vad-web finds the same stretches of speech', () => {
    const [theirs, ours] = onBothEngines(`
      console.debug = console.log = () => {};
      const { NonRealTimeVAD } = require('${clients}/@ricky0123/vad-web/dist/non-real-time-vad.js');
      const modelURL = '${clients}/@ricky0123/vad-web/dist/silero_vad_legacy.onnx';
      const detector = await NonRealTimeVAD.new({ modelURL, modelFetcher: async (path) => readFileSync(path) });
      const silence = Array(48000).fill(0);
      const sound = Float32Array.from([silence, inputs.sound, silence, inputs.sound, silence].flat());
      const answer = [];
      for await (const { start, end } of detector.run(sound, 16000)) answer.push([start, end]);`);
    expect(theirs).toHaveLength(2);
    expect(ours).toEqual(theirs);
  });
});
