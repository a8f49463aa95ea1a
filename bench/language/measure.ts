import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Browser, JSHandle } from 'puppeteer-core';
import { distDir, root } from '../../tools/lib/paths.js';
import { progress, ToolError } from '../../tools/lib/process.js';
import { serveStatic } from '../../tools/lib/static-server.js';
import { languageModelFolder } from '../../tools/setup/language-models.js';
import { ensureWllama } from '../../tools/setup/wllama.js';
import { compilePage, inRounds } from '../browser.js';
import type { Contender, Setup } from './page.js';

const PROMPT_TOKENS = 64;
const DECODED_TOKENS = 32;
// Lets the last contender's worker threads stop spinning.
const PAUSE_MS = 100;
const RIDDLE = 'The Eiffel Tower is in the city of';

const CONTENDERS = {
  netfold: { engine: 'netfold', file: 'model.nfm', threads: 1 },
  'netfold, two threads': { engine: 'netfold', file: 'model.nfm', threads: 2 },
  'wllama, Q4_0': { engine: 'wllama', file: 'gguf/Q4_0.gguf', threads: 1 },
  'wllama, Q8_0': { engine: 'wllama', file: 'gguf/Q8_0.gguf', threads: 1 },
} as const;

export type Name = keyof typeof CONTENDERS;
/** A prompt, or decoding after a context of so many tokens. */
export type Work = 'prompt' | 0 | 32 | 1024;

export interface Rate {
  name: Name;
  work: Work;
  /** One for each round. */
  tokensPerSecond: number[];
}

export interface Results {
  rates: Rate[];
  weightBytes: number;
}

type Pages = Record<Name, JSHandle<Contender>>;

async function open(browser: Browser, url: string, name: Name): Promise<JSHandle<Contender>> {
  const { engine, file, threads } = CONTENDERS[name];
  progress(`Opening ${name}`);
  const page = await browser.newPage();
  await page.goto(url);
  const module = (await page.evaluateHandle('import("/page.js")')) as JSHandle<typeof import('./page.js')>;
  const setup: Setup = { engine, modelUrl: url + file, threads };
  return module.evaluateHandle(({ start }, json) => start(JSON.parse(json) as Setup), JSON.stringify(setup));
}

/** A fast wrong answer is no result. */
async function checkAgreement(pages: Pages): Promise<void> {
  const tokens = await pages['wllama, Q8_0'].evaluate((each, text) => each.tokenize?.(text) ?? [], RIDDLE);
  const answers = new Map<string, number>();
  for (const [name, page] of Object.entries(pages))
    answers.set(name, await page.evaluate((each, t) => each.next(t), tokens));
  if (new Set(answers.values()).size > 1) {
    throw new ToolError(`The engines go on from "${RIDDLE}" with different tokens: ${JSON.stringify([...answers])}.`);
  }
}

async function rateOf(page: JSHandle<Contender>, work: Work): Promise<number> {
  await sleep(PAUSE_MS);
  if (work === 'prompt')
    return (1000 * PROMPT_TOKENS) / (await page.evaluate((each, n) => each.timePrompt(n), PROMPT_TOKENS));
  return (
    (1000 * DECODED_TOKENS) /
    (await page.evaluate((each, n, context) => each.timeDecoding(n, context), DECODED_TOKENS, work))
  );
}

/** The contenders take short turns, so that all meet the same noise. `folder` is for temporary files. */
export async function measure(browser: Browser, model: string, rounds: number, folder: string): Promise<Results> {
  const server = await serveStatic(
    new Map([
      ['dist', distDir],
      ['wllama', await ensureWllama()],
      ['gguf', languageModelFolder('smollm2-gguf')],
      ['model.nfm', model],
      ['page.js', await compilePage(join(root, 'bench', 'language', 'page.ts'), folder)],
    ]),
  );
  try {
    const names = Object.keys(CONTENDERS) as Name[];
    const pages = {} as Pages;
    for (const name of names) pages[name] = await open(browser, server.url, name);
    await checkAgreement(pages);
    const ratesOf = (work: Work, who: Name[]): Rate[] => who.map((name) => ({ name, work, tokensPerSecond: [] }));
    const shared = [...ratesOf(0, names), ...ratesOf('prompt', names)];
    // A round that does not count lets V8 replace its baseline code with optimized code.
    for (const { name, work } of shared) await rateOf(pages[name], work);
    const rates = [...shared, ...ratesOf(32, ['netfold']), ...ratesOf(1024, ['netfold'])];
    for (const { name, work, tokensPerSecond } of inRounds(rates, rounds)) {
      const rate = await rateOf(pages[name], work);
      tokensPerSecond.push(rate);
      progress(
        `${name}, ${work === 'prompt' ? 'a prompt' : `after ${String(work)}`}: ${rate.toFixed(1)} tokens a second`,
      );
    }
    return { rates, weightBytes: await pages.netfold.evaluate((each) => each.weightBytes ?? NaN) };
  } finally {
    server.close();
  }
}
