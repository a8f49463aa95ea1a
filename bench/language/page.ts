// Runs in the browser, in one page for each contender. It imports nothing but types and the engine under test.
export interface Setup {
  engine: 'netfold' | 'wllama';
  modelUrl: string;
  threads: number;
}

/** The times are in milliseconds. Tokens count up from 0, as they do in wllama's own benchmark. */
export interface Contender {
  /** The likeliest token after these. */
  next(tokens: number[]): Promise<number>;
  /** Of one run of so many tokens in an empty context, with logits for the last. */
  timePrompt(count: number): Promise<number>;
  /** Of so many runs of one token, after a context that is not timed. */
  timeDecoding(count: number, context: number): Promise<number>;
  tokenize?(text: string): Promise<number[]>;
  weightBytes?: number;
}

interface Wllama {
  loadModel(files: Blob[], config: { n_threads: number; n_ctx: number }): Promise<void>;
  tokenize(text: string): Promise<number[]>;
  samplingInit(config: object): Promise<void>;
  kvClear(): Promise<void>;
  decode(tokens: number[], options: object): Promise<unknown>;
  getLogits(count: number): Promise<{ token: number }[]>;
  _testBenchmark(type: 'tg' | 'pp', count: number): Promise<{ t_ms: number }>;
}

// Variables, so that the compiler leaves these URLs of the benchmark's server alone.
const NETFOLD_URL = '/dist/lib/runtime.js';
const WLLAMA_URL = '/wllama/index.js';
const CONTEXT = 2048;

async function timed(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

async function openNetfold({ modelUrl, threads }: Setup): Promise<Contender> {
  const { createSession } = (await import(NETFOLD_URL)) as typeof import('netfold/runtime');
  const session = await createSession(modelUrl, { threads, stateful: true, context: CONTEXT, logits: 'last' });
  if (session.threads !== threads) throw new Error(session.threadsLimitedBecause);
  const run = (tokens: number[]) =>
    session.run({ input_ids: { type: 'int64', dims: [1, tokens.length], data: BigInt64Array.from(tokens, BigInt) } });
  const countingUp = (count: number): number[] => Array.from({ length: count }, (_, i) => i);
  return {
    weightBytes: session.memory().weights,
    async next(tokens) {
      session.reset();
      const logits = (await run(tokens)).logits?.data as Float32Array;
      return logits.indexOf(logits.reduce((a, b) => Math.max(a, b)));
    },
    timePrompt(count) {
      session.reset();
      return timed(() => run(countingUp(count)));
    },
    async timeDecoding(count, context) {
      session.reset();
      if (context > 0) await run(countingUp(context));
      return timed(async () => {
        for (const token of countingUp(count)) await run([token]);
      });
    },
  };
}

async function openWllama({ modelUrl, threads }: Setup): Promise<Contender> {
  const { Wllama } = (await import(WLLAMA_URL)) as { Wllama: new (paths: object, config: object) => Wllama };
  const paths = ['single-thread/wllama.wasm', 'multi-thread/wllama.wasm'].map((name) => [name, `/wllama/${name}`]);
  const wllama = new Wllama(Object.fromEntries(paths) as object, { suppressNativeLog: true });
  await wllama.loadModel([await (await fetch(modelUrl)).blob()], { n_threads: threads, n_ctx: CONTEXT });
  return {
    tokenize: (text) => wllama.tokenize(text),
    async next(tokens) {
      await wllama.kvClear();
      await wllama.samplingInit({});
      await wllama.decode(tokens, {});
      return (await wllama.getLogits(1))[0]?.token ?? NaN;
    },
    timePrompt: async (count) => (await wllama._testBenchmark('pp', count)).t_ms,
    async timeDecoding(count, context) {
      if (context > 0) throw new Error("wllama's benchmark decodes from an empty context.");
      return (await wllama._testBenchmark('tg', count)).t_ms;
    },
  };
}

export function start(setup: Setup): Promise<Contender> {
  if (!crossOriginIsolated) throw new Error('The page is not cross-origin isolated.');
  return setup.engine === 'netfold' ? openNetfold(setup) : openWllama(setup);
}
