// npm run bench:pipelines -- [--rounds N] [NAME...]: transformers.js on netfold/ort and on its own engine, in Chromium.
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { Command } from 'commander';
import type { Browser, JSHandle } from 'puppeteer-core';
import { distDir, root } from '../../tools/lib/paths.js';
import { progress, ToolError } from '../../tools/lib/process.js';
import { serveStatic } from '../../tools/lib/static-server.js';
import { ensureClients } from '../../tools/setup/clients.js';
import { compilePage, inRounds, launchBrowser } from '../browser.js';
import { count } from '../options.js';
import { markdownTable, median } from '../report.js';
import { type Answer, type Inputs, type PipelineName, PIPELINES, type Started } from './page.js';
import { areAlike, makeInputs } from './setting.js';

/** The import map is all that differs between the two. */
const ENGINES = {
  netfold: { 'onnxruntime-web/webgpu': '/dist/lib/ort.js', 'onnxruntime-common': '/dist/lib/ort.js' },
  'onnxruntime-web': {
    'onnxruntime-web/webgpu': '/clients/onnxruntime-web/dist/ort.webgpu.min.mjs',
    'onnxruntime-common': '/clients/onnxruntime-common/dist/esm/index.js',
  },
};
/** Long enough for V8 to replace its baseline code with optimized code. */
const WARM_UP_MILLISECONDS = 1500;
const TURN_MILLISECONDS = 250;
const HEADER = ['Pipeline', 'A run, ms', 'Times as fast', 'First result, ms', "Engine's download, kB", 'Same answer'];

interface Entrant {
  started: JSHandle<Started>;
  answer: Answer;
  first: number;
  kilobytes: number;
  runs: number[];
}

interface Stage {
  browser: Browser;
  mounts: Map<string, string>;
  inputs: Inputs;
}

async function timeFor({ started }: Pick<Entrant, 'started'>, milliseconds: number): Promise<number[]> {
  const runs: number[] = [];
  for (const end = Date.now() + milliseconds; Date.now() < end;)
    runs.push(await started.evaluate((each) => each.time()));
  return runs;
}

async function enter({ browser, mounts, inputs }: Stage, engine: string, name: PipelineName): Promise<Entrant> {
  const server = await serveStatic(mounts);
  try {
    const page = await (await browser.createBrowserContext()).newPage();
    await page.goto(`${server.url}made/${engine}.html`);
    const module = (await page.evaluateHandle('import("/made/page.js")')) as JSHandle<typeof import('./page.js')>;
    const served = { ...inputs, models: '/made/models/', photo: '/photo.jpg' };
    const started = await module.evaluateHandle(({ start }, ...args) => start(...args), name, served);
    const { answer, firstMilliseconds: first } = await started.evaluate((each) => ({ ...each }));
    await timeFor({ started }, WARM_UP_MILLISECONDS);
    const code = [...server.served].filter(([path]) => /(?<!page|transformers\.web)\.(m?js|wasm)$/.test(path));
    const kilobytes = code.reduce((sum, [, bytes]) => sum + gzipSync(bytes).length, 0) / 1000;
    return { started, answer, first, kilobytes, runs: [] };
  } finally {
    server.close();
  }
}

async function rowOf(stage: Stage, name: PipelineName, rounds: number): Promise<string[]> {
  progress(name);
  const [ours, theirs] = [await enter(stage, 'netfold', name), await enter(stage, 'onnxruntime-web', name)];
  const isAlike = areAlike(ours.answer, theirs.answer);
  if (!isAlike) progress(`The answers differ:\n${String(ours.answer)}\n${String(theirs.answer)}`);
  for (const entrant of inRounds([ours, theirs], rounds))
    entrant.runs.push(...(await timeFor(entrant, TURN_MILLISECONDS)));
  for (const context of stage.browser.browserContexts().slice(1)) await context.close();
  const both = (figure: (entrant: Entrant) => number): string =>
    [ours, theirs].map((each) => Math.round(figure(each)).toLocaleString('en')).join(' against ');
  const ratio = (median(theirs.runs) / median(ours.runs)).toFixed(2);
  return [
    name,
    both(({ runs }) => median(runs)),
    ratio,
    both(({ first }) => first),
    both(({ kilobytes }) => kilobytes),
    isAlike ? 'Yes' : 'No',
  ];
}

export async function main(args: string[]): Promise<void> {
  const command = new Command('npm run bench:pipelines --')
    .argument('[names...]', 'the starts of the names of the pipelines to measure; by default, all')
    .option('--rounds <count>', 'turns for each engine', count, 5)
    .parse(args, { from: 'user' });
  const { rounds } = command.opts<{ rounds: number }>();
  const names = (Object.keys(PIPELINES) as PipelineName[]).filter(
    (name) => command.args.length === 0 || command.args.some((start) => name.startsWith(start)),
  );
  if (names.length === 0) throw new ToolError(`Choose from ${Object.keys(PIPELINES).join('; ')}.`);

  const made = await mkdtemp(join(tmpdir(), 'netfold-bench-'));
  const browser = await launchBrowser();
  try {
    const inputs = await makeInputs(made);
    await compilePage(join(root, 'bench', 'pipelines', 'page.ts'), made);
    for (const [engine, imports] of Object.entries(ENGINES)) {
      const map = `<script type="importmap">${JSON.stringify({ imports })}</script>`;
      await writeFile(join(made, `${engine}.html`), `<!doctype html><link rel="icon" href="data:,">${map}`);
    }
    const mounts = new Map(
      Object.entries({ dist: distDir, clients: await ensureClients(), made, 'photo.jpg': inputs.photo }),
    );
    console.log(
      `${await browser.version()}, ${cpus()[0]?.model ?? ''}. Each pair is netfold against onnxruntime-web.\n`,
    );
    const rows: string[][] = [];
    for (const name of names) rows.push(await rowOf({ browser, mounts, inputs }, name, rounds));
    console.log(markdownTable(HEADER, rows));
  } finally {
    await browser.close();
    await rm(made, { recursive: true });
  }
}
