// npm run bench:accuracy: what quantizing with the defaults costs, beside onnxruntime's quantizer.
import { Argument, Command } from 'commander';
import { main as build } from '../../tools/commands/build.js';
import { progress } from '../../tools/lib/process.js';
import { markdownTable } from '../report.js';
import type { Row } from './rows.js';
import { decodeUltraFace, decodeYolox } from './scores.js';
import { CLASSIFIERS, DEEPLAB, DINOV2, ULTRAFACE, YOLOX } from './subjects.js';

interface Options {
  build: boolean;
  peer: boolean;
}

type Measure = (rows: typeof import('./rows.js'), options: Options) => Promise<Row>;

const TABLES: Record<string, Record<string, Measure>> = {
  Classifier: Object.fromEntries(
    Object.entries(CLASSIFIERS).map(([name, subject]): [string, Measure] => [
      name,
      (rows, { peer }) => rows.classifierRow(subject, peer),
    ]),
  ),
  'Detector or segmenter': {
    yolox: (rows) => rows.detectorRow(YOLOX, (outputs) => decodeYolox(outputs, YOLOX.recipe.width)),
    ultraface: (rows) => rows.detectorRow(ULTRAFACE, decodeUltraFace),
    deeplab: (rows) => rows.maskRow(DEEPLAB),
  },
  'Picture embedder': { dinov2: (rows) => rows.pictureEmbedderRow(DINOV2) },
  'Dynamic int8': { minilm: (rows) => rows.embeddingRow() },
  'Cost of static int8': {
    '100-photos': (rows) => rows.costRow('resnet18', 100),
    '1000-photos': (rows) => rows.costRow('resnet18', 1000),
    'dinov2-30-photos': (rows) => rows.costRow('dinov2', 30),
  },
};

export async function main(args: string[]): Promise<void> {
  const names = Object.values(TABLES).flatMap((table) => Object.keys(table));
  const command = new Command('npm run bench:accuracy --')
    .addArgument(new Argument('[rows...]', 'all by default').choices(names))
    .option('--no-peer', "leave out onnxruntime's quantizer, which takes most of the time")
    .option('--no-build', 'measure what is in dist/')
    .parse(args, { from: 'user' });
  const options = command.opts<Options>();
  if (options.build) await build([]);
  // Only now, because it imports the package that was just built.
  const rows = await import('./rows.js');

  for (const [title, table] of Object.entries(TABLES)) {
    const measured: Row[] = [];
    for (const [name, measure] of Object.entries(table)) {
      if (command.args.length > 0 && !command.args.includes(name)) continue;
      progress(`Measuring ${name}`);
      measured.push({ [title]: name, ...(await measure(rows, options)) });
    }
    const cells = measured.map((row) => Object.values(row));
    if (measured[0]) console.log(`${markdownTable(Object.keys(measured[0]), cells)}\n`);
  }
}
