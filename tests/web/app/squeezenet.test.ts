// A model whose shapes suggest the wrong preprocessing.
import { expect, test } from '@jest/globals';
import { load } from 'netfold';
import { createPredictor } from 'netfold/predict';
import { describeWith, sharedPath } from '../support/environment.js';
import { scratchFolders } from '../support/helpers.js';
import { button, cellsOf, quantize, save, sharedPhotos, unfold, useChromium } from './support.js';

describeWith(['chromium', 'shared'], 'SqueezeNet on the page', () => {
  const open = useChromium();
  const scratch = scratchFolders();
  const model = sharedPath('models', 'squeezenet_fp32.onnx');
  const photos = (step) => sharedPhotos(step).map((name) => sharedPath('photos', name));

  test('with 50 photos and no setting touched, its file classifies other photos as well as with the right preset', async () => {
    const page = await open();
    // However fast the machine is, a page that never touches WebAssembly itself cannot be frozen by it.
    await page.evaluate(() => delete (globalThis as any).WebAssembly);
    await page.getByLabel('Model file').setInputFiles(model);
    await page.getByLabel('Calibration files').setInputFiles(photos(20));
    await quantize(page);
    await unfold(page, 'Preprocessing');
    expect((await cellsOf(page, /^caffe/))[1]).toBe('Best');
    expect((await cellsOf(page, /^imagenet/))[1]).toBe('Far worse');

    async function countRight(predictor) {
      let right = 0;
      for (const name of sharedPhotos(20, 7)) {
        right += Number((await predictor.predict(sharedPath('photos', name))).classes[0].index === parseInt(name));
      }
      return right;
    }
    const known = await createPredictor(await (await (await load(model)).optimize()).save(), {
      preprocessing: 'caffe',
    });
    const downloaded = await createPredictor(await save(button(page, 'Download int8 .nfm'), scratch()));
    expect(downloaded.preprocessing).toEqual(known.preprocessing);
    const expected = await countRight(known);
    expect(expected).toBeGreaterThan(20);
    expect(await countRight(downloaded)).toBeGreaterThanOrEqual(expected - 2);
  });

  test('a way to resize that was chosen first is kept, and the fields show the scaling that is then found', async () => {
    const page = await open();
    await page.getByLabel('Model file').setInputFiles(model);
    await unfold(page, 'Preprocessing');
    await page.getByLabel('Resize').selectOption('letterbox');
    await page.getByLabel('Calibration files').setInputFiles(photos(100));
    await cellsOf(page, /^caffe/);
    expect(await page.getByLabel('Resize').inputValue()).toBe('letterbox');
    expect(await page.getByLabel('Then divide by (std)').inputValue()).toBe('1, 1, 1');
  });
});
