// Playwright needs a Firefox of its own making. Puppeteer drives the stock one, over WebDriver BiDi.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { preprocess } from 'netfold/data';
import { createPredictor } from 'netfold/predict';
import { createSession } from 'netfold/runtime';
import puppeteer, { type Browser } from 'puppeteer-core';
import { OPEN_PAGE } from '../support/browsers.js';
import { describeWith, firefoxPath } from '../support/environment.js';
import { samplePath, scratchFolders } from '../support/helpers.js';
import { PATIENCE, sampleImages, useServer } from './support.js';

describeWith(['firefox'], 'the page in Firefox', () => {
  const server = useServer();
  const scratch = scratchFolders();
  const downloads = scratch();
  let browser: Browser;

  beforeAll(async () => {
    const extraPrefsFirefox = {
      'browser.download.folderList': 2,
      'browser.download.dir': downloads,
      'ui.prefersReducedMotion': 1,
    };
    browser = await puppeteer.launch({
      browser: 'firefox',
      executablePath: firefoxPath,
      extraPrefsFirefox,
      timeout: PATIENCE,
    });
  });
  afterAll(() => browser?.close());

  test('a model and examples become an int8 file that runs', async () => {
    const page = await browser.newPage();
    page.setDefaultTimeout(PATIENCE);
    await page.goto(server.url);
    const images = await sampleImages(page, 24);
    const folder = scratch(images);
    const input = (label) =>
      page.waitForSelector(`::-p-xpath(//input[@id=//label[.="${label}"]/@for])`) as Promise<any>;
    await (await input('Model file')).uploadFile(samplePath);
    await (await input('Calibration files')).uploadFile(...Object.keys(images).map((name) => join(folder, name)));
    await (await page.waitForSelector('button:enabled::-p-text(Quantize)'))!.press('Enter');

    const outcome = await page.waitForSelector('[role=alert], [aria-label=Verdict]');
    expect(await outcome!.evaluate((element) => element.textContent)).toMatch(/smaller.*top class/);
    await (await page.waitForSelector('button::-p-text(Download int8 .nfm)'))!.press('Enter');
    const file = join(downloads, 'model.int8.nfm');
    // Firefox makes an empty file first, and puts the finished one in its place.
    for (let left = PATIENCE; left > 0 && !(existsSync(file) && readFileSync(file).length > 0); left -= 100)
      await sleep(100);

    const session = await createSession(file);
    const scores = Array.from(
      (await session.run(await preprocess(session, join(folder, '1/2.png')))).logits.data as Float32Array,
    );
    expect(scores.indexOf(Math.max(...scores))).toBe(1);

    await page.waitForFunction(() => dispatchEvent(new Event('beforeunload', { cancelable: true })));
    await page.reload();
    await page.waitForSelector('[aria-label="Answer of int8"]');
  });
});

/** Runs in the page: gives it the detector and 24 pictures, presses the buttons, and returns the verdict and the file. */
async function mainPath() {
  const until = async (find) => {
    while (!find()) await new Promise((resolve) => setTimeout(resolve, 200));
    return find();
  };
  const named = (selector, text) =>
    [...document.querySelectorAll(selector)].find((each) => each.textContent.includes(text));
  const give = async (label, files) => {
    const input = (await until(() => named('label', label))).control;
    const transfer = new DataTransfer();
    for (const file of files) transfer.items.add(file);
    input.files = transfer.files;
    input.dispatchEvent(new Event('change'));
  };
  const get = async (name) => (await fetch(`detector/${name}`)).blob();
  const sheet = await createImageBitmap(await get('images.jpg'));
  const pictures = Array.from({ length: 24 }, async (_, i) => {
    const canvas = new OffscreenCanvas(128, 96);
    canvas.getContext('2d').drawImage(sheet, -128 * (i % 10), -96 * Math.floor(i / 10));
    return new File([await canvas.convertToBlob()], `${i}.png`);
  });
  await give('Model file', [new File([await get('model.onnx')], 'shapes.onnx')]);
  await give('Calibration files', await Promise.all(pictures));
  (await until(() => named('button:enabled', 'Quantize'))).click();
  const outcome = await until(() => document.querySelector('[role=alert], [aria-label=Verdict]'));
  if (outcome.matches('[role=alert]')) return { verdict: outcome.textContent };
  const boxes = await until(() => document.querySelector('#test [aria-label="Answer of int8"] .boxes'));

  let href;
  HTMLAnchorElement.prototype.click = function () {
    href = this.href;
  };
  named('button', 'Download int8 .nfm').click();
  const bytesOf = async (blob) => [...new Uint8Array(await blob.arrayBuffer())];
  const [file, picture] = await Promise.all([fetch(href).then(bytesOf), pictures[0].then(bytesOf)]);
  return { verdict: outcome.textContent, boxes: boxes.children.length, file, picture };
}

describeWith(['webkit'], 'the page in WebKit', () => {
  const server = useServer();

  test('a detector and pictures become an int8 file that finds the boxes shown', async () => {
    const page = await OPEN_PAGE.webkit(server.url);
    const { verdict, boxes, file, picture } = await page.evaluate(`(${mainPath})()`).finally(page.close);
    expect(verdict).toMatch(/smaller.*of the boxes/);
    const predictor = await createPredictor(Uint8Array.from(file));
    expect(boxes).toBeGreaterThan(0);
    expect((await predictor.predict(Uint8Array.from(picture))).boxes).toHaveLength(boxes);
  });
});
