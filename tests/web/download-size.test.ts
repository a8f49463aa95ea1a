import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { load } from 'netfold';
import { serveStatic } from '../../tools/lib/static-server.js';
import { scratchFolders } from './support/helpers.js';
import { RECIPE_MODELS } from './tasks/models.js';
import { describeWith, distDir, launchChromium, root } from './support/environment.js';

const recipes = scratchFolders()(RECIPE_MODELS);
const BUDGET_BYTES = 350_000;

const holdsTokenizer = (file) => file.endsWith('.js') && readFileSync(file, 'utf8').includes('TemplateProcessing');
const holdsJinja = (file) => file.endsWith('.js') && readFileSync(file, 'utf8').includes('raise_exception');

describeWith(['chromium'], 'what a page downloads to run a .nfm', () => {
  let browser, folder;
  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), 'netfold-size-'));
    const model = await load(join(root, 'web/app/public/sample/model.onnx'));
    writeFileSync(join(folder, 'model.nfm'), await model.save());
    model.dispose();
    writeFileSync(join(folder, 'text.nfm'), await (await load(join(recipes, 'sentiment'))).save());
    writeFileSync(join(folder, 'chat.nfm'), await (await load(join(recipes, 'SmolLM2-135M-Instruct'))).save());
    browser = await launchChromium();
  });
  afterAll(async () => {
    await browser?.close();
    rmSync(folder, { recursive: true });
  });

  test.each([1, 2])('is within the budget when gzipped, on %i thread(s)', async (threads) => {
    const server = await serveStatic(new Map(Object.entries({ dist: distDir, models: folder })));
    try {
      const page = await browser.newPage();
      await page.goto(server.url);
      const result = await page.evaluate(`(async () => {
        const { createSession } = await import('/dist/lib/runtime.js');
        const session = await createSession('/models/model.nfm', { threads: ${threads} });
        const image = { type: 'float32', dims: [1, 1, 28, 28], data: new Float32Array(28 * 28) };
        return { threads: session.threads, dims: (await session.run({ image })).logits.dims };
      })()`);
      expect(result).toEqual({ threads, dims: [1, 10] });
    } finally {
      server.close();
    }
    const files = [...server.served.keys()].filter((file) => file.startsWith(distDir));
    const bytes = files.reduce((sum, file) => sum + gzipSync(readFileSync(file)).length, 0);
    process.stderr.write(`Download on ${threads} thread(s): ${bytes} bytes gzipped, in ${files.length} files\n`);
    expect(files.filter((file) => file.endsWith('.wasm'))).toHaveLength(1);
    expect(bytes).toBeLessThanOrEqual(BUDGET_BYTES);
    expect(files.filter(holdsTokenizer)).toEqual([]);
  });

  test.each([
    ['model.nfm', '{ width: 1, height: 1, data: new Uint8Array(4) }', { classes: 10 }, [0, 0]],
    ['text.nfm', '{ text: "A fine film." }', { classes: 2 }, [1, 0]],
    ['chat.nfm', '{ text: "A fine film." }, { maxTokens: 3 }', { tokens: 3 }, [1, 0]],
    ['chat.nfm', '{ messages: [{ role: "user", content: "A film?" }] }', { tokens: 4 }, [1, 1]],
  ])(
    'has the tokenizer only for text, and Jinja only for messages: %s, %s',
    async (name, input, lengths, libraries) => {
      const server = await serveStatic(new Map(Object.entries({ dist: distDir, models: folder })));
      try {
        const page = await browser.newPage();
        await page.goto(server.url);
        const answer = await page.evaluate(`(async () => {
        const { createPredictor } = await import('/dist/lib/predict.js');
        return (await createPredictor('/models/${name}')).predict(${input});
      })()`);
        for (const [field, length] of Object.entries(lengths)) expect(answer[field]).toHaveLength(length);
      } finally {
        server.close();
      }
      const served = [...server.served.keys()];
      expect([holdsTokenizer, holdsJinja].map((holds) => served.filter(holds).length)).toEqual(libraries);
    },
  );
});
