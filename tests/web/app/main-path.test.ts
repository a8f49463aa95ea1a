// From files to a download, on the sample.
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { preprocess } from 'netfold/data';
import { createSession } from 'netfold/runtime';
import { describeWith } from '../support/environment.js';
import { samplePath, scratchFolders } from '../support/helpers.js';
import { AFFINE_WEIGHTS, affineModel, writeOnnx } from '../support/onnx-writer.js';
import {
  appears,
  button,
  card,
  cellsOf,
  dropPaths,
  expectAccessible,
  openTab,
  pressAndCancel,
  quantize,
  sampleImages,
  save,
  sheet,
  unfold,
  useChromium,
  verdictOf,
} from './support.js';

describeWith(['chromium'], 'the main path of the page', () => {
  const open = useChromium();
  const scratch = scratchFolders();

  async function imagesOnDisk(page, count) {
    const images = await sampleImages(page, count);
    const folder = scratch(images);
    return { folder, paths: Object.keys(images).map((name) => join(folder, name)) };
  }

  test('the sample goes from one click to an int8 file that classifies its images', async () => {
    const page = await open();
    await expectAccessible(page);
    await button(page, 'Try the sample').click();
    await appears(button(page, 'Download int8 .nfm'));

    expect(await card(page, 'Your model').innerText()).toContain('Folded and verified');
    const [before, after] = (await cellsOf(card(page, 'Your model'), 'Operators')).map(Number);
    expect(before).toBe(22); // As onnx counts the file's nodes.
    expect(after).toBeLessThanOrEqual(11);
    expect(await verdictOf(page)).toMatch(/Good to use[^]*3\.\d times smaller[^]*held-out samples/);
    expect(await page.getByRole('group', { name: 'Speed' }).innerText()).toMatch(/[\d.]+ ms[^]*[\d.]+ ms/);
    expect(await page.getByRole('group', { name: 'Agreement' }).innerText()).toMatch(
      /Original\s+[89]\d[.\d]*%\s+int8\s+[89]\d/,
    );

    const file = await save(button(page, 'Download int8 .nfm'), scratch());
    expect(statSync(file).size).toBeLessThan(statSync(samplePath).size / 3);
    const session = await createSession(file);
    expect(session.labels).toEqual(sheet.labels);
    let right = 0;
    for (const [name, png] of Object.entries(await sampleImages(page, 40))) {
      const scores = Array.from(
        (await session.run(await preprocess(session, new Uint8Array(png)))).logits.data as Float32Array,
      );
      right += Number(scores.indexOf(Math.max(...scores)) === parseInt(name));
    }
    expect(right).toBeGreaterThanOrEqual(33);
  });

  test('Quantize can be pressed at once, with the examples given before the model', async () => {
    const page = await open();
    const { paths } = await imagesOnDisk(page, 24);
    expect(await button(page, /^Quantize/).isDisabled()).toBe(true);
    await page.getByLabel('Calibration files').setInputFiles(paths);
    await page.getByLabel('Model file').setInputFiles(samplePath);
    await quantize(page);
    await openTab(page, 'Trade-offs');
    await page.getByText('24 samples', { exact: false }).first().waitFor();
  });

  test('a bad file changes nothing, a cancel loses nothing, and a dropped folder brings its classes', async () => {
    const page = await open();
    const { folder } = await imagesOnDisk(page, 40);
    const junk = join(scratch({ 'junk.onnx': '<html>Not found</html>' }), 'junk.onnx');
    await dropPaths(page, [junk]);
    expect(await page.getByRole('alert').innerText()).toMatch(/Could not open junk\.onnx[^]*HTML/i);
    await expectAccessible(page);

    await dropPaths(page, [samplePath, folder]);
    await page.getByText('40 examples').waitFor();
    await unfold(page, 'Preprocessing');
    await page.getByLabel('Resize').selectOption('stretch');
    await dropPaths(page, [junk]);
    await page.getByRole('alert').waitFor();

    await pressAndCancel(button(page, /^Quantize/), page, 'Quantizing');
    expect(await button(page, /^Download/).count()).toBe(0);
    expect(await card(page, 'Your model').innerText()).toContain('model.onnx');
    expect(await page.getByLabel('Resize').inputValue()).toBe('stretch');

    await quantize(page);
    expect(await page.getByRole('group', { name: 'Agreement' }).innerText()).toMatch(
      /accuracy on \d+ labelled examples/,
    );
    expect((await createSession(await save(button(page, /^Download/), scratch()))).preprocessing).toMatchObject({
      resize: 'stretch',
    });
  });

  test('external data may follow its model, sizes can be pinned, and float16 needs no examples', async () => {
    const page = await open();
    const folder = scratch({ 'affine.onnx': affineModel({ location: 'weights.bin' }), 'weights.bin': AFFINE_WEIGHTS });
    await dropPaths(page, [join(folder, 'affine.onnx')]);
    expect(await page.getByRole('alert').innerText()).toContain('weights.bin');
    await dropPaths(page, [join(folder, 'weights.bin')]);
    await page.getByText('Folded and verified').waitFor();

    await unfold(page, 'Inputs and outputs');
    expect(await card(page, 'Your model').innerText()).toMatch(/with x of 1 × 2[^]*Input[^]*Pin sizes[^]*Output/);
    await page.getByLabel('batch').fill('4');
    await button(page, 'Pin sizes').click();
    await appears(page.getByText('float32, 4 × 3'));

    await unfold(page, 'Options');
    await page.getByLabel('Method').selectOption('float16');
    await quantize(page);
    expect(await verdictOf(page)).toMatch(/^Check it/);
    const session = await createSession(readFileSync(await save(button(page, 'Download float16 .nfm'), folder)));
    expect(session.inputs[0].dims).toEqual([4, 2]);

    await button(page, 'Unpin').click();
    await card(page, 'Result').getByText('before you changed the pinned sizes').waitFor();
    await quantize(page);
    await openTab(page, 'Trade-offs');
    await cellsOf(page, /Variant 1.*x pinned to 4 × 2/);
    await cellsOf(page, /Variant 2.*Timed with x of \d+ × 2/);
  });

  test('a size that is a long formula is shown as dynamic', async () => {
    const page = await open();
    const model = writeOnnx({
      inputs: { left: ['float32', ['rows_on_the_left', 2]], right: ['float32', ['rows_on_the_right', 2]] },
      outputs: { both: ['float32', ['rows', 2]] },
      nodes: [{ op: 'Concat', inputs: ['left', 'right'], output: 'both', integers: { axis: 0 } }],
    });
    await dropPaths(page, [join(scratch({ 'join.onnx': model }), 'join.onnx')]);
    await unfold(page, 'Inputs and outputs');
    expect(await card(page, 'Your model').innerText()).toMatch(/rows_on_the_left × 2[^]*both float32, dynamic × 2/);
  });
});
