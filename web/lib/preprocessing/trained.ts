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
const CHANCE_MISMATCH = 0.15;
/** The mean of a photo's pixels. The training pictures may be so many times brighter or darker. */
const USUAL_PIXEL = 115;
const MOST_RATIO = 2.5;

/** Undefined unless the model has batch norms that were not folded. */
export function witnessOfBatchNorms(model: Model): Witness | undefined {
  if (!model.summary().totals.operators.BatchNormalization) return undefined;
  const each: number[] = [];
  return {
    async add(batch) {
      const feeds = batch.map((shown) => shown.feeds());
      each.push(1 / ((batchNormMismatch(model, feeds) ?? Infinity) + CHANCE_MISMATCH));
    },
    scores: () => [{ evidence: 'batch-norms', each, margin: 0.5, least: 0.5 }],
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
  const isNear = (mean: number): boolean => mean > trained / MOST_RATIO && mean < trained * MOST_RATIO;
  const fitsPhotos = entrants.map(({ preprocessing: { mean, std } }) => isNear((USUAL_PIXEL - mean[0]!) / std[0]!));
  if (!fitsPhotos.includes(true)) return;
  entrants.forEach((entrant, i) => {
    const port = portNamed(model, entrant.preprocessing.input);
    const inputs = batch.map((shown) => toFloat32(shown[i]!.feeds()[port.name]!, port.quantization));
    // A model of white pages has a high mean under any scaling, and then so have the user's pictures.
    const own = sum(inputs.map((values) => values.reduce((a, b) => a + b) / values.length)) / batch.length;
    entrant.isContradicted = !fitsPhotos[i] && !isNear(own);
  });
}
