// npm run bench:speech: Whisper Tiny from a WAV file to its text, beside transformers.js, interleaved in one Chromium run.
import { copyFile, mkdtemp, rm, stat, writeFile } from 'node:fs/promises';
import { cpus, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { Command } from 'commander';
import type { Browser, JSHandle } from 'puppeteer-core';
import { main as build } from '../../tools/commands/build.js';
import { distDir, root } from '../../tools/lib/paths.js';
import { progress } from '../../tools/lib/process.js';
import { serveStatic } from '../../tools/lib/static-server.js';
import { ensureClients } from '../../tools/setup/clients.js';
import { speak, speechModelFolder } from '../../tools/setup/speech.js';
import { compilePage, inRounds, launchBrowser } from '../browser.js';
import { count } from '../options.js';
import { median } from '../report.js';
import type { Setup } from './page.js';

const SPEECH =
  'The train to the city leaves at seven in the morning. Please remember to bring your ticket, ' +
  'and wait near the door, because there will not be much time.';
const CALIBRATION = 'My brother lives in a small house near the river. Every day he walks to the market.';
/** Enough for V8 to replace its baseline code with optimized code. */
const WARM_UP_RUNS = 2;

interface Turn {
  text: string;
  milliseconds: number;
  /** What the page's process took of the processor, which other work on the machine changes far less. */
  processorMilliseconds: number;
}

interface Entrant extends Setup {
  megabytes: number;
  takeTurn(): Promise<Turn>;
  turns: Turn[];
}

/** As a user would, on other speech than is timed. */
async function makeInt8(whisper: string, folder: string, path: string): Promise<void> {
  progress('Quantizing Whisper Tiny');
  const { load } = await import('netfold');
  using model = await load(whisper);
  using int8 = await model.quantize({ mode: 'auto', calibration: await speak(CALIBRATION, folder, 'calibration') });
  await writeFile(path, await int8.save());
}

async function megabytesOf(...paths: string[]): Promise<number> {
  const sizes = await Promise.all(paths.map(async (path) => (await stat(path)).size));
  return sizes.reduce((sum, size) => sum + size) / 1e6;
}

async function enter(browser: Browser, url: string, setup: Setup, megabytes: number): Promise<Entrant> {
  progress(`Starting ${setup.engine}, ${setup.variant}`);
  const page = await browser.newPage();
  await page.goto(url);
  const module = (await page.evaluateHandle('import("/made/page.js")')) as JSHandle<typeof import('./page.js')>;
  const transcribe = await module.evaluateHandle(({ start }, given) => start(given), setup);
  const devtools = await page.createCDPSession();
  await devtools.send('Performance.enable');
  const processorTime = async (): Promise<number> => {
    const { metrics } = await devtools.send('Performance.getMetrics');
    return 1000 * (metrics.find(({ name }) => name === 'ProcessTime')?.value ?? NaN);
  };
  const takeTurn = async (): Promise<Turn> => {
    // The browser gives a page in the background a lower priority.
    await page.bringToFront();
    const before = await processorTime();
    const result = await transcribe.evaluate((each) => each());
    return { ...result, processorMilliseconds: (await processorTime()) - before };
  };
  for (let run = 0; run < WARM_UP_RUNS; run++) await takeTurn();
  return { ...setup, megabytes, takeTurn, turns: [] };
}

const CLOCKS = ['milliseconds', 'processorMilliseconds'] as const;

const timeOf = ({ turns }: Entrant, clock: (typeof CLOCKS)[number]): number => median(turns.map((turn) => turn[clock]));
const textOf = ({ turns }: Entrant): string => [...new Set(turns.map(({ text }) => text))].join(' / ');
const wordsOf = (entrant: Entrant): string =>
  textOf(entrant)
    .toLowerCase()
    .replace(/[.,!?]/g, '');

function report([ours, ...peers]: [Entrant, ...Entrant[]]): string {
  const rows = [ours, ...peers].map((entrant) => {
    const { engine, variant, megabytes } = entrant;
    const times = CLOCKS.map((clock) => timeOf(entrant, clock).toFixed(0));
    return `| ${[`${engine}, ${variant}`, megabytes.toFixed(1), ...times, textOf(entrant)].join(' | ')} |`;
  });
  const ratios = CLOCKS.map((clock) => Math.min(...peers.map((peer) => timeOf(peer, clock))) / timeOf(ours, clock));
  const same = peers.map((peer) => `${peer.variant}: ${wordsOf(peer) === wordsOf(ours) ? 'yes' : 'no'}`);
  return [
    '| | MB | By the clock, ms | Processor time, ms | Text |',
    '|---|--:|--:|--:|---|',
    ...rows,
    `| Times as fast as the faster peer | | ${ratios.map((ratio) => ratio.toFixed(2)).join(' | ')} | |`,
    '',
    `The same words as ${same.join('; as ')}.`,
  ].join('\n');
}

export async function main(args: string[]): Promise<void> {
  const options = new Command('npm run bench:speech --')
    .option('--sound <file>', 'a WAV file of at most 30 seconds of English, in place of made speech')
    .option('--model <file>', 'a .nfm of Whisper Tiny, in place of quantizing it')
    .option('--rounds <count>', 'turns for each contender', count, 7)
    .option('--threads <count>', 'threads for each contender', count, 1)
    .option('--no-build', 'time what is in dist/')
    .parse(args, { from: 'user' })
    .opts<{ sound?: string; model?: string; rounds: number; threads: number; build: boolean }>();
  const { rounds, threads } = options;
  if (options.build) await build(['optimizer-simd', 'runtime-simd', 'runtime-relaxed', 'runtime-relaxed-threads']);

  const [whisper, peers] = [await speechModelFolder('whisper'), await ensureClients()];
  const made = await mkdtemp(join(tmpdir(), 'netfold-bench-'));
  const int8 = join(made, 'int8.nfm');
  const browser = await launchBrowser();
  try {
    const sound = options.sound === undefined ? await speak(SPEECH, made, 'speech') : resolve(options.sound);
    await (options.model === undefined ? makeInt8(whisper, made, int8) : copyFile(options.model, int8));
    await compilePage(join(root, 'bench', 'speech', 'page.ts'), made);
    const server = await serveStatic(
      new Map(Object.entries({ dist: distDir, peers, whisper, made, 'speech.wav': sound })),
    );
    try {
      const ours = await enter(
        browser,
        server.url,
        { engine: 'netfold', variant: 'int8', threads },
        await megabytesOf(int8),
      );
      const entrants: [Entrant, ...Entrant[]] = [ours];
      for (const [variant, suffix] of Object.entries({ fp32: '', q8: '_quantized' })) {
        const graphs = ['encoder_model', 'decoder_model_merged'].map((name) => join('onnx', `${name}${suffix}.onnx`));
        const size = await megabytesOf(...[...graphs, 'tokenizer.json'].map((name) => join(whisper, name)));
        entrants.push(await enter(browser, server.url, { engine: 'transformers.js', variant, threads }, size));
      }
      for (const entrant of inRounds(entrants, rounds)) {
        const turn = await entrant.takeTurn();
        entrant.turns.push(turn);
        progress(`${entrant.engine}, ${entrant.variant}: ${JSON.stringify(turn)}`);
      }
      console.log(`${await browser.version()}, ${cpus()[0]?.model ?? 'unknown CPU'}, ${String(threads)} thread(s)\n`);
      console.log(report(entrants));
    } finally {
      server.close();
    }
  } finally {
    await browser.close();
    await rm(made, { recursive: true });
  }
}
