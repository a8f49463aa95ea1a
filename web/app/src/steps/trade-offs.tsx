// The budget control, and the variants tried so far.
import type { VNode } from 'preact';
import { useId, useState } from 'preact/hooks';
import * as format from '../format.js';
import { MEASURES, sayInFull } from '../measures.js';
import { goBackTo, quantize } from '../state/quantize.js';
import { isQueued } from '../state/queue.js';
import { type Variant, variants } from '../state/store.js';
import { Note } from '../ui/blocks.js';
import { axis, Chart, type Colors, type Configuration } from '../ui/chart.js';
import { Button } from '../ui/controls.js';
import { VariantTable } from './variant-table.js';

function Budget({ variant: { recipe, report }, reached }: { variant: Variant; reached: number }): VNode {
  const id = useId();
  const { measure } = report.verdict;
  const { min, max, step } = MEASURES[measure].budgets;
  const stricter = Math.min(Math.max(Math.ceil(reached / step + 2) * step, min), max - step);
  const [limit, setLimit] = useState(recipe.settings.minScore ?? Number(stricter.toPrecision(6)));
  const outcome = recipe.settings.minScore !== undefined && report.budget;
  return (
    <div class="panel stack">
      <div class="row bottom">
        <div class="field grow">
          <label for={id}>
            Budget: no worse than <strong>{sayInFull(measure, limit)}</strong>
          </label>
          <input
            id={id}
            type="range"
            {...{ min, max, step }}
            value={limit}
            aria-valuetext={sayInFull(measure, limit)}
            onInput={(event) => setLimit(event.currentTarget.valueAsNumber)}
          />
        </div>
        <Button disabled={isQueued('quantize')} onClick={() => quantize({ fallback: true, minScore: limit })}>
          Meet this budget
        </Button>
      </div>
      <p class="muted">netfold leaves as few layers in float as it takes to meet it. Your other options stay.</p>
      {outcome && <Note tone={outcome.met ? 'good' : 'warn'}>{format.sentence(outcome.message)}</Note>}
    </div>
  );
}

function plot(all: readonly Variant[], shown: Variant, colors: Colors): Configuration {
  const { measure } = shown.report.verdict;
  const float = { name: 'Float', size: shown.recipe.model.saved.blob.size, speed: 1, score: 1, color: colors.before };
  const tried = all.flatMap((each) => {
    const { speed, value, measure: own } = each.report.verdict;
    if (!speed || value === undefined || own !== measure) return [];
    return {
      name: `Variant ${each.number}`,
      size: each.saved.blob.size,
      speed: speed.before / speed.after,
      score: MEASURES[measure].likeness(value),
      color: each === shown ? colors.after : `${colors.after}66`,
    };
  });
  const points = [float, ...tried];
  const largest = Math.max(...points.map(({ size }) => size));
  const datasets = points.map(({ name, size, speed, score, color }) => ({
    label: name,
    data: [{ x: speed, y: score * 100, r: 20 * Math.sqrt(size / largest) }],
    backgroundColor: color,
    clip: false as const,
  }));
  const label = ({ datasetIndex }: { datasetIndex: number }): string => {
    const { name, size, speed, score } = points[datasetIndex]!;
    return `${name}: ${format.bytes(size)}, ${format.times(speed)} as fast, ${format.percent(score)}`;
  };
  return {
    type: 'bubble',
    data: { datasets },
    options: {
      layout: { padding: { top: 20 } },
      plugins: { legend: { position: 'bottom' }, tooltip: { callbacks: { label } } },
      scales: {
        x: { min: 0, grace: '15%', ...axis('Times as fast as float', colors) },
        y: {
          suggestedMin: Math.min(...points.map(({ score }) => score * 100)) - 2,
          max: 100,
          ...axis('Agreement, %', colors),
        },
      },
    },
  };
}

export function TradeOffs({ variant }: { variant: Variant }): VNode {
  const all = variants.value;
  const { value } = variant.report.verdict;
  const isMeasured = value !== undefined && variant.recipe.examples.length > 0;
  const name = (each: Variant): VNode => (
    <label class="checkbox">
      <input
        type="radio"
        name="variant"
        checked={each === variant}
        disabled={isQueued('model')}
        onChange={() => goBackTo(each)}
      />
      Variant {each.number}
    </label>
  );
  return (
    <>
      {isMeasured && <Budget key={variant.saved.id} variant={variant} reached={value} />}
      {isMeasured && (
        <figure>
          <figcaption class="muted">
            Higher is more faithful, further right is faster, and a smaller circle is a smaller file.
          </figcaption>
          <Chart label="Size, speed and accuracy of the variants" configure={(colors) => plot(all, variant, colors)} />
        </figure>
      )}
      <VariantTable variants={all} name={name} />
      {all.length > 1 && <small>Picking a variant also puts back its settings, examples and labels.</small>}
    </>
  );
}
