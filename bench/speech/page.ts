// Runs in the browser, in one page for each contender. It imports nothing but types and the engine under test.

export interface Setup {
  engine: 'netfold' | 'transformers.js';
  /** netfold's file, or transformers.js's `dtype`. */
  variant: string;
  threads: number;
}

export type Transcriber = () => Promise<{ text: string; milliseconds: number }>;

/** The part of transformers.js that is used. */
interface Transformers {
  env: {
    allowLocalModels: boolean;
    allowRemoteModels: boolean;
    useBrowserCache: boolean;
    localModelPath: string;
    backends: { onnx: { wasm: { numThreads: number; wasmPaths: { mjs: string; wasm: string } } } };
  };
  pipeline: (
    task: string,
    model: string,
    options: object,
  ) => Promise<(url: string, options: object) => Promise<{ text: string }>>;
}

// Variables, so that the compiler leaves these URLs of the benchmark's server alone.
const NETFOLD_URL = '/dist/lib/predict.js';
const TRANSFORMERS_URL = '/peers/@huggingface/transformers/dist/transformers.min.js';
const ONNXRUNTIME_URL = '/peers/onnxruntime-web/dist/ort-wasm-simd-threaded';

type Run = (url: string) => Promise<{ text: string }>;

async function openNetfold({ variant, threads }: Setup): Promise<Run> {
  const { createPredictor } = (await import(NETFOLD_URL)) as typeof import('netfold/predict');
  const predictor = await createPredictor(`/made/${variant}.nfm`, { threads });
  if (predictor.session.threads !== threads) throw new Error(predictor.session.threadsLimitedBecause);
  return (url) => predictor.predict(url, { language: 'en' });
}

async function openTransformers({ variant, threads }: Setup): Promise<Run> {
  const { env, pipeline } = (await import(TRANSFORMERS_URL)) as Transformers;
  Object.assign(env, { allowLocalModels: true, allowRemoteModels: false, useBrowserCache: false, localModelPath: '/' });
  const { wasm } = env.backends.onnx;
  wasm.numThreads = threads;
  // The build for the processor alone, which is no slower than the default one that also has WebGPU.
  wasm.wasmPaths = { mjs: `${ONNXRUNTIME_URL}.mjs`, wasm: `${ONNXRUNTIME_URL}.wasm` };
  const transcriber = await pipeline('automatic-speech-recognition', 'whisper', { dtype: variant, device: 'wasm' });
  return (url) => transcriber(url, { language: 'en' });
}

/** What is timed starts from the bytes of the WAV file, and ends with the text. */
export async function start(setup: Setup): Promise<Transcriber> {
  const run = await (setup.engine === 'netfold' ? openNetfold : openTransformers)(setup);
  const url = URL.createObjectURL(await (await fetch('/speech.wav')).blob());
  return async () => {
    const before = performance.now();
    const { text } = await run(url);
    return { text: text.trim(), milliseconds: performance.now() - before };
  };
}
