// What folding did. Shown on the page and in the saved report.
import type { Summary, Verification } from 'netfold';
import type { VNode } from 'preact';
import * as format from '../format.js';
import { raceOf, type Speed } from '../state/store.js';
import { Note, Row, Table } from '../ui/blocks.js';
import type { Folded } from '../work/types.js';

function multiplyAdds({ totals }: Summary): string {
  return `${totals.multiplyAddsExact ? '' : '≥ '}${format.roughly(totals.multiplyAdds)}`;
}

export function FoldingTable({ model, speed }: { model: Folded; speed: Speed | undefined }): VNode {
  const summaries = [model.original, model.summary];
  const race = raceOf(speed);
  return (
    <Table label="Before and after folding" columns={['Folding', '>Before', '>After']}>
      <Row title="Size" values={[model.originalBytes, model.saved.blob.size].map(format.bytes)} />
      <Row title="Operators" values={summaries.map(({ totals }) => format.count(totals.nodes))} />
      <Row title="Multiply-adds" values={summaries.map(multiplyAdds)} />
      <Row
        title="Time on this device"
        values={[race?.before, race?.after].map((timing) => (timing ? format.milliseconds(timing.milliseconds) : '–'))}
      />
    </Table>
  );
}

export function WarningNotes({ warnings }: { warnings: readonly string[] }): VNode {
  return (
    <>
      {warnings.map((warning) => (
        <Note key={warning} tone="warn">
          {warning}
        </Note>
      ))}
    </>
  );
}

export function VerificationNote({ verification }: { verification: Verification | undefined }): VNode {
  if (!verification || verification.notRunBecause) {
    const reason = verification?.notRunBecause;
    return <Note tone="warn">Folded, but not verified. {reason && format.sentence(reason)}</Note>;
  }
  const { samples, decibels } = verification;
  const detail = decibels === Infinity ? 'exactly' : `to ${decibels.toFixed(0)} dB`;
  return (
    <Note tone="good">
      Folded and verified: it gives the same answers.{' '}
      <span class="muted">
        They match {detail} on {format.plural(samples, 'test input')}.
      </span>
    </Note>
  );
}
