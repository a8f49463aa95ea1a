// Long work, in the order in which it was asked for. A job changes the page's state once, at its end, or not at all.
import { batch, signal } from '@preact/signals';
import * as format from '../format.js';
import type { CallContext, Step } from '../work/rpc.js';
import { complain, notice } from './notice.js';
import { type Change, commit } from './store.js';

export type JobKind = 'model' | 'examples' | 'quantize' | 'speed' | 'export';
export type JobContext = Required<CallContext>;

export interface Job {
  readonly kind: JobKind;
  /** Such as "opening model.onnx". */
  readonly doing: string;
  readonly controller: AbortController;
  /** Set once it runs. */
  readonly step: ReturnType<typeof signal<Step | undefined>>;
  done?: Promise<unknown>;
}

export const jobs = signal<readonly Job[]>([]);

export const isQueued = (kind: JobKind): boolean => jobs.value.some((job) => job.kind === kind);

/** Examples only edit the draft, so they need not wait for a run that has taken its recipe already. */
function waitsFor(job: Job, earlier: Job): boolean {
  return job.kind !== 'examples' || earlier.kind === 'examples' || earlier.kind === 'model';
}

/** Whoever pressed Quantize while files were being read meant those files. */
function dependentsOf(job: Job): Job[] {
  const later = jobs.value.slice(jobs.value.indexOf(job) + 1);
  return job.kind === 'model' || job.kind === 'examples' ? later.filter(({ kind }) => kind === 'quantize') : [];
}

function remove(ended: readonly Job[]): void {
  jobs.value = jobs.value.filter((job) => !ended.includes(job));
}

export function abort(ended: readonly Job[]): void {
  remove(ended);
  for (const { controller } of ended) controller.abort();
}

export function cancel(job: Job): void {
  const ended = [job, ...dependentsOf(job)];
  abort(ended);
  const text = `You stopped ${format.list(ended.map(({ doing }) => doing))}, which changed nothing.`;
  notice.value = { tone: 'plain', title: 'Cancelled', text };
}

/** Resolves once the job has ended in any way. If it fails, the user is told under the title `failure`. */
export function enqueue(
  { kind, doing, failure }: Pick<Job, 'kind' | 'doing'> & { failure: string },
  work: (context: JobContext) => Promise<Change | void>,
): Promise<void> {
  const job: Job = { kind, doing, controller: new AbortController(), step: signal<Step | undefined>(undefined) };
  const earlier = jobs.value.filter((other) => waitsFor(job, other));
  const aborted = job.controller.signal;
  jobs.value = [...jobs.value, job];
  // Adding examples does not mend a model that failed, so that message stays.
  if (kind !== 'examples' || !notice.value?.isAboutModel) notice.value = undefined;

  async function run(): Promise<void> {
    try {
      await Promise.all(earlier.map(async ({ done }) => done));
      aborted.throwIfAborted();
      job.step.value = { label: format.capital(doing) };
      const change = await work({ signal: aborted, report: (step) => (job.step.value = step) });
      aborted.throwIfAborted();
      batch(() => {
        if (change) commit(change);
        remove([job]);
      });
    } catch (error) {
      if (aborted.aborted) return;
      abort([job, ...dependentsOf(job)]);
      complain(failure, error, { isAboutModel: kind === 'model' });
    }
  }
  return (job.done = run());
}
