import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { areRanked, type LayerRow, layerRows } from '../layer-rows.js';
import { quantize } from '../state/quantize.js';
import { isQueued } from '../state/queue.js';
import { settings, type Variant } from '../state/store.js';
import { Button, Segmented } from '../ui/controls.js';
import { usePaged } from '../ui/paged.js';
import { TimedAt } from './folding.js';
import { Histogram } from './histogram.js';
import { LayerTable } from './layer-table.js';

/** A layer that the user keeps in float causes no error, but stays on top, where it can be undone. */
const blame = ({ reason, errorShare = 0 }: LayerRow): number => (reason === 'settings' ? 2 : errorShare);

const ORDERS = {
  error: (a: LayerRow, b: LayerRow) => blame(b) - blame(a),
  time: (a: LayerRow, b: LayerRow) => (b.millisecondsAfter ?? 0) - (a.millisecondsAfter ?? 0),
  run: () => 0,
};

function KeepButton({ row, variant }: { row: LayerRow; variant: Variant }): VNode | null {
  const isKept = variant.recipe.settings.float?.includes(row.name);
  if (!isKept && (row.precision === 'float' || row.errorShare === 0)) return null;
  const text = isKept ? 'Undo' : 'Keep in float';
  const others = (settings.value.float ?? []).filter((name) => name !== row.name);
  const float = isKept ? others : [...others, row.name];
  return (
    <Button label={`${text}: ${row.name}`} disabled={isQueued('quantize')} onClick={() => quantize({ float })}>
      {text}
    </Button>
  );
}

export function Layers({ variant }: { variant: Variant }): VNode {
  const [order, setOrder] = useState<keyof typeof ORDERS>('error');
  const [chosen, choose] = useState<string>();
  const rows = useMemo(() => layerRows(variant).sort(ORDERS[order]), [variant, order]);
  const [shown, more] = usePaged(rows, 8);
  const withHistogram = rows.filter(({ activation }) => activation);
  const selected = withHistogram.find(({ name }) => name === chosen) ?? withHistogram[0];

  const name = (row: LayerRow): VNode =>
    row.activation ? (
      <Button look="link" onClick={() => choose(row.name)}>
        <code>{row.name}</code>
      </Button>
    ) : (
      <code>{row.name}</code>
    );

  return (
    <>
      <div class="row">
        <p class="muted grow">
          {areRanked(rows)
            ? "Keeping a layer in float takes away its share of this model's error, and costs size and time."
            : 'Keeping a layer in float costs size and time. To see which layers cause the error, set a budget under Trade-offs.'}
        </p>
        <Segmented
          label="Order"
          value={order}
          options={[
            ['error', areRanked(rows) ? 'Most error' : 'Kept first'],
            ['time', 'Slowest'],
            ['run', 'In order'],
          ]}
          onChange={setOrder}
        />
      </div>
      {selected?.activation && <Histogram name={selected.name} activation={selected.activation} />}
      <LayerTable
        rows={shown}
        selected={selected}
        name={name}
        action={(row) => <KeepButton row={row} variant={variant} />}
      />
      <TimedAt info={variant.info} shapes={variant.profiles.shapes} />
      {more}
    </>
  );
}
