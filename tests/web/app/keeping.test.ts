// Nothing that the user gave is lost, and nothing passes to where it does not belong.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from '@jest/globals';
import { load } from 'netfold';
import type { Page } from 'playwright-core';
import { describeWith } from '../support/environment.js';
import { samplePath, scratchFolders } from '../support/helpers.js';
import {
  appears,
  button,
  card,
  cellsOf,
  commandOf,
  dropPaths,
  idle,
  openTab,
  pressAndCancel,
  quantize,
  reload,
  runCommand,
  sampleImages,
  save,
  sheet,
  unfold,
  unpackRecipe,
  useChromium,
  verdictOf,
} from './support.js';

describeWith(['chromium'], 'the work on the page', () => {
  const open = useChromium();
  const scratch = scratchFolders();
  let page: Page;
  let project: string;
  const inProject = (...names) => names.map((name) => join(project, name));
  const hasExamples = (count) => card(page, 'Your examples').getByText(`${count} examples`).waitFor();

  beforeAll(async () => {
    page = await open();
    const pictures = Object.values(await sampleImages(page, 12));
    project = scratch({
      ...Object.fromEntries(pictures.map((png, i) => [`${'abc'[i % 3]}/${Math.floor(i / 3)}.png`, png])),
      'first.onnx': readFileSync(samplePath),
      'second.onnx': readFileSync(samplePath),
      'holiday.bin': Buffer.alloc(5e6),
      'labels.txt': sheet.labels.join('\n'),
      'table.csv': `file,label\n0.png,${sheet.labels[sheet.classes[0]]}\n1.png,${sheet.labels[sheet.classes[3]]}\n`,
    });
  });

  test('photos of one name from two folders are both kept, and the same photo twice counts once', async () => {
    for (const folder of ['a', 'b', 'a']) {
      await page
        .getByLabel('Calibration files')
        .setInputFiles(inProject(...[0, 1, 2, 3].map((i) => `${folder}/${i}.png`)));
      await idle(page);
    }
    await hasExamples(8);
  });

  test("the sample puts the user's photos aside, and their own model gets them back", async () => {
    await pressAndCancel(button(page, 'Try a detector'), page, 'Quantizing');
    await hasExamples(100);
    await button(page, 'Back to your 8 examples').waitFor();
    await dropPaths(page, inProject('first.onnx', 'holiday.bin', 'labels.txt'));
    await hasExamples(8);
  });

  test("an unrelated file does not count as the model's size", async () => {
    expect((await cellsOf(card(page, 'Your model'), 'Size'))[0]).toBe('623 kB');
  });

  test('Cancel keeps photos that were dropped during the run, and says what it stopped', async () => {
    // The worker's script is held back, so that the run lasts for as long as the test needs.
    await pressAndCancel(button(page, /^Quantize/), page, 'Quantizing');
    let release;
    const held = new Promise((resolve) => (release = resolve));
    await page.context().route('**/workshop.worker*', (route) => held.then(() => route.continue().catch(() => {})));
    await button(page, /^Quantize/).click();
    await dropPaths(page, inProject('c'));
    await hasExamples(12);
    await button(page, 'Cancel').click();
    await page.getByText('You stopped quantizing, which changed nothing').waitFor();
    await hasExamples(12);

    await button(page, /^Quantize/).click();
    await dropPaths(page, inProject('holiday.bin'));
    await page.getByText('1 file not used').waitFor();
    release();
    await appears(button(page, /^Download/));
    expect(await verdictOf(page)).toMatch(/is 3\.\d times smaller/);
  });

  test('Cancel keeps the model that was being replaced, even in the last step', async () => {
    await pressAndCancel(() => dropPaths(page, inProject('second.onnx')), page, 'Measuring speed');
    expect(await card(page, 'Your model').innerText()).toContain('first.onnx');
    expect(await button(page, /^Download/).count()).toBe(1);
  });

  test('photos that are given again leave the result up to date', async () => {
    await page.getByLabel('Calibration files').setInputFiles(inProject('a/0.png', 'b/0.png'));
    await idle(page);
    await hasExamples(12);
    expect(await page.getByText('Out of date').count()).toBe(0);
  });

  test('all of it survives a reload', async () => {
    await openTab(page, 'Trade-offs');
    await quantize(page, button(page, 'Meet this budget'));
    await unfold(page, 'Options');
    await page.getByLabel('Weight rounding').selectOption('compensated');
    const snapshot = async () => [
      await verdictOf(page),
      await commandOf(page),
      await card(page, 'Result').getByText('Out of date').locator('..').innerText(),
      readFileSync(await save(button(page, /^Download/), scratch())).toString('base64'),
    ];
    const before = await snapshot();
    await reload(page);
    expect(await snapshot()).toEqual(before);
    await hasExamples(12);
    await card(page, 'Test').getByRole('group', { name: 'Answer of int8' }).waitFor();
  });

  test("the last model's labels and budget do not pass to the next, and one can go back to it", async () => {
    await page.getByLabel('Model file').setInputFiles(inProject('second.onnx'));
    await button(page, 'Back to first.onnx').waitFor();
    expect(await button(page, /^Download/).count()).toBe(0);
    await unfold(page, 'Options');
    await page.getByLabel('Method').selectOption('dynamic');
    await quantize(page);
    expect(await commandOf(page)).not.toMatch(/--labels|--min-score|--rounding/);
    const file = await save(button(page, /^Download/), scratch());
    expect(file).toMatch(/second\.dynamic-int8\.nfm$/);
    expect((await load(file)).labels).toBeUndefined();

    await button(page, 'Back to first.onnx').click();
    expect(await commandOf(page)).toMatch(/--min-score[^]*--labels labels\.txt/);
  });

  test('it can be cleared', async () => {
    await button(page, 'Clear everything').click();
    const countFiles = async () => {
      const opened = indexedDB.open('netfold /');
      await new Promise((resolve) => (opened.onsuccess = resolve));
      const counted = opened.result.transaction('files').objectStore('files').count();
      await new Promise((resolve) => (counted.onsuccess = resolve));
      return counted.result;
    };
    await reload(page);
    expect(await page.evaluate(countFiles)).toBe(0);
    await button(page, 'Try the sample').waitFor();
  });

  test('the command has the preset and the labels though nothing was calibrated', async () => {
    await dropPaths(page, inProject('first.onnx', 'labels.txt'));
    await unfold(page, 'Preprocessing');
    await page.getByLabel('Preset').selectOption('inception');
    runCommand(await commandOf(page), project);
    const fromPage = await save(button(page, 'Save first.folded.nfm'), scratch());
    expect(readFileSync(join(project, 'first.folded.nfm')).equals(readFileSync(fromPage))).toBe(true);
    expect(await load(fromPage)).toMatchObject({ labels: sheet.labels, preprocessing: { mean: [127.5] } });
  });

  test('with a list of classes and a table of files, the command keeps the order of the list', async () => {
    await dropPaths(page, inProject('a', 'table.csv'));
    await page.locator('summary', { hasText: 'labels.txt, table.csv' }).waitFor();
    await quantize(page);
    const folder = await unpackRecipe(page, scratch());
    const { report } = runCommand(await commandOf(page), folder);
    expect((await load(join(folder, 'first.int8.nfm'))).labels).toEqual(sheet.labels);
    expect(report.quantization.verdict.accuracy.samples).toBe(2);
    expect(await card(page, 'Result').innerText()).toContain('accuracy on 2 labelled examples');
  });

  test('the report does not name an example that got no label, and keeps the lines of its command', async () => {
    expect(await card(page, 'Result').innerText()).toContain('2.png');
    const report = await page.context().newPage();
    await report.setContent(readFileSync(await save(button(page, 'Save first.int8.html'), scratch()), 'utf8'));
    const text = await report.locator('body').innerText();
    expect(text).toMatch(/Not every example got a label[^]*netfold optimize first\.onnx \\\n {2}--output/);
    expect(text).not.toContain('.png');
  });

  test.each([
    ['refuses', () => Object.defineProperty(window, 'indexedDB', { get: () => JSON.parse('refused') })],
    [
      'is full',
      () =>
        (IDBObjectStore.prototype.put = () => {
          throw new DOMException('', 'QuotaExceededError');
        }),
    ],
  ])('where storage %s, the page says so and asks before leaving', async (words, script) => {
    const page = await open({ script });
    await page.getByLabel('Calibration files').setInputFiles(inProject('a/0.png'));
    await page.getByText(new RegExp(`will not survive a reload.*${words}`)).click();
    const asked = page.waitForEvent('dialog');
    await page.evaluate(() => void setTimeout(() => location.reload()));
    expect((await asked).type()).toBe('beforeunload');
  });
});
