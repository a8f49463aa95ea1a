// The flags of `optimize` that quantize, and what it then reports.
import { type Command, InvalidArgumentError } from 'commander';
import type { BudgetReport, LayerSettings, QuantizationReport, QuantizeMode, QuantizeOptions } from 'netfold';
import { readBytes } from './files.js';
import { plural, showPercent, showSources, table } from './format.js';
import { choice, count, each, number, share } from './parsers.js';

type Modules = Record<string, LayerSettings>;
type Passed = 'observer' | 'percentile' | 'symmetric' | 'weightObserver' | 'rounding' | 'inputs' | 'outputs';
type Switches = 'fallback' | 'equalize' | 'biasCorrection' | 'perChannel';

export interface QuantizeFlags extends Pick<QuantizeOptions, Passed | Switches> {
  calibrate?: string[];
  samples?: number;
  quantize?: QuantizeMode;
  float?: string[];
  module?: Modules;
  minDb?: number;
  minHeadDb?: number;
  minAgreement?: number;
  ranges?: string;
  saveRanges?: string;
}

export const QUANTIZE_GROUP = 'Quantizing:';

function moduleSettings(text: string, earlier: Modules = {}): Modules {
  const [, path, value] = /^(.+?)=(\{.*\}|[\w-]+)$/s.exec(text) ?? [];
  try {
    return {
      ...earlier,
      [path!]: (value!.startsWith('{') ? JSON.parse(value!) : { precision: value }) as LayerSettings,
    };
  } catch {
    throw new InvalidArgumentError('Expected PATH=PRECISION, or PATH={"observer": "mse"}.');
  }
}

export function addQuantizeFlags(command: Command): Command {
  const modes = ['static', 'dynamic', 'int8-weights', 'int4-weights', 'float16'];
  const observers = ['auto', 'min-max', 'moving-average', 'percentile', 'entropy', 'mse'];
  return command
    .optionsGroup(QUANTIZE_GROUP)
    .option('--calibrate <path>', 'quantize to int8, calibrating on a folder or a file; may be repeated', each)
    .option('--samples <n>', 'use only so many of its files, evenly spread', count)
    .addOption(choice('--quantize <mode>', 'only static needs data', modes))
    .option('--min-db <decibels>', "budget: the worst output's signal-to-noise ratio", number)
    .option('--min-head-db <decibels>', 'budget: the same before any softmax or box decoding', number)
    .option('--min-agreement <share>', "budget: how often the top class is the float model's", share)
    .option('--no-fallback', 'quantize every layer that can be, however sensitive')
    .option('--float <module>', 'leave a layer or a module in float; may be repeated', each)
    .option(
      '--module <module=setting>',
      "a module's precision, or its settings as JSON; may be repeated",
      moduleSettings,
    )
    .addOption(choice('--observer <kind>', 'how ranges are chosen', observers))
    .option('--percentile <percent>', 'what the percentile observer keeps in range', number)
    .option('--symmetric', 'centre the ranges of activations on zero')
    .addOption(choice('--weight-observer <kind>', 'how the ranges of weights are chosen', ['min-max', 'mse']))
    .option('--no-per-channel', "one scale for all of a layer's weights")
    .option('--no-equalize', 'leave out cross-layer equalization')
    .option('--no-bias-correction', 'leave out bias correction')
    .addOption(choice('--rounding <kind>', 'compensated is slower, and closer', ['nearest', 'compensated']))
    .addOption(choice('--inputs <type>', 'what the quantized model takes', ['float', 'int8', 'pixels']))
    .addOption(choice('--outputs <type>', 'what it gives', ['float', 'int8']))
    .option('--save-ranges <file>', 'save the calibration')
    .option('--ranges <file>', 'quantize to int8 with a saved calibration');
}

export function quantizes(flags: QuantizeFlags): boolean {
  return (flags.calibrate ?? flags.quantize ?? flags.ranges) !== undefined;
}

function hasBudget(flags: QuantizeFlags): boolean {
  return (flags.minDb ?? flags.minHeadDb ?? flags.minAgreement) !== undefined;
}

/** The default budget may be missed, but must not leave a ruined model, unless --no-fallback tied its hands. */
export function failsBudget(flags: QuantizeFlags, budget: BudgetReport | undefined): boolean {
  return hasBudget(flags) ? !budget?.met : budget?.ruined === true && flags.fallback !== false;
}

/** All but the data. */
export async function quantizeOptionsOf(flags: QuantizeFlags): Promise<QuantizeOptions> {
  const { observer, percentile, symmetric, weightObserver, rounding, inputs, outputs } = flags;
  const offOrDefault = (name: Switches): false | undefined => (flags[name] === false ? false : undefined);
  const inFloat = (flags.float ?? []).map((path): [string, LayerSettings] => [path, { precision: 'float' }]);
  const budget = { decibels: flags.minDb, headDecibels: flags.minHeadDb, agreement: flags.minAgreement };
  return {
    ...{ mode: flags.quantize, observer, percentile, symmetric, weightObserver, rounding, inputs, outputs },
    fallback: offOrDefault('fallback'),
    equalize: offOrDefault('equalize'),
    biasCorrection: offOrDefault('biasCorrection'),
    perChannel: offOrDefault('perChannel'),
    modules: { ...flags.module, ...Object.fromEntries(inFloat) },
    budget: hasBudget(flags) ? budget : undefined,
    ranges: flags.ranges === undefined ? undefined : await readBytes(flags.ranges),
  };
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
