import { throwIfCancelled } from './errors.js';
import type { Progress } from './types/index.js';

const PAUSE_EVERY_MS = 100;

const nextTurn = (): Promise<void> => new Promise((resolve) => setTimeout(resolve));

/** Goes between the short wasm calls of long work: it reports progress, and lets an abort be heard. */
export class Pacer<Step extends Progress> {
  #lastPause = performance.now();

  constructor(readonly options: { readonly onProgress?: (progress: Step) => void; readonly signal?: AbortSignal }) {}

  async report(progress: Step): Promise<void> {
    this.options.onProgress?.(progress);
    // Awaiting a promise is not enough: a click, a message or a timer needs a turn of the event loop.
    if (performance.now() - this.#lastPause >= PAUSE_EVERY_MS) {
      await nextTurn();
      this.#lastPause = performance.now();
    }
    throwIfCancelled(this.options.signal);
  }

  /** Waits for work that is not ours, and that may never end, until the signal is aborted. */
  async wait<T>(work: Promise<T>): Promise<T> {
    const { signal } = this.options;
    let stop!: () => void;
    const stopped = new Promise<void>((resolve) => (stop = resolve));
    signal?.addEventListener('abort', stop);
    if (signal?.aborted) stop();
    try {
      await Promise.race([work, stopped]);
    } finally {
      signal?.removeEventListener('abort', stop);
    }
    throwIfCancelled(signal);
    return work;
  }

  /** The items of a source that may stall. */
  async *follow<T>(source: AsyncIterable<T>): AsyncGenerator<T, void> {
    const items = source[Symbol.asyncIterator]();
    try {
      for (let next; !(next = await this.wait(items.next())).done;) yield next.value;
    } finally {
      // A stalled source closes only once it moves again, so it gets one turn of the event loop and no more.
      const closing = items.return?.().catch(() => undefined);
      await Promise.race([closing, nextTurn()]);
    }
  }
}
