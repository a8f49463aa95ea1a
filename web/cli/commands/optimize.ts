import { stat } from 'node:fs/promises';
import { extname } from 'node:path';
import type { Command } from 'commander';
import { load, type Model, type Report, type TuningReport } from 'netfold';
import { FOLD_FLAGS, PRINT_FLAGS, QUANTIZE_FLAGS, TASK_FLAGS } from '../../recipe/flags.js';
import { finish, fold, type Recipe } from '../../recipe/make.js';
import { quantizes, type SettingsFile } from '../../recipe/settings.js';
import { addDataFlags, showPreprocessing, warnOfSkipped } from '../data.js';
import { ExitCode, refuseUsage } from '../exit.js';
import { dataOf } from '../feeds.js';
import { checkOutput, readBytes, readText, sizeOfGraphs, writeAtomically } from '../files.js';
import { plural, showBytes, showDecibels, showMilliseconds, showSources } from '../format.js';
import { addFlags } from '../parsers.js';
import { describeQuantization, failsBudget } from '../quantize.js';
import { applySettings } from '../settings.js';
import { print, printJson, printText, showProgress } from '../terminal.js';

type Flags = SettingsFile & { config?: string };

const QUANTIZE_GROUP = 'Quantizing:';

function formatOf(output: string): 'nfm' | 'onnx' {
  const extension = extname(output).toLowerCase();
  if (extension === '.nfm' || extension === '.onnx') return extension === '.nfm' ? 'nfm' : 'onnx';
  return refuseUsage(`the output's extension picks its format, and must be .nfm or .onnx: ${JSON.stringify(output)}`);
}

function refuseIdleFlags(command: Command): void {
  const isGiven = (name: string): boolean => ['cli', 'config'].includes(command.getOptionValueSource(name) ?? '');
  const idle = command.options.find(
    (option) => option.helpGroupHeading === QUANTIZE_GROUP && isGiven(option.attributeName()),
  );
  if (idle) refuseUsage(`${idle.long} does nothing without --calibrate or --quantize`);
}

async function transform(loaded: Model, flags: Flags): Promise<Model> {
  const recipe: Recipe = {
    settings: flags,
    calibrate: flags.calibrate && dataOf(loaded, flags.calibrate),
    labels: flags.labels,
    verifyOn: flags.verifyOn && dataOf(loaded, flags.verifyOn),
    rules: await Promise.all((flags.rules ?? []).map(readText)),
    ranges: flags.ranges === undefined ? undefined : await readBytes(flags.ranges),
  };
  const listeners = { onProgress: showProgress, onSkip: warnOfSkipped };
  const folded = await fold(loaded, recipe, listeners).finally(() => loaded.dispose());
  return finish(folded, recipe, listeners).finally(() => folded.dispose());
}

function describePasses({ passes, verification, quantization }: Report, verbose: boolean): string[] {
  const lines = passes.flatMap(({ pass, remarks }) =>
    remarks
      .filter(({ kind }) => verbose || kind === 'warning')
      .map(
        ({ kind, message, sources }) =>
          `  ${pass}: ${kind}: ${message}${sources.length > 0 ? ` (${showSources(sources)})` : ''}`,
      ),
  );
  if (!verification) return lines;
  const { notRunBecause, obstacle, samples, decibels } = verification;
  if (notRunBecause) {
    const advice = obstacle === 'inputs' ? ' Give real inputs with --verify-on.' : '';
    return [...lines, `Not verified: ${notRunBecause}.${advice}`];
  }
  const inputs = plural(samples, 'input');
  // A figure in decibels would pass for that of the quantized model.
  if (quantization) return [...lines, `Before quantizing, folding left the outputs as they were, on ${inputs}.`];
  return [...lines, `Verified on ${inputs}: ${showDecibels(decibels)}.`];
}

function describeTuning({ instructions, kernels, millisecondsBefore, millisecondsAfter }: TuningReport): string {
  const times = `${showMilliseconds(millisecondsBefore)} to ${showMilliseconds(millisecondsAfter)}`;
  const outcome =
    kernels.length > 0
      ? `${plural(kernels.length, 'kernel')} changed, from ${times} a run`
      : 'the default kernels are the fastest';
  return `Tuned for ${instructions} instructions: ${outcome}.`;
}

interface FileFacts {
  path: string;
  bytes?: number;
  nodes: number;
}

function printResult(before: FileFacts, after: FileFacts, model: Model, flags: Flags): void {
  const { report, preprocessing } = model;
  const { quantization } = report;
  if (flags.json) {
    const withoutRanges = quantization && { ...quantization, ranges: undefined };
    return printJson({
      input: before,
      output: after,
      preprocessing,
      report: { ...report, quantization: withoutRanges },
    });
  }
  for (const { when, pass, text } of report.printed ?? []) printText(`// ${when} ${pass}\n${text}`);
  for (const { step, text } of quantization?.printed ?? []) printText(`// after ${step}\n${text}`);
  const show = ({ path, bytes, nodes }: FileFacts): string =>
    `${path}: ${plural(nodes, 'node')}${bytes === undefined ? '' : `, ${showBytes(bytes)}`}`;
  print(`Read ${show(before)}`);
  if (model.files.length > 1) print(`Files: ${model.files.map(({ name }) => name).join(', ')}`);
  for (const line of describePasses(report, flags.verbose ?? false)) print(line);
  const evidence = quantization?.preprocessing?.message ?? 'If that is wrong, see --preset.';
  if (preprocessing) print(`Preprocessing: ${showPreprocessing(preprocessing)}. ${evidence}`);
  if (quantization) print(...describeQuantization(quantization, flags.verbose ?? false));
  if (report.tuning) print(describeTuning(report.tuning));
  print(`Wrote ${show(after)}`);
}

async function optimize(path: string, _flags: unknown, command: Command): Promise<void> {
  const { config } = command.opts<Flags>();
  if (config !== undefined) await applySettings(command, config);
  const flags = command.opts<Flags>();
  if (!quantizes(flags)) refuseIdleFlags(command);
  const output = flags.output ?? refuseUsage('name the file to write, as in -o model.nfm');
  const format = formatOf(output);
  const inputs = [path, config, flags.labels, flags.ranges, ...(flags.rules ?? []), ...(flags.calibrate ?? [])];
  if (flags.saveRanges === output) refuseUsage('--save-ranges must name another file than the output');

  const loaded = await load(path, { shapes: flags.shape, onProgress: showProgress });
  inputs.push(...loaded.files.map((file) => file.path));
  for (const written of [output, flags.saveRanges]) if (written !== undefined) await checkOutput(written, inputs);
  const { nodes } = loaded.totals({ asExported: true });
  const before = { path, bytes: sizeOfGraphs(loaded), nodes };
  const model = await transform(loaded, flags);
  const saved = await model.saveAsStream({ format });
  const { ranges, budget } = model.report.quantization ?? {};
  if (flags.saveRanges !== undefined) {
    await writeAtomically(flags.saveRanges, ranges ?? refuseUsage('--save-ranges needs --calibrate, in static mode'));
  }
  await writeAtomically(output, saved);
  const after = { path: output, bytes: (await stat(output)).size, nodes: model.totals().nodes };
  printResult(before, after, model, flags);
  if (failsBudget(flags, budget)) process.exitCode = ExitCode.checkFailed;
}

export function addOptimize(program: Command): void {
  const command = program
    .command('optimize')
    .description('fold and fuse a model, quantize it if asked, and save it')
    .argument('<model>', "an .onnx, .tflite, .pt2, TorchScript or .nfm file, or a model's folder")
    .action(optimize);
  addFlags(command, FOLD_FLAGS).option('--config <file>', 'a JSON object of these flags');
  addFlags(command, { ...TASK_FLAGS, ...PRINT_FLAGS });
  addFlags(command.optionsGroup(QUANTIZE_GROUP), QUANTIZE_FLAGS);
  addDataFlags(command);
}
