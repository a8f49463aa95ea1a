import { extname } from 'node:path';
import type { Command } from 'commander';
import {
  type DataOptions,
  type Feeds,
  listPasses,
  load,
  type Model,
  openSamples,
  type Report,
  type TuningReport,
} from 'netfold';
import { addDataFlags, type DataFlags, dataOptionsOf, showPreprocessing } from '../data.js';
import { ExitCode, refuseUsage } from '../exit.js';
import { checkOutput, readText, sizeOf, writeAtomically } from '../files.js';
import { plural, showBytes, showDecibels, showMilliseconds, showSources } from '../format.js';
import { each, list, shape, type Shapes } from '../parsers.js';
import {
  addQuantizeFlags,
  describeQuantization,
  failsBudget,
  QUANTIZE_GROUP,
  type QuantizeFlags,
  quantizeOptionsOf,
  quantizes,
} from '../quantize.js';
import { applySettings } from '../settings.js';
import { print, printJson, printText, showProgress } from '../terminal.js';

interface Flags extends DataFlags, QuantizeFlags {
  output?: string;
  skip?: string[];
  keep?: string[];
  shape?: Shapes;
  rules?: string[];
  printBefore?: string[];
  printAfter?: string[];
  verify: boolean;
  verifyOn?: string[];
  tune?: boolean;
  config?: string;
  verbose?: boolean;
  json?: boolean;
}

const MAX_VERIFIED_SAMPLES = 8;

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

async function feedsToVerifyOn(model: Model, paths: string[], data: DataOptions): Promise<Feeds[]> {
  const all: Feeds[] = [];
  for await (const { feeds } of await openSamples(model, paths, { ...data, limit: MAX_VERIFIED_SAMPLES }))
    all.push(feeds);
  return all;
}

/** The printing flags name passes and, when quantizing, the quantizer's steps. */
async function splitPrintAfter(flags: Flags): Promise<{ passes?: string[]; steps?: string[] }> {
  if (!quantizes(flags) || !flags.printAfter) return { passes: flags.printAfter };
  const passes = new Set((await listPasses()).map((pass) => pass.name));
  return {
    passes: flags.printAfter.filter((name) => name === 'all' || passes.has(name)),
    steps: flags.printAfter.filter((name) => !passes.has(name)),
  };
}

async function transform(loaded: Model, flags: Flags): Promise<Model> {
  const data = dataOptionsOf(flags);
  const printAfter = await splitPrintAfter(flags);
  const optimized = await loaded.optimize({
    skip: flags.skip,
    keep: flags.keep,
    shapes: flags.shape,
    rules: await Promise.all((flags.rules ?? []).map(readText)),
    printBefore: flags.printBefore,
    printAfter: printAfter.passes,
    verify: flags.verifyOn ? await feedsToVerifyOn(loaded, flags.verifyOn, data) : flags.verify,
    onProgress: showProgress,
  });
  loaded.dispose();

  const samples = await openSamples(optimized, flags.calibrate ?? [], { ...data, limit: flags.samples });
  const described = optimized.describe({ preprocessing: data.preprocessing, labels: samples.labels });
  optimized.dispose();
  if (!quantizes(flags)) return flags.tune ? described.tune({ onProgress: showProgress }) : described;
  const calibration = flags.calibrate && samples;
  const settings = await quantizeOptionsOf(flags);
  const options = { ...settings, calibration, printAfter: printAfter.steps, onProgress: showProgress };
  return flags.tune ? described.tune(options) : described.quantize(options);
}

function describePasses({ passes, verification }: Report, verbose: boolean): string[] {
  const lines = passes.flatMap(({ pass, remarks }) =>
    remarks
      .filter(({ kind }) => verbose || kind === 'warning')
      .map(
        ({ kind, message, sources }) =>
          `  ${pass}: ${kind}: ${message}${sources.length > 0 ? ` (${showSources(sources)})` : ''}`,
      ),
  );
  if (!verification) return lines;
  const { notRunBecause, samples, decibels } = verification;
  if (notRunBecause) {
    const advice = /memory/.test(notRunBecause) ? '' : ' Give real inputs with --verify-on.';
    return [...lines, `Not verified: ${notRunBecause}.${advice}`];
  }
  return [...lines, `Verified on ${plural(samples, 'input')}: ${showDecibels(decibels)}.`];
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
  for (const line of describePasses(report, flags.verbose ?? false)) print(line);
  if (preprocessing) print(`Preprocessing: ${showPreprocessing(preprocessing)}. If that is wrong, see --preset.`);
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
  for (const written of [output, flags.saveRanges]) if (written !== undefined) await checkOutput(written, inputs);

  const loaded = await load(path, { onProgress: showProgress });
  const before = { path, bytes: await sizeOf(path), nodes: loaded.summary().totals.nodes };
  const model = await transform(loaded, flags);
  const bytes = await model.save({ format });
  const { ranges, budget } = model.report.quantization ?? {};
  if (flags.saveRanges !== undefined) {
    await writeAtomically(flags.saveRanges, ranges ?? refuseUsage('--save-ranges needs --calibrate, in static mode'));
  }
  await writeAtomically(output, bytes);
  printResult(before, { path: output, bytes: bytes.length, nodes: model.summary().totals.nodes }, model, flags);
  if (failsBudget(flags, budget)) process.exitCode = ExitCode.checkFailed;
}

export function addOptimize(program: Command): void {
  const command = program
    .command('optimize')
    .description('fold and fuse a model, quantize it if asked, and save it')
    .argument('<model>', 'an .onnx, .tflite or .nfm file')
    .option('-o, --output <file>', 'the .nfm or .onnx file to write')
    .option('--skip <passes>', 'passes to leave out; "netfold passes" lists them', list)
    .option('--keep <names>', 'values, initializers and methods that must stay', list)
    .option('--shape <name=sizes>', 'pin an input, as in x=1,3,224,224; may be repeated', shape)
    .option('--rules <file>', 'rewrite rules of your own; may be repeated', each)
    .option('--print-before <passes>', 'print the IR before these passes, or "all"', list)
    .option('--print-after <passes>', 'print the IR after these passes or quantizing steps, or "all"', list)
    .option('--no-verify', 'do not run the model before and after')
    .option('--verify-on <path>', 'verify on a few samples from a folder or a file, not on noise', each)
    .option('--tune', 'time the kernels and precisions of each layer on this device, and keep the fastest')
    .option('--config <file>', 'a JSON object of these flags')
    .option('-v, --verbose', 'tell what each pass did and declined to do')
    .option('--json', 'print the report as JSON')
    .action(optimize);
  addDataFlags(addQuantizeFlags(command));
}
