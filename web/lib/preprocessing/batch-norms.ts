import { stateOf } from '../model-state.js';
import { encodeFeeds } from '../tensor.js';
import type { Model, Tensors } from '../types/index.js';

/**
 * How unlike the model's training data the feeds are, by the means and variances that its first batch norms hold: a
 * mean Kullback-Leibler divergence, so lower is closer. The model runs only as far as those. Undefined if it has none,
 * as once it is optimized.
 */
export function batchNormMismatch(model: Model, feeds: Tensors[]): number | undefined {
  const { engine, handle } = stateOf(model);
  const encoded = feeds.map((each) => encodeFeeds(model.inputs, each));
  return engine.call((module) => module.batchNormMismatch(handle, encoded));
}
