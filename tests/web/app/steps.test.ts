// See, judge, test and take. The tests share one page, on which the sample model is quantized once.
import { copyFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from '@jest/globals';
import { load } from 'netfold';
import { createPredictor } from 'netfold/predict';
import type { Page } from 'playwright-core';
import { describeWith } from '../support/environment.js';
import { samplePath, scratchFolders } from '../support/helpers.js';
import {
  appears,
  button,
  card,
  cellsOf,
  commandOf,
  groupOf,
  pressAndCancel,
  runCommand,
  dropPaths,
  expectAccessible,
  idle,
  openTab,
  quantize,
  sampleImages,
  save,
  sheet,
  unfold,
  useChromium,
} from './support.js';

describeWith(['chromium'], 'the steps of the page', () => {
  const open = useChromium();
  const scratch = scratchFolders();
  let page: Page;
  /** A user's project: the model and a folder of examples. */
  let project: string;
  const trouser = () => join(project, 'clothes/1/2.png');

  beforeAll(async () => {
    page = await open();
    const images = Object.entries(await sampleImages(page, 40)).map(([name, png]) => [`clothes/${name}`, png]);
    project = scratch({
      ...Object.fromEntries(images),
      'clothes/labels.txt': sheet.labels.join('\n'),
      'clothes/0/torn.png': 'torn',
    });
    copyFileSync(samplePath, join(project, 'model.onnx'));
    await page.getByLabel('Model file').setInputFiles(samplePath);
    await page.getByLabel('Folder').setInputFiles(join(project, 'clothes'));
    await quantize(page);
  });

  test('the graph shows what fused into what, with weights and quantization', async () => {
    await page.getByLabel('Search the graph').fill('stem.0.1');
    const details = card(page, 'Node');
    await details.getByText('Fused from 3 nodes').waitFor();
    expect(await details.innerText()).toMatch(/BatchNorm[^]*int8 16 × 3 × 3 × 1[^]*16 scales/);
    await page.getByRole('radio', { name: 'Original' }).check();
    await details.getByRole('heading', { name: 'From', exact: true }).waitFor();
    await expectAccessible(page);
  });

  test("the graph's search knows what people call operators", async () => {
    for (const [words, count] of [
      ['batch norm', 6],
      ['convolution', 6],
      ['fully connected', 1],
    ] as const) {
      await page.getByLabel('Search the graph').fill(words);
      await card(page, 'Inside').getByText(`1 of ${count}`).waitFor();
    }
  });

  test("a field shows the value in use, and PyTorch's mean and deviation work", async () => {
    await unfold(page, 'Preprocessing');
    async function enter(label, text) {
      await page.getByLabel(label).fill(text);
      await page.getByLabel(label).press('Enter');
      return page.getByLabel(label).inputValue();
    }
    expect(await enter('Share kept by the crop', '7')).toBe('1');
    await page.getByText(/Not applied.*from 0\.1 to 1/).waitFor();
    expect(await enter('Then divide by (std)', '0')).toBe('255');
    expect(await page.getByText('Out of date').count()).toBe(0);
    expect(await enter('Subtract (mean)', '[0.485]')).toBe('123.675');
    expect(await enter('Then divide by (std)', '0.229')).toBe('58.395');
  });

  test('after a change, all that shows the result is marked, and still shows what its file does', async () => {
    const answer = (name) => card(page, 'Test').getByRole('group', { name: `Answer of ${name}` });
    for (const name of ['Result', 'Inside', 'Test', 'Take']) {
      expect(await card(page, name).innerText()).toMatch(/Out of date.*before you changed the preprocessing/);
    }
    expect(await page.locator('.verdict.good').count()).toBe(0);
    await expectAccessible(page);

    const predictor = await createPredictor(await save(button(page, /^Download.*earlier settings/), scratch()));
    expect(predictor.preprocessing).toMatchObject({ mean: [0], std: [255] });
    await page.getByLabel('Test a file').setInputFiles(trouser());
    await card(page, 'Test').getByText('2.png', { exact: true }).waitFor();
    const { classes } = await predictor.predict(trouser());
    expect(await answer('int8').getByRole('listitem').first().innerText()).toContain(classes[0].label);

    const asMade = await answer('Original').innerText();
    await page.getByRole('radio', { name: 'As now set up' }).check();
    await answer('int8').waitFor({ state: 'detached' });
    expect(await answer('Original').innerText()).not.toBe(asMade);

    await button(page, 'Restore its settings').click();
    expect(await page.getByLabel('Subtract (mean)').inputValue()).toBe('0');
    expect(await page.getByText('Out of date').count()).toBe(0);
  });

  test('a budget leaves the other options as they are', async () => {
    await openTab(page, 'Checks');
    expect(await card(page, 'Result').innerText()).toContain('Skipped 0/torn.png');
    await page.getByLabel('Share kept by the crop').fill('0.9');
    await page.getByLabel('Share kept by the crop').press('Enter');
    await unfold(page, 'Options');
    await page.getByLabel('Activation ranges').selectOption('min-max');

    await openTab(page, 'Trade-offs');
    await page.getByRole('slider').fill('0.85');
    await quantize(page, button(page, 'Meet this budget'));
    expect(await page.getByLabel('Activation ranges').inputValue()).toBe('min-max');
    expect((await cellsOf(page, /Variant 2.*layers in int8.*budget of 85%.*minimum and maximum/))[2]).toMatch(
      /% the same$/,
    );
    await page.getByRole('img', { name: 'Size, speed and accuracy' }).waitFor();
    await expectAccessible(page);
  });

  test('the layer that hurts most can be kept in float, but not by a run that is cancelled', async () => {
    await openTab(page, 'Layers');
    await page.getByRole('img', { name: /^Histogram of/ }).waitFor();
    const worst = groupOf(page, 'Layers').getByRole('row').nth(1);
    expect(await worst.innerText()).toMatch(/int8[^]*[1-9]\d[.\d]*%[^]*ms → .* ms/);
    await pressAndCancel(worst.getByRole('button', { name: /^Keep in float/ }), page, 'Quantizing');
    expect(await page.getByText(/kept in float|Out of date/).count()).toBe(0);

    await quantize(page, worst.getByRole('button', { name: /^Keep in float/ }));
    await page.getByText('Variant 3 of 3').waitFor();
    expect(await worst.innerText()).toMatch(/float[^]*as you chose[^]*Undo/);
    await expectAccessible(page);
  });

  test('a pass can be switched off, and the kept layer stays', async () => {
    const operators = async () => Number((await cellsOf(card(page, 'Your model'), 'Operators'))[1]);
    const folded = await operators();
    await openTab(page, 'Passes');
    await page.getByRole('checkbox', { name: /^fuse-clamp/ }).uncheck();
    await idle(page);
    expect(await operators()).toBeGreaterThan(folded);
    expect(await card(page, 'Result').innerText()).toContain('before you changed the passes.');
    await expectAccessible(page);
    await quantize(page, button(page, 'Make it again'));
    await page.getByText('as you chose').waitFor();
  });

  test('both models answer side by side: on a changed example, a dropped file and the live camera', async () => {
    await openTab(page, 'Most changed');
    const changed = card(page, 'Result').getByRole('link').first();
    const name = await changed.innerText();
    await changed.click();
    await card(page, 'Test').getByText(name).waitFor();

    const { x, y } = (await card(page, 'Test').boundingBox())!;
    await dropPaths(page, [trouser()], { x: x + 200, y: y + 30 });
    await card(page, 'Test').getByText('2.png', { exact: true }).waitFor();
    for (const model of ['Original', 'int8']) {
      expect(
        await card(page, 'Test')
          .getByRole('group', { name: `Answer of ${model}` })
          .getByRole('listitem')
          .first()
          .innerText(),
      ).toMatch(/^Trouser/);
    }

    await button(page, 'Go live').click();
    await appears(page.getByText('Live camera'));
    await button(page, 'Stop').click();
    await card(page, 'Test').getByText('2.png', { exact: true }).waitFor();
  });

  test('the command and the settings file repeat the recipe, with two labels files too', async () => {
    const shouted = sheet.labels.map((label) => label.toUpperCase());
    writeFileSync(join(project, 'names.txt'), shouted.join('\n'));
    await unfold(page, 'Labels');
    await page.getByLabel('Choose labels').setInputFiles(join(project, 'names.txt'));
    await page.getByText('before you changed the labels').first().waitFor();
    await quantize(page);
    const command = await commandOf(page);
    expect(command).toMatch(
      /--skip fuse-clamps[^]*--calibrate clothes\/[^]*--min-score 0.85[^]*--float [^]*--crop-fraction 0\.9/,
    );

    const outline = (model) => [
      model.labels,
      model.preprocessing,
      model.summary().values.map(({ type, dims }) => [type, dims]),
    ];
    const fromPage = await load(await save(button(page, /^Download/), scratch()));
    expect(fromPage.labels).toEqual(shouted);
    await save(button(page, 'Save model.int8.netfold.json'), project);
    for (const line of [command, 'netfold optimize model.onnx --config model.int8.netfold.json']) {
      rmSync(join(project, 'model.int8.nfm'), { force: true });
      runCommand(line, project);
      expect(outline(await load(join(project, 'model.int8.nfm')))).toEqual(outline(fromPage));
    }
  });

  test('going back to a variant restores its recipe, and a settings file restores another', async () => {
    const latest = await commandOf(page);
    await openTab(page, 'Trade-offs');
    await page.getByRole('radio', { name: 'Variant 1' }).check();
    expect(await page.getByRole('checkbox', { name: /^fuse-clamp/ }).isChecked()).toBe(true);
    expect(await page.getByLabel('Activation ranges').inputValue()).toBe('auto');
    expect(await page.getByLabel('Share kept by the crop').inputValue()).toBe('1');
    expect(await commandOf(page)).toMatch(/--labels clothes\/labels\.txt$/);
    expect(await page.getByText('Out of date').count()).toBe(0);

    await dropPaths(page, [join(scratch({ 'netfold.json': '{"observer": "best"}' }), 'netfold.json')]);
    expect(await page.getByRole('alert').innerText()).toMatch(/"observer".*Expected one of/);
    await dropPaths(page, [join(project, 'model.int8.netfold.json')]);
    await page.getByText('are applied').waitFor();
    await dropPaths(page, [join(project, 'names.txt')]);
    await page.locator('summary', { hasText: 'names.txt' }).waitFor();
    await page.getByLabel('Time each layer').check();
    await quantize(page);
    expect((await commandOf(page)).replace('  --tune \\\n', '')).toBe(latest);
  });

  test('tuning says what it changed and gained', async () => {
    expect(await card(page, 'Result').innerText()).toMatch(
      /Tuning (found a faster kernel for .* from .* ms to .* ms|changed no kernel)/,
    );
  });

  test('the ONNX and the folded model load again, and the report stands alone', async () => {
    const folder = scratch();
    expect((await load(await save(button(page, 'Save model.int8.onnx'), folder))).format).toBe('onnx');
    expect((await load(await save(button(page, 'Save model.folded.nfm'), folder))).labels![1]).toBe('TROUSER');
    const report = readFileSync(await save(button(page, 'Save model.int8.html'), folder), 'utf8');
    expect(report).toMatch(/Folded and verified[^]*Layers[^]*Variants tried[^]*<pre>netfold optimize/);
    expect(report).not.toMatch(/\.png|clothes/);
    expect(report).not.toMatch(/<script|<link|<img|url\(/);
  });

  test('it fits a phone, and the dark theme is legible', async () => {
    await page.setViewportSize({ width: 360, height: 740 });
    await button(page, 'Use the dark theme').click();
    await openTab(page, 'Layers');
    await openTab(page, 'Graph');
    const overflowing = () =>
      page.evaluate(
        () =>
          [...document.querySelectorAll('html, .table')].filter((each) => each.scrollWidth > each.clientWidth).length,
      );
    expect(await overflowing()).toBe(0);
    await openTab(page, 'Trade-offs');
    expect(await overflowing()).toBe(0);
    expect(await page.evaluate(() => getComputedStyle(document.documentElement).colorScheme)).toBe('dark');
    await expectAccessible(page);
  });
});
