import type { Command } from 'commander';
import { compare, type Comparison, generateFeeds, load, type Model } from 'netfold';
import { TASK_FLAGS } from '../../recipe/flags.js';
import type { TaskSettings } from '../../recipe/settings.js';
import { addDataFlags, type DataFlags, dataOptionsOf } from '../data.js';
import { ExitCode } from '../exit.js';
import { dataOf } from '../feeds.js';
import { plural, showDecibels, showNumber, showPercent, table } from '../format.js';
import { addFlags, count, number, shape, type Shapes, share } from '../parsers.js';
import { print, printJson, showProgress, warn } from '../terminal.js';
import { describeVerdict } from '../verdict.js';

interface Flags extends DataFlags, TaskSettings {
  samples?: number;
  shape?: Shapes;
  layers?: boolean;
  minDb?: number;
  minAgreement?: number;
  maxDivergence?: number;
  maxAccuracyLoss?: number;
  json?: boolean;
}

const GENERATED_SAMPLES = 4;

/** A threshold on what could not be measured is missed too. */
function missedThresholds({ decibels, agreement, accuracy, verdict }: Comparison, flags: Flags): string[] {
  const { minDb, minAgreement, maxDivergence, maxAccuracyLoss } = flags;
  const missed: string[] = [];
  if (minDb !== undefined && !(decibels >= minDb)) missed.push(`${showDecibels(decibels)} is below ${minDb} dB`);
  if (minAgreement !== undefined) {
    if (agreement === undefined) missed.push('agreement cannot be measured: no output holds classes');
    else if (agreement < minAgreement)
      missed.push(`agreement of ${showPercent(agreement)} is below ${showPercent(minAgreement)}`);
  }
  if (maxDivergence !== undefined) {
    const divergence = verdict.divergence?.value;
    if (divergence === undefined) missed.push('divergence cannot be measured: the models do not generate text');
    else if (divergence > maxDivergence)
      missed.push(`a divergence of ${showNumber(divergence)} is above ${maxDivergence}`);
  }
  if (maxAccuracyLoss !== undefined) {
    if (!accuracy) missed.push('accuracy cannot be measured: no sample has a label');
    else if (accuracy.a - accuracy.b > maxAccuracyLoss + 1e-12) {
      missed.push(
        `accuracy fell by ${showPercent(accuracy.a - accuracy.b)}, more than ${showPercent(maxAccuracyLoss)}`,
      );
    }
  }
  return missed;
}

function describe({ samples, outputs, layers, accuracy, verdict }: Comparison): string[] {
  const outputRows = outputs.map(({ name, decibels, maxError, cosine, agreement }) => {
    return [
      name,
      showDecibels(decibels),
      showNumber(maxError),
      cosine.toFixed(5),
      agreement === undefined ? '' : showPercent(agreement),
    ];
  });
  const layerRows = layers.map(({ name, op, decibels, maxError }) => [
    name,
    op,
    showDecibels(decibels),
    showNumber(maxError),
  ]);
  return [
    `Compared on ${plural(samples, 'sample')}`,
    ...table([['output', 'signal to noise', 'largest error', 'cosine', 'agreement'], ...outputRows]),
    ...(accuracy
      ? [`Accuracy on ${accuracy.samples} labelled: ${showPercent(accuracy.a)}, then ${showPercent(accuracy.b)}`]
      : []),
    ...(layers.length > 0 ? ['', ...table([['layer', 'op', 'signal to noise', 'largest error'], ...layerRows])] : []),
    ...describeVerdict(verdict),
  ];
}

async function compareFiles(first: string, second: string, paths: string[], flags: Flags): Promise<void> {
  const open = async (path: string): Promise<Model> => {
    const model = await load(path, { shapes: flags.shape });
    return flags.task ? model.describe({ task: flags.task }) : model;
  };
  const [a, b] = [await open(first), await open(second)];
  let data = dataOf(a, paths);
  if (paths.length === 0) {
    warn('No samples were given: comparing on noise, which says little of a quantized model.');
    const length = flags.samples ?? GENERATED_SAMPLES;
    data = Array.from({ length }, (_, i) => generateFeeds(a, { shapes: flags.shape, seed: i + 1 }));
  }
  const options = {
    ...dataOptionsOf(flags),
    limit: flags.samples,
    layers: flags.layers ?? false,
    onProgress: showProgress,
  };
  const comparison = await compare(a, b, data, options);
  const missed = missedThresholds(comparison, flags);
  if (flags.json) printJson({ ...comparison, passed: missed.length === 0, missed });
  else for (const line of describe(comparison)) print(line);
  if (missed.length === 0) return;
  warn(...missed.map((reason) => `Failed: ${reason}.`));
  process.exitCode = ExitCode.checkFailed;
}

export function addCompare(program: Command): void {
  const command = program
    .command('compare')
    .description("measure how far a model's outputs stray from another's")
    .argument('<reference>', 'the model that is taken to be right')
    .argument('<model>', 'the model to judge')
    .argument('[samples...]', 'folders and files; by default, noise')
    .option('--samples <n>', 'use only so many files, evenly spread', count)
    .option('--shape <name=sizes>', 'the shape of a generated input; may be repeated', shape)
    .option('--layers', 'measure each layer too')
    .option('--min-db <decibels>', "fail if an output's signal-to-noise ratio is lower", number)
    .option('--min-agreement <share>', 'fail if top classes or next tokens agree less often', share)
    .option('--max-divergence <nats>', "fail if a language model's odds stray further", number)
    .option('--max-accuracy-loss <share>', 'fail if accuracy on labelled samples falls by more', share)
    .option('--json', 'print the comparison as JSON')
    .action(compareFiles);
  addDataFlags(addFlags(command, TASK_FLAGS));
}
