// What onnxruntime's `InferenceSession` calls to make a session.
import { fail, quote } from '../errors.js';
import { type Backend, env, type InferenceSession } from '../libraries/onnxruntime-common.js';
import { isSize } from '../options.js';
import { countCores, MAX_AUTO_THREADS, MAX_THREADS } from '../wasm/threads.js';
import { Handler } from './handler.js';
import { openSession } from './open.js';

type Options = InferenceSession.SessionOptions;

export const CPU_PROVIDERS = ['wasm', 'cpu', 'xnnpack'];
export const OTHER_PROVIDERS = ['webgpu', 'webgl', 'webnn', 'cuda', 'tensorrt', 'dml', 'coreml', 'nnapi', 'qnn'];

const WARNING_SEVERITY = 2;

function warn({ logSeverityLevel }: Options, message: string): void {
  const severity = logSeverityLevel ?? ['verbose', 'info', 'warning', 'error', 'fatal'].indexOf(env.logLevel!);
  if (severity <= WARNING_SEVERITY) console.warn(`netfold: ${message}`);
}

function checkOptions({ preferredOutputLocation = 'cpu', freeDimensionOverrides = {} }: Options): void {
  const places =
    typeof preferredOutputLocation === 'string' ? [preferredOutputLocation] : Object.values(preferredOutputLocation);
  for (const place of places.filter((each) => !each.startsWith('cpu'))) {
    fail('invalid-argument', `netfold runs on the CPU alone, so preferredOutputLocation cannot be ${quote(place)}`);
  }
  for (const [name, size] of Object.entries(freeDimensionOverrides)) {
    if (!isSize(size))
      fail('invalid-argument', `the free dimension ${quote(name)} must be a whole number, not negative`);
  }
}

export const backend: Backend = {
  init: () => Promise.resolve(),

  async createInferenceSessionHandler(source, options = {}) {
    checkOptions(options);
    // As in onnxruntime-web, zero leaves the choice to the engine, which takes half of the cores.
    const asked = [options.intraOpNumThreads, env.wasm.numThreads].find((count) => isSize(count) && count > 0);
    const threads = Math.min(asked ?? Math.ceil((await countCores()) / 2), asked ? MAX_THREADS : MAX_AUTO_THREADS);
    const { session, warnings } = await openSession(source, options, threads);
    for (const warning of warnings) warn(options, warning);
    if (asked && session.threadsLimitedBecause)
      warn(options, `it runs on one thread: ${session.threadsLimitedBecause}`);
    return new Handler(session, options.freeDimensionOverrides);
  },
};

const refuse = async (): Promise<never> =>
  fail('unsupported-environment', "netfold runs on the CPU alone, so executionProviders must include 'wasm' or 'cpu'");

/** Stands for a provider that netfold lacks, so that the error says what to do. */
export const refusal: Backend = { init: refuse, createInferenceSessionHandler: refuse };
