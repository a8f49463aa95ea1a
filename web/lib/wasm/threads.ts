// The runtime with threads. Each session has an instance and workers of its own, which end with it.
import { fail, messageOf } from '../errors.js';
import { isNode, nodeSystem } from '../platform.js';
import { THREADED_BUILDS } from '../runtime-builds.js';
import { bestSimd, type Build, instantiate } from './build.js';
import { Engine } from './engine.js';
import type { RuntimeModule } from './native.js';
import type { Thread } from './thread.js';

interface ThreadedModule extends RuntimeModule {
  /** The pool keeps no more threads awake than this. */
  cores: number;
  readonly PThread: {
    unusedWorkers: Thread[];
    allocateUnusedWorker(): void;
    loadWasmModuleToWorker(worker: Thread): Promise<unknown>;
    terminateAllThreads(): void;
  };
}

export interface ThreadedEngine {
  readonly engine: Engine<RuntimeModule>;
  stop(): void;
}

export const MAX_THREADS = 64;
export const MAX_AUTO_THREADS = 4;
const START_MILLISECONDS = 20_000;

export async function countCores(): Promise<number> {
  return isNode ? (await nodeSystem()).availableParallelism() : navigator.hardwareConcurrency || 1;
}

async function addWorkers({ PThread }: ThreadedModule, build: Build, count: number): Promise<void> {
  const system = isNode ? await nodeSystem() : undefined;
  for (let i = 0; i < count; i++) {
    if (system) PThread.unusedWorkers.push(system.startThread(new URL(build.wasm().href.replace(/wasm$/, 'js'))));
    else PThread.allocateUnusedWorker();
  }
}

/** C++ starts and joins its threads without yielding, so every worker must be ready before that. */
async function loadWorkers(engine: Engine<ThreadedModule>): Promise<void> {
  const { PThread } = engine.module;
  let timer: ReturnType<typeof setTimeout> | undefined;
  await new Promise((resolve, reject) => {
    timer = setTimeout(() => reject(new Error('a worker did not answer')), START_MILLISECONDS);
    const loading = PThread.unusedWorkers.map(async (worker) => {
      const loaded = PThread.loadWasmModuleToWorker(worker);
      worker.onerror = (event) => {
        const error = new Error(`a worker failed: ${(event as ErrorEvent).message ?? 'its script did not load'}`);
        engine.crash(error);
        reject(error);
      };
      await loaded;
      worker.unref?.();
    });
    Promise.all(loading).then(resolve, reject);
  }).finally(() => clearTimeout(timer));
}

/** Fails with the reason where threads cannot be had. */
export async function startThreadedEngine(threads: number): Promise<ThreadedEngine> {
  if (typeof SharedArrayBuffer !== 'function' || globalThis.crossOriginIsolated === false) {
    fail(
      'unsupported-environment',
      'the page is not cross-origin isolated; serve it with the headers "Cross-Origin-Opener-Policy: same-origin" ' +
        'and "Cross-Origin-Embedder-Policy: require-corp"',
    );
  }
  const build = THREADED_BUILDS[bestSimd()];
  const engine = new Engine(await instantiate<ThreadedModule>(build));
  engine.module.cores = await countCores();
  const stop = (): void => engine.module.PThread.terminateAllThreads();
  try {
    await addWorkers(engine.module, build, threads - 1);
    await loadWorkers(engine);
  } catch (error) {
    stop();
    const advice = "workers must come from the page's own origin, and its content security policy must allow them";
    fail('unsupported-environment', `${messageOf(error)}${isNode ? '' : `; ${advice}`}`, error);
  }
  return { engine, stop };
}
