// Each case has a Node of its own, which must also exit by itself.
import { join } from 'node:path';
import { describeWith, modelPath } from '../support/environment.js';
import { runScript, samplePath, scratchFolders } from '../support/helpers.js';
import { AFFINE_RESULT, affineModel, writeOnnx } from '../support/onnx-writer.js';

const makeFolder = scratchFolders();
const path = join(makeFolder({ 'affine.onnx': affineModel() }), 'affine.onnx');

const run = (body) =>
  runScript(
    `import { createSession, generateFeeds, load } from 'netfold';
    import { stateOf } from './dist/lib/model-state.js';
    import { optimizerEngine } from './dist/lib/wasm/optimizer.js';
    const [path, sample] = ${JSON.stringify([path, samplePath])};
    const feeds = { x: { type: 'float32', dims: [1, 2], data: Float32Array.of(1, 2) } };
    const answer = async () => [...(await (await (await load(path)).createSession()).run(feeds)).y.data];
    const codeOf = async (work) => { try { await work(); } catch (error) { return error.code; } };
    const collect = async () => { for (let i = 0; i < 3; i++) { await new Promise((go) => setTimeout(go, 5)); gc(); } };
    // Of the first session, which is kept so that its instance is.
    const runtimeMemory = async (model) => {
      const { instantiate } = WebAssembly;
      let instance;
      WebAssembly.instantiate = async (...args) => (instance = await instantiate(...args));
      globalThis.kept = await model.createSession();
      return Object.values(instance.exports).find((each) => each instanceof WebAssembly.Memory);
    };
    console.log(JSON.stringify(await (async () => { ${body} })()));`,
    { flags: ['--expose-gc'] },
  );

test('1,000 rounds of load, optimize, run and dispose leave the heaps no larger than 10 do', () => {
  const [early, late] = run(`
    const engine = await optimizerEngine();
    const memory = await runtimeMemory(await load(path));
    // A new handle's address shows leaks that are too small to make the heap grow.
    const heaps = async () => {
      const probes = Array.from({ length: 2000 }, () => engine.call((module) => module.createFile(16)));
      const top = Math.max(...probes.map((probe) => probe.$$.ptr));
      probes.forEach((probe) => probe.delete());
      return [engine.module.HEAPU8.length, memory.buffer.byteLength, Math.ceil(top / 2 ** 16)];
    };
    const sizes = [];
    for (let round = 1; round <= 1000; round++) {
      const model = await load(round % 500 === 5 ? sample : path);
      const optimized = await model.optimize();
      const session = await optimized.createSession();
      await session.run(generateFeeds(session));
      await codeOf(async () => createSession(new Response((await optimized.save()).subarray(0, -9))));
      await codeOf(() => model.optimize({ skip: ['no-such-pass'] }));
      for (const each of [model, optimized, session]) each.dispose();
      if (round === 10 || round === 1000) sizes.push(await heaps());
    }
    return sizes;`);
  late.forEach((size, i) => expect(size).toBeLessThanOrEqual(early[i]));
});

test('a layer that is the whole model is never in memory twice', () => {
  const model = writeOnnx({
    inputs: { x: ['float32', [1, 2000]] },
    outputs: { y: ['float32', [1, 1001]] },
    weights: { w: { dims: [2000, 1001], data: Float32Array.from({ length: 2000 * 1001 }, (_, i) => Math.sin(i)) } },
    nodes: [{ op: 'MatMul', inputs: ['x', 'w'], output: 'y' }],
  });
  const file = JSON.stringify(join(makeFolder({ model }), 'model'));
  const bytes = run(`return (await runtimeMemory(await (await load(${file})).optimize())).buffer.byteLength;`);
  expect(bytes).toBeLessThan(1.3 * model.length);
});

test('forgotten models are freed, and then the whole instance', () => {
  expect(
    run(`
      let engine = await optimizerEngine();
      const sizes = [];
      for (let round = 0; round < 8; round++) {
        for (let i = 0; i < 20; i++) await load(sample);
        await collect();
        sizes.push(engine.module.HEAPU8.length);
      }
      const weak = new WeakRef(engine.module);
      engine = undefined;
      await collect();
      return { grew: sizes.at(-1) > 2 * sizes[0], kept: weak.deref() !== undefined, answer: await answer() };`),
  ).toEqual({ grew: false, kept: false, answer: AFFINE_RESULT });
});

test('running out of memory is an error, after which all goes on', () => {
  expect(
    run(`
      const engine = await optimizerEngine();
      const model = await load(path);
      // Stands in for a device that gives no more memory.
      const { grow } = WebAssembly.Memory.prototype;
      WebAssembly.Memory.prototype.grow = () => { throw new RangeError('no more'); };
      const held = [];
      const code = await codeOf(async () => { for (;;) held.push(await (await load(sample).then((m) => (held.push(m), m))).optimize()); });
      held.forEach((each) => each.dispose());
      const nodes = (await model.optimize()).summary().totals.nodes;
      WebAssembly.Memory.prototype.grow = grow;
      return { code, nodes, crashed: engine.hasCrashed, answer: await answer() };`),
  ).toEqual({ code: 'out-of-memory', nodes: 1, crashed: false, answer: AFFINE_RESULT });
});

test('memory may run out anywhere in load, optimize and quantize', () => {
  const outcomes = run(`
    const engine = await optimizerEngine();
    const bytes = (await import('node:fs')).readFileSync(sample);
    const [early, loaded] = [await load(path), await load(bytes)];
    const optimized = await loaded.optimize();
    const calibration = [generateFeeds(loaded)];
    const jobs = {
      load: () => load(bytes),
      optimize: () => loaded.optimize({ verify: true, printAfter: ['freeze'] }),
      quantize: () => optimized.quantize({ calibration, fallback: false }),
    };
    WebAssembly.Memory.prototype.grow = () => { throw new RangeError('no more'); };
    const fill = (size) => {
      const blocks = [];
      for (let made; (made = engine.module.createFile(size)).value; ) blocks.push(made.value);
      return blocks;
    };
    const outcomes = {};
    for (const [name, job] of Object.entries(jobs)) {
      // The heap is filled to its last bytes, and then given back a little more for each try.
      const blocks = fill(1024).sort((a, b) => a.$$.ptr - b.$$.ptr);
      const crumbs = fill(0);
      const codes = [];
      for (let freed = 0; codes.at(-1) !== 'done' && blocks.length > 0; ) {
        codes.push((await codeOf(async () => (await job()).dispose())) ?? 'done');
        const more = blocks.splice(-Math.ceil((freed + 1) / 12));
        freed += more.length;
        more.forEach((block) => block.delete());
      }
      [...blocks, ...crumbs].forEach((block) => block.delete());
      outcomes[name] = { codes: [...new Set(codes)], isManyPoints: codes.length > 30 };
    }
    return { ...outcomes, crashed: engine.hasCrashed, nodes: early.summary().totals.nodes };`);
  const survived = { codes: ['out-of-memory', 'done'], isManyPoints: true };
  expect(outcomes).toEqual({ load: survived, optimize: survived, quantize: survived, crashed: false, nodes: 3 });
});

describeWith(['models'], 'many models', () => {
  test('3 GB of them fit, and past that the earlier ones still work', () => {
    const { code, held, nodes } = run(`
      const bytes = (await import('node:fs')).readFileSync(${JSON.stringify(modelPath('resnet50'))});
      const models = [];
      const code = await codeOf(async () => { for (;;) models.push(await load(bytes)); });
      const held = models.length * bytes.length;
      const last = models.pop();
      models.splice(1, 4).forEach((model) => model.dispose());
      const nodes = [];
      for (const model of [models[0], last]) nodes.push((await model.optimize()).summary().totals.nodes);
      return { code, held, nodes };`);
    expect(code).toBe('out-of-memory');
    expect(held).toBeGreaterThan(3 * 2 ** 30);
    expect(nodes[0]).toBeGreaterThan(50);
    expect(nodes[1]).toBe(nodes[0]);
  });
});

test('a trap while disposing is not thrown', () => {
  expect(
    run(`
      const [model, other] = [await load(path), await load(path)];
      Object.getPrototypeOf(stateOf(model).handle).delete = () => { throw new WebAssembly.RuntimeError('trap'); };
      model.dispose();
      return { code: await codeOf(() => other.summary()), answer: await answer() };`),
  ).toEqual({ code: 'internal', answer: AFFINE_RESULT });
});

test('a trap is an error that costs the models of its instance, after which new ones load', () => {
  expect(
    run(`
      const model = await load(path);
      (await optimizerEngine()).module.save = () => { throw new WebAssembly.RuntimeError('unreachable'); };
      const codes = [await codeOf(() => model.save()), await codeOf(() => model.summary())];
      model.dispose();
      return { codes, answer: await answer() };`),
  ).toEqual({ codes: ['internal', 'internal'], answer: AFFINE_RESULT });
});

test('threads give the same answer, and keep no process alive, disposed of or not', () => {
  expect(
    run(`
      const model = await (await load(sample)).optimize();
      const sessions = await Promise.all([1, 2, 3].map((threads) => model.createSession({ threads })));
      const outputs = await Promise.all(sessions.map((session) => session.run(generateFeeds(model))));
      sessions[1].dispose();
      const error = Math.max(...outputs.flatMap(({ logits }) => [...logits.data].map((v, i) => Math.abs(v - outputs[0].logits.data[i]))));
      return { threads: sessions.map(({ threads }) => threads), same: error < 1e-4, global: typeof Worker };`),
  ).toEqual({ threads: [1, 2, 3], same: true, global: 'undefined' });
});

test('a worker that dies makes its session fail, and no other', () => {
  expect(
    run(`
      const workers = [];
      process.on('worker', (worker) => workers.push(worker));
      const session = await (await load(sample)).createSession({ threads: 2 });
      await workers[0].terminate();
      const code = await codeOf(() => session.run(generateFeeds(session)));
      session.dispose();
      return { code, answer: await answer() };`),
  ).toEqual({ code: 'internal', answer: AFFINE_RESULT });
});
