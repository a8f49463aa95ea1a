// Calls functions in a worker, with progress. A call is cancelled by ending the worker, which stops even wasm.
import { expose, proxy, wrap } from 'comlink';

export interface Step {
  readonly label: string;
  readonly done?: number;
  readonly total?: number;
  /** The job's result so far, where that is worth showing. */
  readonly partial?: unknown;
}

export interface CallContext {
  readonly signal?: AbortSignal;
  readonly report?: Report;
}

/** What a job throws, as it arrives on the page. `code` and `inputs` are those of a NetfoldError. */
export type JobError = Error & { readonly code?: unknown; readonly inputs?: readonly string[] };

export type Report = (step: Step) => void;
type Jobs = Record<string, (input: never, report: Report) => Promise<unknown>>;
type Run = (job: string, input: unknown, report: Report) => Promise<unknown>;

const PROGRESS_MILLISECONDS = 80;

function throttled(report: Report): Report {
  let last = { label: '', time: 0 };
  return (step) => {
    if (step.label === last.label && performance.now() - last.time < PROGRESS_MILLISECONDS) return;
    last = { label: step.label, time: performance.now() };
    report(step);
  };
}

/** Answers calls one at a time, so that no job sees a model that another has disposed. */
export function serve(jobs: Jobs): void {
  let previous: Promise<unknown> = Promise.resolve();
  const run: Run = (job, input, report) => {
    const answer = previous.then(() => jobs[job]!(input as never, throttled(report)));
    previous = Promise.allSettled([answer]);
    return answer.catch((error: JobError) => {
      // eslint-disable-next-line @typescript-eslint/only-throw-error -- of an Error, Comlink would drop the code
      throw { message: error.message ?? String(error), code: error.code, inputs: error.inputs };
    });
  };
  expose(run);
}

interface Connection {
  readonly worker: Worker;
  readonly run: Run;
  /** Aborted when the worker is ended. */
  readonly life: AbortController;
}

/** A worker that starts when it is needed, and again after it was ended. */
export class Remote<Served extends Jobs> {
  #current?: Connection;

  constructor(readonly start: () => Worker) {}

  async call<Name extends keyof Served & string>(
    job: Name,
    input: Parameters<Served[Name]>[0],
    { signal, report }: CallContext = {},
  ): Promise<Awaited<ReturnType<Served[Name]>>> {
    signal?.throwIfAborted();
    const { run, life } = (this.#current ??= this.#open());
    const settled = new AbortController();
    signal?.addEventListener('abort', () => this.#end(signal.reason), settled);
    // Progress has a channel of its own, and may come after the answer.
    const progress = proxy((step: Step) => void (settled.signal.aborted || report?.(step)));
    return new Promise((resolve, reject) => {
      life.signal.addEventListener('abort', () => reject(life.signal.reason as Error), settled);
      run(job, input, progress).then(resolve, ({ message, code, inputs }: JobError) =>
        reject(Object.assign(Error(message), { code, inputs })),
      );
    }).finally(() => settled.abort()) as never;
  }

  /** Frees the worker's memory, which WebAssembly never gives back. */
  close(): void {
    this.#end(new Error('the worker was closed'));
  }

  #open(): Connection {
    const worker = this.start();
    worker.onerror = (event) => {
      event.preventDefault();
      this.#end(new Error(`the page's worker stopped (${event.message || 'its script did not load'}); try again`));
    };
    return { worker, run: wrap<Run>(worker), life: new AbortController() };
  }

  #end(reason: unknown): void {
    this.#current?.worker.terminate();
    this.#current?.life.abort(reason);
    this.#current = undefined;
  }
}
