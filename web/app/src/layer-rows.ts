// Joins what the quantizer and the profiler each say about a layer.
import type { LayerReport, StepProfile } from 'netfold';
import { ADDED } from './graph/diagram.js';
import type { Variant } from './state/store.js';

export interface LayerRow extends LayerReport {
  readonly millisecondsBefore?: number;
  readonly millisecondsAfter?: number;
}

/** A layer that the runtime runs within a neighbour's step shows the time of that whole step. */
function timesOf(profile: readonly StepProfile[]): (layer: LayerReport) => number | undefined {
  const steps = profile.filter(({ op }) => !ADDED.has(op));
  const bySource = new Map(steps.flatMap((step) => step.sources.map((source) => [source, step])));
  return ({ sources }) => sources.map((source) => bySource.get(source)).find(Boolean)?.milliseconds;
}

/** Ranking the layers takes many runs, so the quantizer does that only where it needs to. */
export const areRanked = (rows: readonly LayerRow[]): boolean =>
  rows.some(({ errorShare }) => errorShare !== undefined);

export function layerRows({ report, profiles }: Variant): LayerRow[] {
  const [before, after] = [timesOf(profiles.before), timesOf(profiles.after)];
  return report.layers.map((layer) => ({
    ...layer,
    millisecondsBefore: before(layer),
    millisecondsAfter: after(layer),
  }));
}
