// Runs in the browser, in one page for each contender. It imports nothing but types and the engine under test.
import type { Session, Tensors } from 'netfold';

export type Engine = keyof typeof ENGINES;

interface Feed {
  name: string;
  type: string;
  dims: readonly number[];
  values: number[];
}

export interface Setup {
  engine: Engine;
  modelUrl: string;
  threads: number;
  feeds: Feed[][];
}

interface Opened {
  /** Runs on one of the feeds. */
  run(index: number): Promise<Record<string, { data: ArrayLike<unknown> }>>;
  session?: Session;
}

// Variables, so that the compiler leaves these URLs of the benchmark's server alone.
const NETFOLD_URL = '/dist/lib/runtime.js';
const ONNXRUNTIME_URL = '/onnxruntime-web/ort.wasm.min.mjs';
const LITERT_URL = '/litert/core/dist/index.js';

async function openNetfold({ modelUrl, threads }: Setup, feeds: Tensors[], build: string): Promise<Opened> {
  const { createSession } = (await import(NETFOLD_URL)) as typeof import('netfold/runtime');
  const session = await createSession(modelUrl, { threads });
  if (session.threads !== threads) throw new Error(session.threadsLimitedBecause);
  if (!session.build.startsWith(build)) throw new Error(`The build is ${session.build}, not ${build}.`);
  return { run: (index) => session.run(feeds[index] ?? {}), session };
}

const ENGINES = {
  netfold: (setup: Setup, feeds: Tensors[]) => openNetfold(setup, feeds, 'relaxed'),

  'netfold, plain SIMD'(setup: Setup, feeds: Tensors[]): Promise<Opened> {
    // As in an engine without relaxed SIMD: the feature test with a vector instruction in it fails.
    const { validate } = WebAssembly;
    WebAssembly.validate = (bytes) => !(bytes as Uint8Array).includes(0xfd) && validate(bytes);
    return openNetfold(setup, feeds, 'simd');
  },

  async 'onnxruntime-web'({ modelUrl, threads }: Setup, feeds: Tensors[]): Promise<Opened> {
    const ort = (await import(ONNXRUNTIME_URL)) as typeof import('onnxruntime-web');
    ort.env.wasm.numThreads = threads;
    const session = await ort.InferenceSession.create(modelUrl, { logSeverityLevel: 3 });
    const tensors = feeds.map((each) =>
      Object.fromEntries(
        Object.entries(each).map(([name, { type, data, dims }]) => [name, new ort.Tensor(type, data, dims)]),
      ),
    );
    return { run: (index) => session.run(tensors[index] ?? {}) };
  },

  async 'LiteRT.js'({ modelUrl, threads }: Setup, feeds: Tensors[]): Promise<Opened> {
    const imports = { '@litertjs/wasm-utils': '/litert/wasm-utils/dist/index.js' };
    const importMap = { type: 'importmap', textContent: JSON.stringify({ imports }) };
    document.head.append(Object.assign(document.createElement('script'), importMap));
    const litert = (await import(LITERT_URL)) as typeof import('@litertjs/core');
    await litert.loadLiteRt('/litert/core/wasm/', { threads: threads > 1 });
    const model = await litert.loadAndCompile(modelUrl, { accelerator: 'wasm', cpuOptions: { numThreads: threads } });
    const names = model.getOutputDetails().map(({ name }) => name);
    const run: Opened['run'] = async (index) => {
      const inputs = Object.values(feeds[index] ?? {}).map(
        ({ data, dims }) => new litert.Tensor(data as Float32Array<ArrayBuffer>, [...dims]),
      );
      const outputs = await model.run(inputs);
      const copies = outputs.map((output, i) => [names[i] ?? '', { data: output.toTypedArray() }] as const);
      for (const tensor of [...inputs, ...outputs]) tensor.delete();
      return Object.fromEntries(copies);
    };
    return { run };
  },
};

interface Heap {
  /** The bytes of the whole WebAssembly memory, which is also its peak. */
  heap: number;
  /** The same before any session: the stack and the static data, which sessions share. */
  emptyHeap: number;
}

/** Gives the size of the memory of the instance that is made next, and the size that it started with. */
function watchHeap(): () => Heap {
  let memory: unknown;
  let emptyHeap = NaN;
  const size = (): number => (memory instanceof WebAssembly.Memory ? memory.buffer.byteLength : NaN);
  const { instantiate } = WebAssembly;
  WebAssembly.instantiate = (async (module: WebAssembly.Module, imports?: WebAssembly.Imports) => {
    const instance = await instantiate(module, imports);
    memory = Object.values({ ...instance.exports }).find((each) => each instanceof WebAssembly.Memory);
    emptyHeap = size();
    return instance;
  }) as typeof instantiate;
  return () => ({ heap: size(), emptyHeap });
}

function toTensors(feeds: Feed[]): Tensors {
  const arrays: Record<string, (values: number[]) => unknown> = {
    float32: (values) => Float32Array.from(values),
    float16: (values) => Uint16Array.from(values),
    int8: (values) => Int8Array.from(values),
    int32: (values) => Int32Array.from(values),
    int64: (values) => BigInt64Array.from(values, BigInt),
  };
  const entries = feeds.map(({ name, type, dims, values }) => {
    return [name, { type, dims, data: arrays[type]?.(values) ?? Uint8Array.from(values) }];
  });
  return Object.fromEntries(entries) as Tensors;
}

/** TypeScript's library for Node 20 does not know Float16Array. */
function halves(bits: Uint16Array): ArrayLike<number> {
  const Halves = Reflect.get(globalThis, 'Float16Array') as Float32ArrayConstructor;
  return new Halves(bits.buffer, bits.byteOffset, bits.length);
}

/** What only netfold tells of itself. */
export interface Insight extends Heap {
  /** The bytes of packed weights and activations. */
  needed: number;
  /** Those of the weights alone. */
  weights: number;
  /** The largest share of a run's time that one operator's reference kernel takes, in all its nodes together. */
  referenceShare: number;
}

async function insightInto(session: Session, feeds: Tensors, heap: Heap): Promise<Insight> {
  const { weights, activations } = session.memory();
  // The clock ticks every few microseconds, so the steps of a small model need many runs.
  const runs = weights + activations < 3e6 ? 500 : weights < 10e6 ? 20 : 2;
  const { steps, milliseconds } = await session.profile(feeds, { runs });
  const inReference = new Map<string, number>();
  for (const step of steps.filter(({ kernel }) => kernel === 'reference')) {
    const [op = ''] = step.op.split('+');
    inReference.set(op, (inReference.get(op) ?? 0) + step.milliseconds);
  }
  return {
    needed: weights + activations,
    weights,
    ...heap,
    referenceShare: Math.max(0, ...inReference.values()) / milliseconds,
  };
}

export interface Contender {
  /** The milliseconds from before the engine was fetched to its first result. */
  firstResult: number;
  insight(): Promise<Insight | undefined>;
  /** The values of one output. */
  output(name: string): Promise<number[]>;
  /** The milliseconds of each run, for at least this long and this many runs, after one run that fills the caches. */
  time(milliseconds: number, runs: number): Promise<number[]>;
}

export async function start(setup: Setup): Promise<Contender> {
  if (!crossOriginIsolated) throw new Error('The page is not cross-origin isolated.');
  const feeds = setup.feeds.map(toTensors);
  const heap = watchHeap();
  const began = performance.now();
  const opened = await ENGINES[setup.engine](setup, feeds);
  const runAll = async (): Promise<void> => {
    for (let index = 0; index < feeds.length; index++) await opened.run(index);
  };
  await opened.run(0);
  return {
    firstResult: performance.now() - began,
    insight: async () => opened.session && insightInto(opened.session, feeds[0] ?? {}, heap()),
    async output(name) {
      const { data = [] } = (await opened.run(0))[name] ?? {};
      return Array.from(data instanceof Uint16Array ? halves(data) : data, Number);
    },
    async time(milliseconds, runs) {
      await runAll();
      const times: number[] = [];
      const end = performance.now() + milliseconds;
      while (times.length < runs || performance.now() < end) {
        const before = performance.now();
        await runAll();
        times.push(performance.now() - before);
      }
      return times;
    },
  };
}
