// Shown on the page and in the saved report.
import type { ComponentChildren, VNode } from 'preact';
import * as format from '../format.js';
import { areRanked, type LayerRow } from '../layer-rows.js';
import { PRECISIONS } from '../measures.js';
import { Bar, Row, Table } from '../ui/blocks.js';

const REASONS = {
  settings: 'as you chose',
  budget: 'to meet the budget',
  lint: 'failed a check',
  'no-gain': 'no faster in int8',
};

interface LayerTableProps {
  rows: readonly LayerRow[];
  selected?: LayerRow;
  name?: (row: LayerRow) => ComponentChildren;
  action?: (row: LayerRow) => ComponentChildren;
}

const orDash = (value: number | undefined, show: (value: number) => string): string =>
  value === undefined ? '–' : show(value);

function Share({ share }: { share?: number }): VNode {
  return (
    <span class="share">
      <Bar share={share ?? 0} />
      {orDash(share, format.percent)}
    </span>
  );
}

/** A layer in a branch that was not taken has no time. */
function timesOf({ millisecondsBefore: before, millisecondsAfter: after }: LayerRow): string {
  return (before ?? after) === undefined
    ? '–'
    : [before, after].map((time) => orDash(time, format.milliseconds)).join(' → ');
}

export function LayerTable({
  rows,
  selected,
  name = (row) => <code>{row.name}</code>,
  action,
}: LayerTableProps): VNode {
  const hasShares = areRanked(rows);
  const columns = ['Layer', 'Precision', ...(hasShares ? ['Share of the error'] : []), '>Time before and after'];
  return (
    <Table label="Layers" columns={action ? [...columns, '>Change'] : columns}>
      {rows.map((row, i) => (
        <Row
          key={i}
          isSelected={row === selected}
          title={
            <div class="layer-name">
              {name(row)} <small>{row.op}</small>
            </div>
          }
          values={[
            <>
              <span class={row.int8 ? 'pill accent' : 'pill'}>{PRECISIONS[row.precision]}</span>
              {row.reason && <small>{REASONS[row.reason]}</small>}
            </>,
            ...(hasShares ? [<Share share={row.errorShare} />] : []),
            timesOf(row),
            ...(action ? [action(row)] : []),
          ]}
        />
      ))}
    </Table>
  );
}
