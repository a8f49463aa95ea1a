// Ordinary transformers.js code, which knows nothing of netfold. It runs in the browser, and in Node for a test.

/** The part of transformers.js that is used. */
export interface Transformers {
  env: {
    allowLocalModels: boolean;
    allowRemoteModels: boolean;
    useBrowserCache: boolean;
    localModelPath: string;
    backends: { onnx: { wasm: { numThreads: number; wasmPaths?: object } } };
  };
  pipeline: (task: string, model: string, options: object) => Promise<Pipe>;
}

type Pipe = <Result>(input: unknown, options?: object) => Promise<Result>;

/** Text, or numbers that are compared by their cosine. */
export type Answer = string | number[];

export interface Inputs {
  /** The folder or URL that holds the models' folders. */
  models: string;
  photo: string;
  /** At 16 kHz. */
  sound: number[];
}

interface Pipeline {
  task: string;
  model: string;
  options: { dtype: 'fp32' | 'q8'; subfolder?: string };
  ask(pipe: Pipe, inputs: Inputs): Promise<Answer>;
}

const SENTENCE = 'The train to the city leaves at seven in the morning, so please remember to bring your ticket.';

const embed = (dtype: 'fp32' | 'q8'): Pipeline => ({
  ...{ task: 'feature-extraction', model: 'minilm', options: { dtype } },
  ask: async (pipe) => [...(await pipe<{ data: Float32Array }>(SENTENCE, { pooling: 'mean', normalize: true })).data],
});

const transcribe = (dtype: 'fp32' | 'q8'): Pipeline => ({
  ...{ task: 'automatic-speech-recognition', model: 'whisper', options: { dtype } },
  ask: async (pipe, { sound }) => (await pipe<{ text: string }>(Float32Array.from(sound), { language: 'en' })).text,
});

export const PIPELINES = {
  'MiniLM, fp32': embed('fp32'),
  'MiniLM, q8': embed('q8'),
  'ResNet-50, fp32': {
    ...{ task: 'image-classification', model: 'resnet', options: { dtype: 'fp32', subfolder: '' } },
    async ask(pipe, { photo }) {
      const classes = await pipe<{ label: string; score: number }[]>(photo, { top_k: 3 });
      return classes.map(({ label, score }) => `${label} ${score.toFixed(2)}`).join('; ');
    },
  },
  'Whisper Tiny, fp32': transcribe('fp32'),
  'Whisper Tiny, q8': transcribe('q8'),
  'distilgpt2, fp32': {
    ...{ task: 'text-generation', model: 'distilgpt2', options: { dtype: 'fp32', subfolder: '' } },
    async ask(pipe) {
      const [first] = await pipe<{ generated_text: string }[]>(SENTENCE, { max_new_tokens: 24, do_sample: false });
      return first!.generated_text;
    },
  },
} satisfies Record<string, Pipeline>;

export type PipelineName = keyof typeof PIPELINES;

export async function open(
  transformers: Transformers,
  name: PipelineName,
  inputs: Inputs,
): Promise<() => Promise<Answer>> {
  const local = { allowLocalModels: true, allowRemoteModels: false, useBrowserCache: false };
  Object.assign(transformers.env, { ...local, localModelPath: inputs.models });
  const pipeline: Pipeline = PIPELINES[name];
  const pipe = await transformers.pipeline(pipeline.task, pipeline.model, pipeline.options);
  return () => pipeline.ask(pipe, inputs);
}

export interface Started {
  answer: Answer;
  /** From before transformers.js was imported. */
  firstMilliseconds: number;
  time(): Promise<number>;
}

// A variable, so that the compiler leaves this URL of the benchmark's server alone.
const TRANSFORMERS_URL = '/clients/@huggingface/transformers/dist/transformers.web.js';
/** The build that transformers.js would fetch from a CDN, if its engine is onnxruntime-web. */
const WASM_URL = '/clients/onnxruntime-web/dist/ort-wasm-simd-threaded.asyncify';

export async function start(name: PipelineName, inputs: Inputs): Promise<Started> {
  const photo = URL.createObjectURL(await (await fetch(inputs.photo)).blob());
  const opening = performance.now();
  const transformers = (await import(TRANSFORMERS_URL)) as Transformers;
  const { wasm } = transformers.env.backends.onnx;
  wasm.numThreads = 1;
  wasm.wasmPaths &&= { mjs: `${WASM_URL}.mjs`, wasm: `${WASM_URL}.wasm` };
  const ask = await open(transformers, name, { ...inputs, photo });
  const answer = await ask();
  const time = async (): Promise<number> => {
    const before = performance.now();
    await ask();
    return performance.now() - before;
  };
  return { answer, firstMilliseconds: performance.now() - opening, time };
}
