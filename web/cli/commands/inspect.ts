import type { Command } from 'commander';
import { load, type Model, type Port, type Summary } from 'netfold';
import { showTask } from '../answers.js';
import { showPreprocessing } from '../data.js';
import { sizeOfGraphs } from '../files.js';
import { plural, showBytes, showCount, showNumber, showSources, showType, table } from '../format.js';
import { shape, type Shapes } from '../parsers.js';
import { print, printJson, printText, showProgress } from '../terminal.js';

interface Flags {
  shape?: Shapes;
  method?: string;
  nodes?: boolean;
  ir?: boolean;
  json?: boolean;
}

const MAX_ENTRY_LENGTH = 80;

function portRow(port: Port): string[] {
  const { scales = [], zeroPoints = [] } = port.quantization ?? {};
  const encoding = scales.length === 1 ? `scale ${showNumber(scales[0]!)}, zero point ${zeroPoints[0]}` : '';
  return [port.name, showType(port), port.optional ? 'optional' : encoding];
}

function nodeRows({ nodes, values }: Summary): string[][] {
  return nodes.map(({ op, parent, results, weightBytes, multiplyAdds, sources }) => [
    parent === undefined ? op : `  ${op}`,
    results.map((id) => showType(values[id]!)).join(' '),
    weightBytes > 0 ? showBytes(weightBytes) : '',
    multiplyAdds > 0 ? showCount(multiplyAdds) : '',
    showSources(sources),
  ]);
}

function printSection(title: string, rows: readonly string[][]): void {
  if (rows.length > 0) printText(`\n${title}\n${table(rows).join('\n')}`);
}

function printModel(path: string, bytes: number | undefined, model: Model, summary: Summary): void {
  const { nodes, parameters, weightBytes, multiplyAdds, multiplyAddsExact, operators } = summary.totals;
  print(
    `${path}: ${model.format}${bytes === undefined ? '' : `, ${showBytes(bytes)}`}`,
    `${plural(nodes, 'node')}, ${showCount(parameters)} parameters (${showBytes(weightBytes)}), ` +
      `${showCount(multiplyAdds)} multiply-adds${multiplyAddsExact ? '' : ' with dynamic sizes taken as 1'}`,
  );
  if (model.files.length > 1) print(`Files: ${model.files.map(({ name }) => name).join(', ')}`);
  for (const warning of model.warnings) print(`Warning: ${warning}`);
  if (model.methods.length > 1)
    print(`Methods: ${model.methods.join(', ')}. This shows ${summary.method}; see --method.`);
  if (model.passes.length > 0) print(`Passes applied: ${model.passes.join(', ')}`);
  print(`Task: ${showTask(model.task)}${model.task.doubt ? `. ${model.task.doubt}` : ''}`);
  if (model.preprocessing) print(`Preprocessing: ${showPreprocessing(model.preprocessing)}`);
  if (model.labels) print(`Labels: ${showSources(model.labels)}`);
  printSection('Inputs', summary.inputs.map(portRow));
  printSection('Outputs', summary.outputs.map(portRow));
  const counts = Object.entries(operators).sort((a, b) => b[1] - a[1]);
  printSection(
    'Operators',
    counts.map(([op, count]) => [op, String(count)]),
  );
  const entries = Object.entries(model.metadata).filter(([key]) => !key.startsWith('netfold.'));
  const shorten = (text: string): string =>
    text.length > MAX_ENTRY_LENGTH ? `${text.slice(0, MAX_ENTRY_LENGTH)}...` : text;
  printSection(
    'Metadata',
    entries.map((entry) => entry.map(shorten)),
  );
}

async function inspect(path: string, flags: Flags): Promise<void> {
  const model = await load(path, { shapes: flags.shape, onProgress: showProgress });
  const summary = model.summary(flags.method, { asExported: true });
  const bytes = sizeOfGraphs(model);
  if (flags.json) {
    const { files, format, methods, passes, warnings, metadata, task, preprocessing, labels } = model;
    const ir = flags.ir ? model.toText() : undefined;
    return printJson({
      path,
      bytes,
      files,
      format,
      methods,
      passes,
      warnings,
      metadata,
      task,
      preprocessing,
      labels,
      ...summary,
      ir,
    });
  }
  if (flags.ir) return printText(model.toText());
  printModel(path, bytes, model, summary);
  if (flags.nodes) printSection('Nodes', [['op', 'results', 'weights', 'multiply-adds', 'from'], ...nodeRows(summary)]);
}

export function addInspect(program: Command): void {
  program
    .command('inspect')
    .description("show a model's inputs, outputs, operators and size")
    .argument('<model>', "an .onnx, .tflite, .pt2, TorchScript or .nfm file, or a model's folder")
    .option('--method <name>', "one of the model's methods (default: its first)")
    .option('--shape <name=sizes>', "the shape of a TorchScript model's input; may be repeated", shape)
    .option('--nodes', 'list every node')
    .option('--ir', 'print the IR instead')
    .option('--json', 'print the whole summary as JSON')
    .action(inspect);
}
