// Drives the built page as a user would.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { afterAll, afterEach, beforeAll, expect, jest } from '@jest/globals';
import { unzipSync } from 'fflate';
import type { Browser, BrowserContextOptions, Locator, Page } from 'playwright-core';
import { distDir, launchChromium, root, sharedPath } from '../support/environment.js';

/** Only what hangs should run into this, however busy the machine is. */
export const PATIENCE = 240_000;
jest.setTimeout(3 * PATIENCE);

const FAKE_DEVICES = ['--use-fake-device-for-media-stream', '--use-fake-ui-for-media-stream'];

export const sampleDir = join(root, 'web/app/public/sample');
export const sheet = JSON.parse(readFileSync(join(sampleDir, 'images.json'), 'utf8'));

/** Runs `netfold serve` while the suite lasts. */
export function useServer() {
  const server = { url: '' };
  let child;
  beforeAll(async () => {
    child = spawn(process.execPath, [join(distDir, 'cli/main.js'), 'serve', '--port', '0']);
    server.url = String((await once(child.stdout, 'data'))[0]).trim();
  });
  afterAll(() => child.kill());
  return server;
}

/** One Chromium for the suite. A test fails if a page throws, opens a dialog, or asks another origin for anything. */
export function useChromium() {
  const server = useServer();
  let browser: Browser;
  const faults: string[] = [];
  beforeAll(async () => (browser = await launchChromium(FAKE_DEVICES)));
  afterAll(() => browser.close());
  afterEach(() => expect(faults.splice(0)).toEqual([]));

  return async (options: BrowserContextOptions & { url?: string; script?: () => void } = {}) => {
    const { url = server.url, script, ...rest } = options;
    await Promise.all(browser.contexts().map((context) => context.close()));
    const context = await browser.newContext({ serviceWorkers: 'block', reducedMotion: 'reduce', ...rest });
    context.setDefaultTimeout(PATIENCE);
    context.on('request', (request) => {
      const asked = request.url();
      if (/^http/.test(asked) && new URL(asked).origin !== new URL(url).origin) faults.push(`asked for ${asked}`);
    });
    context.on('weberror', (error) => faults.push(`threw ${error.error().stack}`));
    context.on('dialog', (dialog) => {
      if (dialog.type() !== 'beforeunload') faults.push(`opened the dialog ${dialog.message()}`);
      void dialog.dismiss();
    });
    if (script) await context.addInitScript(script);
    const page = await context.newPage();
    await page.goto(url);
    return page;
  };
}

export const button = (page: Page, name: string | RegExp) => page.getByRole('button', { name });
export const card = (page: Page, name: string) => page.getByRole('region', { name, exact: true });
export const openTab = (page: Page, name: string) => page.getByRole('tab', { name }).click();
export const idle = (page: Page) => page.getByRole('progressbar').waitFor({ state: 'detached' });
export const verdictOf = (page: Page) => page.getByRole('status', { name: 'Verdict' }).innerText();
export const groupOf = (page: Page, name: string) => page.getByRole('group', { name, exact: true });

export async function unfold(page: Page, title: string) {
  const summary = page.locator('summary', { hasText: new RegExp(`^\\s*${title}`) });
  if (!(await summary.evaluate((element) => (element.parentElement as HTMLDetailsElement).open))) await summary.click();
}

/** Reloads once the page would no longer ask before leaving, which is when all is stored. */
export async function reload(page: Page) {
  await page.waitForFunction(() => dispatchEvent(new Event('beforeunload', { cancelable: true })));
  await page.reload();
  await page.getByLabel('Model file').waitFor();
}

/** Every `step`th of the shared photos. The name of each starts with its class. */
export function sharedPhotos(step: number, first = 0) {
  const names = readdirSync(sharedPath('photos')).filter((name) => name.endsWith('.jpg'));
  return names.sort().filter((_, i) => i % step === first);
}

export async function commandOf(page: Page) {
  await openTab(page, 'Command line');
  return groupOf(page, 'Command').innerText();
}

/** Runs a command as it is pasted into a shell, and gives its report. A missed budget still writes the file. */
export function runCommand(command: string, cwd: string, node = process.execPath) {
  const script = `netfold() { "${node}" "${join(distDir, 'cli/main.js')}" "$@" --json || [ $? = 1 ]; }\n${command}`;
  return JSON.parse(execFileSync('sh', ['-c', script], { cwd, stdio: 'pipe', encoding: 'utf8', maxBuffer: 2 ** 26 }));
}

/** Presses the button, and then Cancel as soon as the dock shows these words. In the page, so that the work cannot end first. */
export async function pressAndCancel(trigger: Locator | (() => Promise<unknown>), page: Page, words: string) {
  await page.evaluate((words) => {
    const dock = document.querySelector('aside')!;
    const observer = new MutationObserver(() => {
      const toast = dock.querySelector('progress')?.closest('.toast');
      if (!toast?.textContent!.includes(words)) return;
      observer.disconnect();
      toast.querySelector('button')!.click();
    });
    observer.observe(dock, { subtree: true, childList: true, characterData: true });
  }, words);
  await (typeof trigger === 'function' ? trigger() : trigger.click());
  await page.getByText('Cancelled').waitFor();
  await idle(page);
}

/** Waits for the element, but fails at once, with the page's own words, if it reports a failure. */
export async function appears(locator: Locator) {
  const alert = locator.page().getByRole('alert');
  await locator.or(alert).first().waitFor();
  expect(await alert.allInnerTexts()).toEqual([]);
}

export async function cellsOf(scope: Page | Locator, title: string | RegExp) {
  const page = 'page' in scope ? scope.page() : scope;
  const header = page.getByRole('rowheader', { name: title, exact: true });
  await scope.getByRole('row').filter({ has: header }).waitFor();
  return scope.getByRole('row').filter({ has: header }).getByRole('cell').allInnerTexts();
}

/** Drags files or folders in from the desktop, as the browser sees it. */
export async function dropPaths(page: Page, files: string[], at = { x: 20, y: 300 }) {
  await page.getByLabel('Model file').waitFor();
  const session = await page.context().newCDPSession(page);
  for (const type of ['dragEnter', 'dragOver', 'drop'] as const) {
    await session.send('Input.dispatchDragEvent', { type, ...at, data: { items: [], files, dragOperationsMask: 1 } });
  }
}

/** Presses the button, and saves what it downloads in the folder. */
export async function save(trigger: Locator, folder: string) {
  const [download] = await Promise.all([trigger.page().waitForEvent('download'), trigger.click()]);
  const path = join(folder, download.suggestedFilename());
  await download.saveAs(path);
  return path;
}

/** Saves the recipe with its files, and unpacks it in the folder. */
export async function unpackRecipe(page: Page, folder: string) {
  const archive = readFileSync(await save(button(page, /^Save .*zip$/), folder));
  for (const [name, bytes] of Object.entries(unzipSync(archive))) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), bytes);
  }
  return folder;
}

export async function quantize(page: Page, trigger = button(page, /^Quantize/)) {
  await trigger.click();
  await idle(page);
  await appears(button(page, /^Download/));
}

/** The first of the sample's images, as `class/N.png` files. `page` is Playwright's or Puppeteer's. */
export async function sampleImages(page, count: number): Promise<Record<string, Buffer>> {
  const pngs: string[] = await page.evaluate(
    async ({ count, tile, columns }) => {
      const image = await createImageBitmap(await (await fetch('sample/images.png')).blob());
      const canvas = Object.assign(document.createElement('canvas'), { width: tile, height: tile });
      return Array.from({ length: count }, (_, i) => {
        canvas.getContext('2d')!.drawImage(image, -(i % columns) * tile, -Math.floor(i / columns) * tile);
        return canvas.toDataURL().split(',')[1];
      });
    },
    { count, tile: sheet.tile, columns: sheet.columns },
  );
  return Object.fromEntries(pngs.map((png, i) => [`${sheet.classes[i]}/${i}.png`, Buffer.from(png, 'base64')]));
}

const axeSource = readFileSync(createRequire(import.meta.url).resolve('axe-core/axe.min.js'), 'utf8');

export async function expectAccessible(page: Page) {
  await page.evaluate(`if (!window.axe) { ${axeSource} }`);
  const violations: any[] = await page.evaluate(
    'axe.run({ resultTypes: ["violations"] }).then((results) => results.violations)',
  );
  const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
  expect(serious.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`)).toEqual([]);
}
