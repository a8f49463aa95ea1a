// What the benchmarks in Chromium share.
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import puppeteer, { type Browser } from 'puppeteer-core';
import ts from 'typescript';
import { chromiumPath } from '../tools/lib/chromium.js';

/** Puppeteer, because Playwright always has the browser record every response, which doubles a download's time. */
export function launchBrowser(): Promise<Browser> {
  const args = ['--no-sandbox', '--disable-gpu', '--disable-quic'];
  return puppeteer.launch({ executablePath: chromiumPath(), args, networkEnabled: false, protocolTimeout: 0 });
}

/** Writes a page's script into `folder` as JavaScript, and gives its path. */
export async function compilePage(script: string, folder: string): Promise<string> {
  const source = await readFile(script, 'utf8');
  const path = join(folder, 'page.js');
  await writeFile(path, ts.transpile(source, { target: ts.ScriptTarget.ES2022, module: ts.ModuleKind.ES2022 }));
  return path;
}

/** In order and backwards by turns. */
export function* inRounds<T>(items: T[], rounds: number): Generator<T> {
  for (let round = 0; round < rounds; round++) yield* round % 2 === 0 ? items : items.toReversed();
}
