// npm run bench: netfold beside onnxruntime-web and LiteRT.js, interleaved in one Chromium run.
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { Argument, Command, InvalidArgumentError } from 'commander';
import type { Browser } from 'puppeteer-core';
import { main as build } from '../tools/commands/build.js';
import { root } from '../tools/lib/paths.js';
import { progress } from '../tools/lib/process.js';
import { launchBrowser } from './browser.js';
import { measure, type Timing } from './measure.js';
import { MODELS, type Precision, PRECISIONS, type Suite, SUITES } from './models.js';
import { count } from './options.js';
import { report } from './report.js';

interface Options extends Partial<Pick<Suite, 'models' | 'rows' | 'threads'>> {
  rounds: number;
  json?: true;
  build: boolean;
}

function precision(text: string): Precision {
  const found = PRECISIONS.find((each) => each === text);
  if (!found) throw new InvalidArgumentError(`Choose from ${PRECISIONS.join(', ')}.`);
  return found;
}

function listOf<T>(parse: (text: string) => T): (text: string) => T[] {
  return (text) => [...new Set(text.split(',').map(parse))];
}

function parse(args: string[]): Command {
  return new Command('npm run bench --')
    .addArgument(new Argument('[suites...]', 'all by default').choices(Object.keys(SUITES)))
    .option('--models <list>', `instead: any of ${Object.keys(MODELS).join(', ')}, or model files`, listOf(String))
    .option('--rows <list>', "precisions, in place of each suite's own", listOf(precision))
    .option('--threads <list>', "thread counts, in place of each suite's own", listOf(count))
    .option('--rounds <count>', 'turns for each contender', count, 9)
    .option('--json', 'print every timing instead of the tables')
    .option('--no-build', 'time what is in dist/')
    .parse(args, { from: 'user' });
}

function chooseSuites(names: string[], { models, rows, threads }: Options): [string, Suite][] {
  const chosen = Object.entries(SUITES).filter(([name]) => names.length === 0 || names.includes(name));
  const suites: [string, Suite][] = models
    ? [['models', { models, rows: ['float', 'int8'], threads: [1, 2] }]]
    : chosen.map(([name, make]) => [name, make()]);
  return suites.map(([name, suite]) => [
    name,
    { ...suite, rows: rows ?? suite.rows, threads: threads ?? suite.threads },
  ]);
}

async function describeSetting(browser: Browser): Promise<string> {
  const peers = ['onnxruntime-web', '@litertjs/core'].map(async (name) => {
    const manifest = await readFile(join(root, 'node_modules', name, 'package.json'), 'utf8');
    return `${name} ${(JSON.parse(manifest) as { version: string }).version}`;
  });
  return [
    `Chromium ${(await browser.version()).replace(/.*\//, '')}`,
    ...(await Promise.all(peers)),
    cpus()[0]?.model ?? 'unknown CPU',
  ].join(', ');
}

export async function main(args: string[]): Promise<void> {
  const command = parse(args);
  const options = command.opts<Options>();
  if (options.build) await build(['optimizer-simd', 'runtime-simd', 'runtime-relaxed', 'runtime-relaxed-threads']);
  // Only now, because it imports the built package.
  const { prepare } = await import('./prepare.js');
  const browser = await launchBrowser();
  const folder = await mkdtemp(join(tmpdir(), 'netfold-bench-'));
  try {
    const setting = await describeSetting(browser);
    if (!options.json) console.log(setting);
    const results: Record<string, Timing[]> = {};
    for (const [title, suite] of chooseSuites(command.args, options)) {
      const timings: Timing[] = (results[title] = []);
      for (const name of suite.models) {
        const model = await prepare(name, suite.rows, folder);
        progress(`Timing ${model.name}`);
        timings.push(...(await measure(browser, model, { ...suite, rounds: options.rounds, folder })));
      }
      if (!options.json) console.log(`\n## ${title}\n\n${report(timings)}`);
    }
    if (options.json) console.log(JSON.stringify({ setting, results }));
  } finally {
    await browser.close();
    await rm(folder, { recursive: true });
  }
}
