import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { createPredictor } from 'netfold/predict';
import { describeWith, python, sharedPath } from '../support/environment.js';
import { scratchFolders } from '../support/helpers.js';
import { folderOf } from '../torch/suite.js';
import { button, quantize, save, useChromium } from './support.js';

const LONG = 900_000;
const folder = python && (await folderOf('pretrained'));

describeWith(['chromium', 'shared', 'python'], 'a pretrained .pt2 on the page', () => {
  const open = useChromium();
  const scratch = scratchFolders();

  test(
    'ResNet-18 and photos give an int8 file that knows other photos',
    async () => {
      const model = join(folder, 'resnet18.pt2');
      const photos = readdirSync(sharedPath('photos'))
        .filter((name) => name.endsWith('.jpg'))
        .sort();
      const every = (step, first) => photos.filter((_, i) => i % step === first);
      const page = await open();
      page.setDefaultTimeout(LONG);
      await page.getByLabel('Model file').setInputFiles(model);
      await page.getByLabel('Calibration files').setInputFiles(every(50, 0).map((name) => sharedPath('photos', name)));
      await quantize(page);
      const file = await save(button(page, 'Download int8 .nfm'), scratch());
      expect(statSync(file).size).toBeLessThan(statSync(model).size / 3);

      // The name of each photo starts with its class.
      using predictor = await createPredictor(file);
      let right = 0;
      for (const name of every(50, 1)) {
        const { classes } = await predictor.predict(sharedPath('photos', name));
        right += Number(classes[0].index === parseInt(name));
      }
      expect(right).toBeGreaterThanOrEqual(12);
    },
    LONG,
  );
});
