// What `optimize` reports of quantizing.
import type { BudgetReport, QuantizationReport } from 'netfold';
import { hasBudget, type QuantizeSettings } from '../recipe/settings.js';
import { plural, showPercent, showSources, table } from './format.js';
import { describeLayers, describeVerdict } from './verdict.js';

/** The default budget may be missed, but must not leave a ruined model, unless --no-fallback tied its hands. */
export function failsBudget(flags: QuantizeSettings, budget: BudgetReport | undefined): boolean {
  return hasBudget(flags) ? !budget?.met : budget?.ruined === true && flags.fallback !== false;
}

export function describeQuantization(report: QuantizationReport, verbose: boolean): string[] {
  const { mode, choice, samples, layers, lint, budget, verdict } = report;
  const share = (value: number | undefined): string => (value === undefined ? '' : showPercent(value));
  const rows = layers.map(({ name, op, precision, reason, sensitivity, errorShare }) => {
    return [name, op, precision, reason ?? '', share(sensitivity), share(errorShare)];
  });
  return [
    ...(choice ? [`Chose the mode ${mode}. ${choice}`] : []),
    `Quantized (${mode})${samples > 0 ? ` on ${plural(samples, 'sample')}` : ''}. ${describeLayers(verdict)}`,
    ...(verbose ? table([['layer', 'op', 'precision', 'reason', 'sensitivity', 'share of the error'], ...rows]) : []),
    ...lint
      .filter((finding) => verbose || !finding.mended)
      .map(({ mended, message, sources }) => {
        return `${mended ? 'Mended' : 'Warning'}: ${message}${sources.length > 0 ? ` (${showSources(sources)})` : ''}`;
      }),
    ...(budget ? [`${budget.met ? '' : 'Warning: '}${budget.message}`] : []),
    ...describeVerdict(verdict),
  ];
}
