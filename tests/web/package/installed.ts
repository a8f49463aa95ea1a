// Every entry of the package, as installed in a project outside the checkout: in Node, Vite, webpack and a plain script.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'netfold';
import { serveStatic } from '../../../tools/lib/static-server.js';
import { describeWith, launchChromium, root } from '../support/environment.js';
import { runNode, runScript } from '../support/helpers.js';
import { AFFINE_RESULT, affineModel } from '../support/onnx-writer.js';
import { detectorModel } from '../tasks/models.js';

export const tool = (path) => join(root, 'node_modules', path);

const convertAndRun = (entry, model) => `
  import { load } from '${entry}';
  export async function work() {
    const session = await (await (await load(${model})).optimize()).createSession({ threads: 2 });
    const { y } = await session.run({ x: { type: 'float32', dims: [1, 2], data: Float32Array.of(1, 2) } });
    return { y: [...y.data], threads: session.threads, because: session.threadsLimitedBecause };
  }`;
const PREDICT = (entry, model, show = 'document.title = ') => `
  import { preprocess } from '${entry('data')}';
  import { createPredictor } from '${entry('predict')}';
  import { createSession } from '${entry('runtime')}';
  const picture = { width: 128, height: 64, data: new Uint8ClampedArray(128 * 64 * 4) };
  const { boxes } = await (await createPredictor(${model})).predict(picture);
  const session = await createSession(${model});
  const outputs = await session.run(await preprocess(session, picture));
  ${show}(JSON.stringify([boxes.map(({ x, y, index }) => [x, y, index]), Object.keys(outputs).length]));`;
const PREDICTED = [[[48, 24, 1]], 1];
const byName = (entry) => `netfold/${entry}`;
const ORT = (entry, model) => `
  import * as ort from '${entry}';
  ort.env.wasm.numThreads = 2;
  const session = await ort.InferenceSession.create(${model});
  const { y } = await session.run({ x: new ort.Tensor('float32', [1, 2], [1, 2]) });
  const fetched = performance.getEntriesByType('resource').map(({ name }) => name).join();
  document.title = JSON.stringify({ y: [...y.data], threads: /threads/.test(fetched), optimizer: /optimizer/.test(fetched) });`;
const WORKER = `import { work } from './work.js'; work().catch((error) => error.message).then((result) => postMessage(result));`;
const MAIN = `
  import { work } from './work.js';
  const worker = new Worker(new URL('./worker.js', import.meta.url), { type: 'module' });
  const inWorker = new Promise((resolve) => (worker.onmessage = worker.onerror = (event) => resolve(event.data ?? 'no worker')));
  Promise.all([work().catch((error) => error.message), inWorker]).then((results) => (document.title = JSON.stringify(results)));`;
const page = (script, policy = '') =>
  `<!doctype html><link rel="icon" href="data:,"><meta http-equiv="Content-Security-Policy" content="${policy || 'img-src * data:'}">` +
  `<script type="module" src="${script}"></script>`;
const STRICT = "script-src 'self' 'wasm-unsafe-eval'";
const ISOLATION = { 'Cross-Origin-Opener-Policy': 'same-origin', 'Cross-Origin-Embedder-Policy': 'require-corp' };

export const PROJECT = {
  'package.json': '{"type": "module"}',
  'model.onnx': affineModel(),
  'plain/work.js': convertAndRun('../node_modules/netfold/dist/lib/index.js', "'../model.onnx'"),
  'plain/worker.js': WORKER,
  'plain/main.js': MAIN,
  'plain/index.html': page('main.js', STRICT),
  'plain/no-wasm.html': page('main.js', "script-src 'self'"),
  'plain/no-workers.html': page('main.js', `${STRICT}; worker-src 'none'`),
  'src/work.js': convertAndRun('netfold', "new URL('../model.onnx?no-inline', import.meta.url)"),
  'src/worker.js': WORKER,
  'src/index.js': MAIN,
  'index.html': page('./src/index.js'),
  'webpack.html': page('webpack/main.js', STRICT),
  'predict/detector.nfm': await (await load(detectorModel())).save(),
  'predict/plain.js': PREDICT((entry) => `../node_modules/netfold/dist/lib/${entry}.js`, "'detector.nfm'"),
  'predict/plain.html': page('plain.js', STRICT),
  'predict/main.js': PREDICT(byName, "new URL('./detector.nfm?no-inline', import.meta.url)"),
  'predict/index.html': page('./main.js'),
  'predict/webpack.html': page('webpack/main.js', STRICT),
  'ort/public/model.onnx': affineModel(),
  'ort/plain.js': ORT('../node_modules/netfold/dist/lib/ort.js', "'public/model.onnx'"),
  'ort/plain.html': page('plain.js', STRICT),
  'ort/webpack.js': ORT('netfold/ort', "'public/model.onnx'"),
  'ort/webpack.html': page('webpack/main.js', STRICT),
  'ort/main.js': ORT('onnxruntime-web/wasm', "'model.onnx'"),
  'ort/index.html': page('./main.js'),
  'ort/vite.config.js': `
    import netfold from 'netfold/vite';
    export default { plugins: [netfold({}, { ort: true })] };`,
  'dev.config.js': `export default { server: { headers: ${JSON.stringify(ISOLATION)} } };`,
  'plugin/model.onnx': affineModel(),
  'plugin/index.html': page('./main.js'),
  'plugin/main.js': `
    import { createSession } from 'netfold/runtime';
    import url from './model.onnx';
    const session = await createSession(url);
    document.title = JSON.stringify({ url, dims: session.inputs[0].dims });`,
  'plugin/vite.config.js': `
    import netfold from 'netfold/vite';
    export default { plugins: [netfold({ optimize: { shapes: { x: [5, 2] } } })] };`,
  'typed.ts': `
    import { load, type Model } from 'netfold';
    import { preprocess } from 'netfold/data';
    import { InferenceSession } from 'netfold/ort';
    import { createPredictor } from 'netfold/predict';
    import { createSession } from 'netfold/runtime';
    export const names: readonly string[] = (await InferenceSession.create('model.onnx')).inputNames;
    using model: Model = await (await load('model.onnx')).quantize({ calibration: ['photos'] });
    using session = await createSession(await model.save());
    const { y } = await session.run(await preprocess(session, 'photo.jpg'));
    using predictor = await createPredictor(await model.save(), { task: { kind: 'detect', threshold: 0.5 } });
    export const left: number | undefined = (await predictor.predict('photo.jpg')).boxes[0]?.x;
    export const first: number | undefined = y?.type === 'float32' ? y.data[0] : undefined;`,
};

/** `project` holds the files above, and has netfold installed before the tests run. */
export function testEntries(project: string) {
  const node = (...args) => runNode(args, { cwd: project });

  test('its types hold in a strict project that has no others', () => {
    const flags = ['--noEmit', '--strict', '--module', 'nodenext', '--target', 'esnext', '--skipDefaultLibCheck'];
    expect(node(tool('typescript/bin/tsc'), ...flags, 'typed.ts')).toBe('');
  });

  test('in Node, the command converts a model and the library runs it', () => {
    expect(node('node_modules/.bin/netfold', 'optimize', 'model.onnx', '-o', 'model.nfm')).toMatch(/Wrote/);
    const script = `${convertAndRun('netfold', "'model.nfm'")}; console.log(JSON.stringify(await work()));`;
    expect(runScript(script, { cwd: project })).toEqual({ y: AFFINE_RESULT, threads: 2 });
  });

  test('in Node, the other entries work too', () => {
    expect(runScript(PREDICT(byName, "'predict/detector.nfm'", 'console.log'), { cwd: project })).toEqual(PREDICTED);
    const required = `
    import { createRequire } from 'node:module';
    import 'netfold/ort/register';
    import { Tensor } from 'netfold/ort';
    const session = await createRequire(import.meta.url)('onnxruntime-node').InferenceSession.create('model.onnx');
    const { y } = await session.run({ x: new Tensor('float32', [1, 2], [1, 2]) });
    console.log(JSON.stringify([...y.data]));`;
    expect(runScript(required, { cwd: project })).toEqual(AFFINE_RESULT);
  });

  describeWith(['chromium'], 'in a browser', () => {
    const threaded = { y: AFFINE_RESULT, threads: 2 };
    let browser;
    beforeAll(async () => (browser = await launchChromium()));
    afterAll(() => browser?.close());

    async function resultOf(url) {
      const tab = await browser.newPage();
      const failed = new Promise((_, reject) => tab.on('pageerror', reject));
      await tab.goto(url);
      await Promise.race([tab.waitForSelector('title', { state: 'attached', timeout: 60_000 }), failed]);
      return JSON.parse(await tab.title().finally(() => tab.close()));
    }

    async function visit(path, options = {}) {
      const server = await serveStatic(new Map([['site', project]]), options);
      return resultOf(`${server.url}site/${path}`).finally(() => server.close());
    }

    async function visitViteDev(...args) {
      const vite = spawn(process.execPath, [tool('vite/bin/vite.js'), ...args, '--host', '127.0.0.1', '--port', '0'], {
        cwd: project,
        env: { ...process.env, NO_COLOR: '1', NODE_ENV: 'development' },
      });
      try {
        let printed = '';
        while (!/http:\S+\n/.test(printed)) printed += await once(vite.stdout, 'data');
        return await resultOf(/http:\S+/.exec(printed)[0]);
      } finally {
        vite.kill();
      }
    }

    function buildWithWebpack(entry, folder) {
      const build = `
      import webpack from ${JSON.stringify(tool('webpack/lib/index.js'))};
      const options = { entry: '${entry}', mode: 'production', performance: false, optimization: { minimize: false }, output: { path: process.cwd() + '/${folder}', publicPath: '/site/${folder}/' } };
      webpack(options, (error, stats) => console.log(JSON.stringify(error ?? [...stats.compilation.errors, ...stats.compilation.warnings].map(String))));`;
      expect(runScript(build, { cwd: project })).toEqual([]);
    }

    test('a plain module script and its worker run on threads under a strict policy', async () => {
      expect(await visit('plain/index.html')).toEqual([threaded, threaded]);
    });

    test('where threads or WebAssembly are forbidden, it says why', async () => {
      const single = (because) => ({ y: AFFINE_RESULT, threads: 1, because: expect.stringMatching(because) });
      expect(await visit('plain/index.html', { isolated: false })).toEqual([single(/isolated/), single(/isolated/)]);
      expect((await visit('plain/no-workers.html'))[0]).toEqual(single(/content security policy/));
      expect((await visit('plain/no-wasm.html'))[0]).toMatch(/allow 'wasm-unsafe-eval'/);
    });

    test('Vite builds it and serves it', async () => {
      expect(node(tool('vite/bin/vite.js'), 'build', '--base=./', '--outDir=vite', '--logLevel=warn')).toBe('');
      expect(await visit('vite/index.html')).toEqual([threaded, threaded]);
      expect(await visitViteDev('--config', 'dev.config.js')).toEqual([threaded, threaded]);
    });

    test('webpack builds it', async () => {
      buildWithWebpack('./src/index.js', 'webpack');
      expect(await visit('webpack.html')).toEqual([threaded, threaded]);
    });

    test('netfold/predict, /runtime and /data work in a plain script, Vite and webpack, and bring no optimizer', async () => {
      node(tool('vite/bin/vite.js'), 'build', 'predict', '--base=./');
      buildWithWebpack('./predict/main.js', 'predict/webpack');
      for (const path of ['plain.html', 'dist/index.html', 'webpack.html']) {
        expect(await visit(`predict/${path}`)).toEqual(PREDICTED);
      }
      const built = readdirSync(join(project, 'predict'), { recursive: true });
      expect(built.filter((name) => /optimizer/.test(name))).toEqual([]);
    });

    test('netfold/ort optimizes as it loads, in a plain script and with webpack', async () => {
      buildWithWebpack('./ort/webpack.js', 'ort/webpack');
      expect(await visit('ort/plain.html')).toEqual({ y: AFFINE_RESULT, threads: true, optimizer: true });
      expect((await visit('ort/webpack.html')).y).toEqual(AFFINE_RESULT);
    });

    test("netfold/vite swaps an unchanged site's engine and its public model, so that no optimizer is fetched", async () => {
      node(tool('vite/bin/vite.js'), 'build', 'ort', '--base=./');
      expect(await visit('ort/dist/index.html')).toEqual({ y: AFFINE_RESULT, threads: true, optimizer: false });
      expect(await visitViteDev('ort')).toEqual({ y: AFFINE_RESULT, threads: false, optimizer: true });
    });

    test('netfold/vite optimizes an imported model once, and the site gets nothing of the optimizer', async () => {
      const cache = join(project, 'node_modules/.vite/netfold');
      const cached = () => readdirSync(cache).map((key) => statSync(join(cache, key, 'model.nfm')).mtimeMs);
      node(tool('vite/bin/vite.js'), 'build', 'plugin', '--base=./');
      const first = cached();
      expect(await visit('plugin/dist/index.html')).toEqual({ url: expect.stringMatching(/\.nfm$/), dims: [5, 2] });
      expect(await visitViteDev('plugin')).toMatchObject({ dims: [5, 2] });
      expect(cached()).toEqual(first);
      const assets = readdirSync(join(project, 'plugin/dist/assets'));
      expect(assets.filter((name) => /optimizer|\.onnx/.test(name))).toEqual([]);
      const model = await load(
        join(
          project,
          'plugin/dist/assets',
          assets.find((name) => name.endsWith('.nfm')),
        ),
      );
      expect(model.summary().nodes).toHaveLength(1);
    });
  });
}
