import { X } from 'lucide-preact';
import type { VNode } from 'preact';
import * as format from '../format.js';
import { type Notice, notice } from '../state/notice.js';
import { cancel, type Job, jobs } from '../state/queue.js';
import { work } from '../state/store.js';
import { ToneIcon } from '../ui/blocks.js';
import { Button } from '../ui/controls.js';

function Progress({ job, next }: { job: Job; next: readonly Job[] }): VNode {
  const { label, done, total } = job.step.value ?? { label: format.capital(job.doing) };
  const known = done !== undefined && total !== undefined && total > 0;
  return (
    <div class="toast">
      <div class="toast-text">
        <span role="status">{label}…</span>
        {done !== undefined && done > 0 && (total ?? 2) > 1 && (
          <span class="muted">
            {' '}
            {format.count(done)}
            {known && ` of ${format.count(total)}`}
          </span>
        )}
        {known ? (
          <progress key="known" aria-label={label} value={Math.min(done / total, 1)} />
        ) : (
          <progress aria-label={label} />
        )}
        {next.length > 0 && <small>Next: {format.list(next.map(({ doing }) => doing))}</small>}
      </div>
      <Button onClick={() => cancel(job)}>Cancel</Button>
    </div>
  );
}

function Message({ tone, title, text, undo }: Notice): VNode {
  return (
    <div class="toast" role={tone === 'bad' ? 'alert' : 'status'}>
      <ToneIcon tone={tone} size={20} />
      <div class="toast-text">
        <strong>{title}</strong>
        <p tabIndex={0}>{text}</p>
      </div>
      {undo && <Button onClick={() => (work.value = undo.before)}>Undo</Button>}
      <Button look="quiet" icon={X} label="Dismiss" onClick={() => (notice.value = undefined)} />
    </div>
  );
}

/** Progress and failures, always in view. Of the jobs that run, the one asked for last is shown. */
export function Dock(): VNode {
  const shown = jobs.value.findLast(({ step }) => step.value) ?? jobs.value[0];
  return (
    <aside class="dock" aria-label="Activity">
      {notice.value && <Message {...notice.value} />}
      {shown && <Progress job={shown} next={jobs.value.filter((job) => job !== shown && !job.step.value)} />}
    </aside>
  );
}
