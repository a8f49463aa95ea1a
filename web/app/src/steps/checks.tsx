// What the quantizer found, and each output's error. Shown on the page and in the saved report.
import type { VNode } from 'preact';
import * as format from '../format.js';
import type { Variant } from '../state/store.js';
import { Note, Row, Table } from '../ui/blocks.js';

const MOST_LISTED = 20;

export function countFindings({ report }: Variant): number {
  return report.lint.filter(({ mended }) => !mended).length + report.skipped.length;
}

export function Checks({ variant: { report, comparison } }: { variant: Variant }): VNode {
  const { budget, lint, skipped } = report;
  const unlisted = Math.max(0, lint.length - MOST_LISTED) + Math.max(0, skipped.length - MOST_LISTED);
  return (
    <>
      {comparison && (
        <>
          <Table
            label="Error of each output"
            columns={['Output', '>Agreement', '>Signal to noise', '>Largest error', '>Cosine']}
          >
            {comparison.outputs.map(({ name, agreement, decibels, maxError, cosine }) => (
              <Row
                key={name}
                title={<code>{name}</code>}
                values={[
                  agreement === undefined ? '–' : format.percent(agreement),
                  format.decibels(decibels),
                  format.number(maxError),
                  cosine.toFixed(4),
                ]}
              />
            ))}
          </Table>
          <p class="muted">Measured on all your examples, which include those used for calibration.</p>
        </>
      )}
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
