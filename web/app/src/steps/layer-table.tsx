// Shown on the page and in the saved report.
import type { ComponentChildren, VNode } from 'preact';
import * as format from '../format.js';
import type { LayerRow } from '../layer-rows.js';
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

export function LayerTable({
  rows,
  selected,
  name = (row) => <code>{row.name}</code>,
  action,
}: LayerTableProps): VNode {
  const columns = ['Layer', 'Precision', 'Share of the error', '>Time before and after'];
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
            <span class="share">
              <Bar share={row.errorShare ?? 0} />
              {orDash(row.errorShare, format.percent)}
            </span>,
            [row.millisecondsBefore, row.millisecondsAfter]
              .map((time) => orDash(time, format.milliseconds))
              .join(' → '),
            ...(action ? [action(row)] : []),
          ]}
        />
      ))}
    </Table>
  );
}
