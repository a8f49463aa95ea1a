import { statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Browser, BrowserContext, JSHandle } from 'puppeteer-core';
import { distDir, root } from '../tools/lib/paths.js';
import { progress, ToolError } from '../tools/lib/process.js';
import { serveStatic } from '../tools/lib/static-server.js';
import { compilePage, inRounds, launchBrowser } from './browser.js';
import type { Precision, Suite } from './models.js';
import type { Contender, Engine, Insight, Setup } from './page.js';
import type { Prepared } from './prepare.js';

// Long enough for V8 to replace its baseline code with optimized code.
const WARM_UP = { milliseconds: 1500, runs: 3 };
const TURN = { milliseconds: 250, runs: 1 };
// Lets the last contender's worker threads stop spinning.
const PAUSE_MS = 100;
// The browser is busy with a new page's processes for about this long, which would count in a cold start.
const SETTLE_MS = 2000;

export interface Timing {
  model: string;
  engine: Engine;
  precision: Precision;
  threads: number;
  /** The size of its model file. */
  bytes: number;
  milliseconds: number[];
  insight?: Insight;
}

interface Entrant {
  timing: Timing;
  contender: JSHandle<Contender>;
}

async function open(context: BrowserContext, url: string, setup: Setup, cold: boolean): Promise<JSHandle<Contender>> {
  const page = await context.newPage();
  await page.goto(url);
  if (cold) await sleep(SETTLE_MS);
  const module = (await page.evaluateHandle('import("/page.js")')) as JSHandle<typeof import('./page.js')>;
  return module.evaluateHandle(({ start }, json) => start(JSON.parse(json) as Setup), JSON.stringify(setup));
}

function time({ contender }: Entrant, length: typeof TURN): Promise<number[]> {
  return contender.evaluate((each, { milliseconds, runs }) => each.time(milliseconds, runs), length);
}

function decibels(expected: number[], actual: number[]): number {
  const power = (values: number[]): number => values.reduce((sum, value) => sum + value * value, 0);
  const noise = power(expected.map((value, i) => value - (actual[i] ?? NaN)));
  return noise === 0 ? Infinity : 10 * Math.log10(power(expected) / noise);
}

/** A fast wrong answer is no result, so all that run the source file's arithmetic must agree. */
async function checkAgreement(model: Prepared, entrants: Entrant[]): Promise<void> {
  let expected: number[] | undefined;
  for (const { timing, contender } of entrants.filter((each) =>
    ['float', 'as given'].includes(each.timing.precision),
  )) {
    const actual = await contender.evaluate((each, name) => each.output(name), model.output);
    const agreement = decibels((expected ??= actual), actual);
    if (!(agreement >= model.decibels)) {
      throw new ToolError(`On ${model.name}, ${timing.engine} agrees with netfold to ${agreement.toFixed(1)} dB only.`);
    }
  }
}

export interface Plan extends Suite {
  rounds: number;
  /** For temporary files. */
  folder: string;
}

type Opener = (context: BrowserContext, timing: Timing) => Promise<JSHandle<Contender>>;

/** A new browser has nothing in its caches, and has compiled nothing. */
async function timeColdStarts(timings: Timing[], opener: Opener, rounds: number): Promise<void> {
  for (const timing of inRounds(timings, rounds)) {
    const browser = await launchBrowser();
    try {
      const contender = await opener(await browser.createBrowserContext(), timing);
      timing.milliseconds.push(await contender.evaluate(({ firstResult }) => firstResult));
    } finally {
      await browser.close();
    }
  }
}

async function timeRuns(
  context: BrowserContext,
  model: Prepared,
  timings: Timing[],
  opener: Opener,
  rounds: number,
): Promise<void> {
  const entrants: Entrant[] = [];
  for (const timing of timings) {
    try {
      entrants.push({ timing, contender: await opener(context, timing) });
    } catch (error) {
      if (timing.engine.startsWith('netfold')) throw error;
      progress(`${timing.engine} does not run ${model.name}: ${String(error).split('\n')[0] ?? ''}`);
    }
  }
  await checkAgreement(model, entrants);
  for (const entrant of entrants) await time(entrant, WARM_UP);
  for (const entrant of inRounds(entrants, rounds)) {
    await sleep(PAUSE_MS);
    entrant.timing.milliseconds.push(...(await time(entrant, TURN)));
  }
  for (const { timing, contender } of entrants) timing.insight = await contender.evaluate((each) => each.insight());
}

/** Times every file of a model at every thread count. They take short turns, so that all meet the same noise. */
export async function measure(browser: Browser, model: Prepared, plan: Plan): Promise<Timing[]> {
  const entered = model.files.filter(({ engine }) => engine === 'netfold' || !plan.alone);
  const ours = plan.plainSimd ? model.files.filter(({ engine }) => engine === 'netfold') : [];
  const files = [...entered, ...ours.map((file) => ({ ...file, engine: 'netfold, plain SIMD' as const }))];
  const server = await serveStatic(
    new Map([
      ['dist', distDir],
      ['onnxruntime-web', join(root, 'node_modules', 'onnxruntime-web', 'dist')],
      ['litert', join(root, 'node_modules', '@litertjs')],
      ['page.js', await compilePage(join(root, 'bench', 'page.ts'), plan.folder)],
      ...files.map(({ path }, index) => [String(index), path] as const),
    ]),
  );
  const feeds = model.feeds.map((tensors) =>
    Object.entries(tensors).map(([name, { type, dims, data }]) => {
      return { name, type, dims, values: Array.from<number | bigint, number>(data, Number) };
    }),
  );
  const opener: Opener = (context, { engine, precision, threads }) => {
    const index = files.findIndex((file) => file.engine === engine && file.precision === precision);
    const setup = { engine, modelUrl: `${server.url}${String(index)}`, threads, feeds };
    return open(context, server.url, setup, plan.cold ?? false);
  };
  const timings = plan.threads.flatMap((threads) =>
    (threads === 1 ? files : entered).map(({ engine, precision, path }): Timing => {
      return { model: model.name, engine, precision, threads, bytes: statSync(path).size, milliseconds: [] };
    }),
  );
  const context = await browser.createBrowserContext();
  try {
    await (plan.cold
      ? timeColdStarts(timings, opener, plan.rounds)
      : timeRuns(context, model, timings, opener, plan.rounds));
    return timings.filter(({ milliseconds }) => milliseconds.length > 0);
  } finally {
    await context.close();
    server.close();
  }
}
