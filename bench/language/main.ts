// npm run bench:language: SmolLM2-135M-Instruct in 4 bits beside wllama, interleaved in one Chromium run.
import { mkdtemp, rm, stat, writeFile } from 'node:fs/promises';
import { cpus, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { Command } from 'commander';
import { main as build } from '../../tools/commands/build.js';
import { progress } from '../../tools/lib/process.js';
import { ensureLanguageModels, languageModelFolder } from '../../tools/setup/language-models.js';
import { WLLAMA_VERSION } from '../../tools/setup/wllama.js';
import { launchBrowser } from '../browser.js';
import { count } from '../options.js';
import { measure } from './measure.js';
import { report } from './report.js';

interface Options {
  model?: string;
  rounds: number;
  json?: true;
  build: boolean;
}

async function quantizeInto(folder: string): Promise<string> {
  await ensureLanguageModels(['smollm2-genai']);
  progress('Quantizing SmolLM2');
  // Only now, because it is the built package.
  const { load } = await import('netfold');
  using source = await load(languageModelFolder('smollm2-genai'));
  using quantized = await source.quantize({ mode: 'int4' });
  const path = join(folder, 'model.nfm');
  await writeFile(path, await quantized.save());
  return path;
}

export async function main(args: string[]): Promise<void> {
  const options = new Command('npm run bench:language --')
    .option('--model <file>', "a .nfm of SmolLM2-135M-Instruct, in place of one made with `mode: 'int4'` alone")
    .option('--rounds <count>', 'turns for each contender', count, 9)
    .option('--json', 'print every timing instead of the tables')
    .option('--no-build', 'time what is in dist/')
    .parse(args, { from: 'user' })
    .opts<Options>();
  if (options.build) await build(['optimizer-simd', 'runtime-simd', 'runtime-relaxed', 'runtime-relaxed-threads']);
  await ensureLanguageModels(['smollm2-gguf']);
  const folder = await mkdtemp(join(tmpdir(), 'netfold-bench-'));
  const browser = await launchBrowser();
  try {
    const model = options.model === undefined ? await quantizeInto(folder) : resolve(options.model);
    const { size } = await stat(model);
    const version = (await browser.version()).replace(/.*\//, '');
    const setting = `Chromium ${version}, wllama ${WLLAMA_VERSION}, ${cpus()[0]?.model ?? 'unknown CPU'}`;
    progress('Timing SmolLM2');
    const results = await measure(browser, model, options.rounds, folder);
    console.log(options.json ? JSON.stringify({ setting, ...results }) : `${setting}\n\n${report(results, size)}`);
  } finally {
    await browser.close();
    await rm(folder, { recursive: true });
  }
}
