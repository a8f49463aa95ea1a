// What the quantizer found, and each output's error. Shown on the page and in the saved report.
import type { VNode } from 'preact';
import * as format from '../format.js';
import type { Variant } from '../state/store.js';
import { Note, Row, Table } from '../ui/blocks.js';

const MOST_LISTED = 20;

export function countFindings({ report }: Variant): number {
  return report.lint.filter(({ mended }) => !mended).length + report.skipped.length;
}

/** What tuning changed, and what that gained. */
export function TuningNote({ variant: { tuning, report } }: { variant: Variant }): VNode | null {
  if (!tuning) return null;
  const { kernels, millisecondsBefore, millisecondsAfter } = tuning;
  const slower = report.layers.filter(({ reason }) => reason === 'no-gain').length;
  const [before, after] = [millisecondsBefore, millisecondsAfter].map(format.milliseconds);
  return (
    <Note>
      {kernels.length > 0
        ? `Tuning found a faster kernel for ${format.list(kernels.map(({ name }) => name))}, which took a run from ${before} to ${after}.`
        : 'Tuning changed no kernel and gained nothing: the usual ones are the fastest on this device.'}
      {slower > 0 && ` In float, as int8 is no faster there: ${format.plural(slower, 'layer')}.`}
    </Note>
  );
}

/** With `isShared`, no example is named. */
export function Checks({ variant: { report, comparison }, isShared }: { variant: Variant; isShared?: boolean }): VNode {
  const { budget, lint, preprocessing } = report;
  const skipped = isShared ? [] : report.skipped;
  const unlisted = Math.max(0, lint.length - MOST_LISTED) + Math.max(0, skipped.length - MOST_LISTED);
  return (
    <>
      {comparison && (
        <>
          <Table
            label="Error of each output"
            columns={['Output', '>Typical error', '>Largest error', '>Signal to noise']}
          >
            {comparison.outputs.map(({ name, decibels, maxError }) => (
              <Row
                key={name}
                title={<code>{name}</code>}
                values={[format.relativeError(decibels), format.number(maxError), format.decibels(decibels)]}
              />
            ))}
          </Table>
          <p class="muted">The raw numbers, on all the examples. Those include the ones used for calibration.</p>
        </>
      )}
      {preprocessing && <Note>{preprocessing.message}</Note>}
      {budget && <Note tone={budget.met ? 'good' : 'warn'}>{format.sentence(budget.message)}</Note>}
      {lint.length === 0 && budget?.met !== false && (
        <Note tone="good">The quantizer's own checks found nothing wrong.</Note>
      )}
      {lint.slice(0, MOST_LISTED).map(({ message, sources, mended }, i) => (
        <Note key={i} tone={mended ? 'plain' : 'warn'}>
          {mended && 'Put right: '}
          {format.sentence(message)} {sources[0] && <code>{sources[0]}</code>}
        </Note>
      ))}
      {skipped.slice(0, MOST_LISTED).map(({ name, reason }, i) => (
        <Note key={i} tone="warn">
          Skipped <code>{name}</code>. {format.sentence(reason)}
        </Note>
      ))}
      {unlisted > 0 && <p class="muted">And {format.count(unlisted)} more.</p>}
    </>
  );
}
