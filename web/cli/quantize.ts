// What `optimize` reports of quantizing.
import type { BudgetReport, QuantizationReport } from 'netfold';
import { hasBudget, type QuantizeSettings } from '../recipe/settings.js';
import { plural, showPercent, showSources, table } from './format.js';

/** The default budget may be missed, but must not leave a ruined model, unless --no-fallback tied its hands. */
export function failsBudget(flags: QuantizeSettings, budget: BudgetReport | undefined): boolean {
  return hasBudget(flags) ? !budget?.met : budget?.ruined === true && flags.fallback !== false;
}

export function describeQuantization(
  { mode, samples, layers, lint, budget }: QuantizationReport,
  verbose: boolean,
): string[] {
  const weighted = layers.filter((layer) => layer.weights > 0);
  const precisions = weighted.map(({ precision }) => precision).filter((precision) => precision !== 'float');
  const counts = [...new Set(precisions)].map((each) => `${precisions.filter((p) => p === each).length} ${each}`);
  const rows = layers.map(({ name, op, precision, reason, sensitivity }) => {
    return [name, op, precision, reason ?? '', sensitivity === undefined ? '' : showPercent(sensitivity)];
  });
  return [
    `Quantized (${mode}): ${precisions.length} of ${plural(weighted.length, 'layer')} with weights` +
      (samples > 0 ? `, on ${plural(samples, 'sample')}.` : '.'),
    ...(precisions.some((each) => each !== (mode === 'static' ? 'int8' : mode))
      ? [`By precision: ${counts.join(', ')}.`]
      : []),
    ...(verbose ? table([['layer', 'op', 'precision', 'reason', 'sensitivity'], ...rows]) : []),
    ...lint
      .filter((finding) => verbose || !finding.mended)
      .map(({ mended, message, sources }) => {
        return `${mended ? 'Mended' : 'Warning'}: ${message}${sources.length > 0 ? ` (${showSources(sources)})` : ''}`;
      }),
    ...(budget ? [`${budget.met ? '' : 'Warning: '}${budget.message}`] : []),
  ];
}
