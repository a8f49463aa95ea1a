// What a model's weights remember of the pictures that it was trained on.
import { toFloat32 } from '../data/numbers.js';
import { portNamed } from '../data/preprocessing.js';
import { stateOf } from '../model-state.js';
import { classCountOf } from '../tasks/index.js';
import type { Model } from '../types/index.js';
import { sum } from '../verdict/statistics.js';
import { batchNormMismatch } from './batch-norms.js';
import { MANY_CLASSES, type Shown, type Witness } from './evidence.js';
import type { Entrant } from './ranking.js';

/** The mismatch that a few pictures have by chance, even when they are prepared rightly. */
const CHANCE_MISMATCH = 0.1;
/** The user's pictures may be so many times brighter or darker than those of training. */
const MOST_RATIO = 3;

/** Undefined unless the model has batch norms that were not folded. */
export function witnessOfBatchNorms(model: Model): Witness | undefined {
  if (!model.summary().totals.operators.BatchNormalization) return undefined;
  const each: number[] = [];
  return {
    async add(batch) {
      const feeds = batch.map((shown) => shown.feeds());
      each.push(1 / ((batchNormMismatch(model, feeds) ?? Infinity) + CHANCE_MISMATCH));
    },
    scores: () => [{ evidence: 'batch-norms', each, margin: 0.3, least: 0.5 }],
  };
}

/**
 * Marks the entrants whose mean input is far from that of training. The sign is weak, so it only serves classifiers
 * of few classes, whose answers are a weaker one still. The batch holds each picture as each entrant shows it.
 */
export function markContradicted(model: Model, entrants: readonly Entrant[], batch: readonly Shown[][]): void {
  if (model.task.kind !== 'classify' || (classCountOf(model) ?? 1) >= MANY_CLASSES) return;
  const { engine, handle } = stateOf(model);
  const trained = engine.call((module) => module.trainingMeanOf(handle));
  if (trained === undefined) return;
  const fits = entrants.map(({ preprocessing: { input } }, i) => {
    const { quantization } = portNamed(model, input);
    const inputs = batch.map((shown) => toFloat32(shown[i]!.feeds()[input]!, quantization));
    const ratio = sum(inputs.map((values) => values.reduce((a, b) => a + b) / values.length)) / batch.length / trained;
    return ratio > 1 / MOST_RATIO && ratio < MOST_RATIO;
  });
  if (fits.includes(true)) entrants.forEach((entrant, i) => (entrant.isContradicted = !fits[i]));
}
