// What folding did. Shown on the page and in the saved report.
import type { ModelInfo, Port, Summary, Verification } from 'netfold';
import type { VNode } from 'preact';
import * as format from '../format.js';
import { Note, Row, Table } from '../ui/blocks.js';
import type { Folded, Race, Shapes } from '../work/types.js';

export const isDynamic = ({ dims }: Port): boolean => dims.some((dim) => typeof dim === 'string');
export const raceOf = ({ speed }: Folded): Race | undefined => (speed && 'after' in speed ? speed : undefined);

/** Such as "with x of 1 × 3 × 224 × 224", or nothing if no size was left open. */
export function atSizes({ inputs }: ModelInfo, shapes: Shapes = {}): string {
  const open = inputs.filter((port) => isDynamic(port) && Object.hasOwn(shapes, port.name));
  const distinct = new Set(open.map(({ name }) => format.shape(shapes[name]!)));
  if (open.length > 1 && distinct.size === 1) return `with inputs of ${[...distinct].join()}`;
  const each = open.map(({ name }) => `${name} of ${format.shape(shapes[name]!)}`);
  return each.length > 0 ? `with ${format.list(each)}` : '';
}

export function TimedAt({ info, shapes }: { info: ModelInfo; shapes?: Shapes }): VNode | null {
  const sizes = atSizes(info, shapes);
  return sizes ? <small>Timed {sizes}.</small> : null;
}

function multiplyAdds({ totals }: Summary): string {
  return `${totals.multiplyAddsExact ? '' : '≥ '}${format.roughly(totals.multiplyAdds)}`;
}

export function FoldingTable({ model }: { model: Folded }): VNode {
  const summaries = [model.original, model.summary];
  const race = raceOf(model);
  const isOpen = summaries.some(({ inputs }) => inputs.some(isDynamic));
  const title = (text: string, note: string | false): VNode => (
    <>
      {text} {note && <small>{note}</small>}
    </>
  );
  return (
    <Table label="Before and after folding" columns={['Folding', '>Before', '>After']}>
      <Row title="Size" values={[model.originalBytes, model.saved.blob.size].map(format.bytes)} />
      <Row title="Operators" values={summaries.map(({ totals }) => format.count(totals.nodes))} />
      <Row title={title('Multiply-adds', isOpen && 'with each open size as 1')} values={summaries.map(multiplyAdds)} />
      <Row
        title={title('Time on this device', atSizes(model.info, race?.shapes))}
        values={race ? [race.before, race.after].map(format.milliseconds) : ['–', '–']}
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
