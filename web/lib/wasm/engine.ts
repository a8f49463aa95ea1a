// The one door into a WebAssembly instance: it words failures and frees handles.
import { type ErrorCode, fail, messageOf, NetfoldError, rethrowKnown, throwIfCancelled } from '../errors.js';
import type { TaskOptions } from '../types/index.js';
import type { Handle } from './contract.js';
import type { Failure } from './native.js';

/** What every bound function returns. */
export type Outcome<T> = { value: T } | { error: Failure };

export type ModelHandle = Handle<'Model'>;

/** Returns false to cancel. */
type ProgressCallback = (step: string, done: number, total: number) => boolean;

const A_BUG = 'This is a bug in netfold; please report it';

export class Engine<Module> {
  #crash: NetfoldError | undefined;
  #depth = 0;
  /** What a callback has released while a call that may be using it was running. */
  #released: Handle[] = [];

  constructor(readonly module: Module) {}

  /** After a trap the memory cannot be trusted, so nothing more runs in this instance. */
  get hasCrashed(): boolean {
    return this.#crash !== undefined;
  }

  crash(cause: unknown): NetfoldError {
    const message = messageOf(cause);
    this.#crash ??= /call stack|recursion/i.test(message)
      ? new NetfoldError('limit-exceeded', 'the model is nested too deeply for the stack of this engine', { cause })
      : new NetfoldError('internal', `the WebAssembly module stopped: ${message}. ${A_BUG}`, { cause });
    return this.#crash;
  }

  call<T>(work: (module: Module) => Outcome<T>): T {
    if (this.#crash) {
      fail(this.#crash.code, `load the model again: it was lost earlier, when ${this.#crash.message}`, this.#crash);
    }
    let outcome: Outcome<T>;
    this.#depth++;
    try {
      outcome = work(this.module);
    } catch (error) {
      if (!(error instanceof WebAssembly.RuntimeError)) rethrowKnown(error);
      throw this.crash(error);
    } finally {
      if (--this.#depth === 0 && this.#released.length > 0) this.#released.splice(0).forEach((h) => this.release(h));
    }
    if ('value' in outcome) return outcome.value;
    const { code, message, node } = outcome.error;
    throw new NetfoldError(code as ErrorCode, code === 'internal' ? `${message}. ${A_BUG}` : message, { node });
  }

  /** What the caller's `onProgress` throws must not unwind through C++, so it is held until the call has ended. */
  callWithProgress<T>(options: TaskOptions, work: (module: Module, progress: ProgressCallback) => Outcome<T>): T {
    const thrown: unknown[] = [];
    const progress: ProgressCallback = (step, done, total) => {
      try {
        options.onProgress?.({ step, done, total });
        throwIfCancelled(options.signal);
      } catch (error) {
        thrown.push(error);
      }
      return thrown.length === 0;
    };
    throwIfCancelled(options.signal);
    try {
      return this.call((module) => work(module, progress));
    } catch (error) {
      throw thrown.length > 0 ? thrown[0] : error;
    }
  }

  release(handle: Handle): void {
    if (this.#depth > 0) this.#released.push(handle);
    else if (!this.#crash) this.#delete(handle);
  }

  /** Disposing never throws. If it traps, the next use of the instance says so. */
  #delete(handle: Handle): void {
    try {
      handle.delete();
    } catch (error) {
      this.crash(error);
    }
  }
}

/**
 * One instance for all who ask. A WebAssembly memory never shrinks, so it is held weakly: once nothing lives in it,
 * the garbage collector gives all of it back.
 */
export function sharedEngine<Module>(instantiate: () => Promise<Module>): () => Promise<Engine<Module>> {
  let current: WeakRef<Engine<Module>> | undefined;
  let starting: Promise<Engine<Module>> | undefined;
  const start = async (): Promise<Engine<Module>> => {
    const engine = new Engine(await instantiate());
    current = new WeakRef(engine);
    return engine;
  };
  return async () => {
    const engine = current?.deref();
    if (engine && !engine.hasCrashed) return engine;
    return (starting ??= start().finally(() => (starting = undefined)));
  };
}
