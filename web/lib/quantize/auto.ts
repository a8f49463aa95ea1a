// Chooses the mode that suits a model, from what its layers are and what data there is.
import { continuesText } from '../tasks/methods.js';
import type { Model, NodeSummary } from '../types/index.js';
import { percent } from '../verdict/measures.js';
import { sum } from '../verdict/statistics.js';
import type { QuantizationReport, QuantizeMode, QuantizeOptions } from './types.js';

export interface Choice {
  readonly mode: QuantizeMode;
  /** Why, unless the user chose it. */
  readonly reason?: string;
}

function needsStatic({ ranges, inputs, outputs }: QuantizeOptions): boolean {
  return ranges !== undefined || inputs === 'int8' || outputs === 'int8';
}

function forLanguageModel(hasText: boolean, canCompensate: boolean): Choice {
  const reads = 'A language model reads all its weights for each token, so it is fastest in int4';
  if (hasText && canCompensate)
    return { mode: 'int4', reason: `${reads}, and the text keeps that close to the original.` };
  const obstacle = hasText
    ? 'its layers are inside branches, where the text cannot guide their rounding'
    : 'that needs text to stay close to the original, and there is none';
  return { mode: 'dynamic', reason: `${reads}. But ${obstacle}. So its weights are int8.` };
}

export function chooseMode(model: Model, options: QuantizeOptions): Choice {
  if (needsStatic(options)) {
    return { mode: 'static', reason: 'Saved ranges, and int8 inputs and outputs, are for static quantization alone.' };
  }
  const { nodes, totals } = model.summary();
  const layers = nodes.filter((node) => node.precision !== undefined && node.multiplyAdds > 0);
  // Multiply-adds count a dynamic size as 1, which can hide most of the work. The weights then say more.
  const cost = (node: NodeSummary): number => (totals.multiplyAddsExact ? node.multiplyAdds : node.weightBytes);
  const work = (some: readonly NodeSummary[]): number => sum(some.map(cost)) / Math.max(sum(layers.map(cost)), 1);
  const convolutions = layers.filter(({ op }) => op === 'Conv' || op === 'ConvTranspose');
  const observable = convolutions.filter(({ parent }) => parent === undefined);

  if (continuesText(model.task)) {
    const canCompensate = work(layers.filter(({ parent }) => parent === undefined)) >= 0.5;
    return forLanguageModel(options.calibration !== undefined, canCompensate);
  }
  if (work(convolutions) < 0.5) {
    const reason =
      `${percent(1 - work(convolutions))} of its work is in matrix products. Those run as fast on inputs that are ` +
      'quantized as they come, and fixed ranges cost such models much accuracy.';
    return { mode: 'dynamic', reason };
  }
  const mostly = `${percent(work(convolutions))} of its work is in convolutions`;
  if (options.calibration === undefined) {
    const reason = `${mostly}, which need samples to compute in int8. There are none, so only the weights are int8.`;
    return { mode: 'int8-weights', reason };
  }
  if (work(observable) < 0.5) {
    const reason = `${mostly}, but inside branches or loops, where no ranges can be observed. So only the weights are int8.`;
    return { mode: 'int8-weights', reason };
  }
  return { mode: 'static', reason: `${mostly}, which are fastest in int8 with ranges from the samples.` };
}

/** What to try instead, if the first choice has changed the answers too much and the options leave another. */
export function secondChoice(
  { mode }: Choice,
  report: QuantizationReport,
  options: QuantizeOptions,
): Choice | undefined {
  const changed = `The mode "${mode}" was tried first, and changed the answers too much.`;
  if (mode === 'int4') {
    const isClose = report.verdict.fidelity === 'good' || report.budget?.met;
    return isClose || options.fallback === false ? undefined : { mode: 'dynamic', reason: changed };
  }
  const isRuined = report.verdict.fidelity ? report.verdict.fidelity === 'bad' : report.budget?.ruined;
  if (!isRuined || needsStatic(options) || options.fallback === false || report.budget?.met) return undefined;
  return { mode: 'float16', reason: changed };
}
