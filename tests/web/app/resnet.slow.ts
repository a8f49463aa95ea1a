// Real models and real photos. NETFOLD_PAGE_MODEL=resnet50 takes the larger model, which needs a few minutes.
import { readdirSync, statSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { preprocess } from 'netfold/data';
import { createSession } from 'netfold/runtime';
import { describeWith, modelPath, sharedPath } from '../support/environment.js';
import { scratchFolders } from '../support/helpers.js';
import { button, quantize, save, useChromium, verdictOf } from './support.js';

const MODEL = process.env.NETFOLD_PAGE_MODEL ?? 'resnet18';
const LONG = 900_000;

describeWith(['chromium', 'shared', 'models'], 'a pretrained ResNet on the page', () => {
  const open = useChromium();
  const scratch = scratchFolders();

  test(
    `${MODEL} and 100 photos give an int8 file that the runtime runs`,
    async () => {
      const photos = readdirSync(sharedPath('photos'))
        .filter((name) => name.endsWith('.jpg'))
        .sort();
      const page = await open();
      page.setDefaultTimeout(LONG);
      // However fast the machine is, a page that never touches WebAssembly itself cannot be frozen by it.
      await page.evaluate(() => delete (globalThis as any).WebAssembly);
      await page.getByLabel('Model file').setInputFiles(modelPath(MODEL));
      await page
        .getByLabel('Calibration files')
        .setInputFiles(photos.filter((_, i) => i % 10 === 0).map((name) => sharedPath('photos', name)));
      await quantize(page);

      expect(Number(/top class ([\d.]+)%/.exec(await verdictOf(page))?.[1])).toBeGreaterThanOrEqual(90);
      const file = await save(button(page, 'Download int8 .nfm'), scratch());
      expect(statSync(file).size).toBeLessThan(statSync(modelPath(MODEL)).size / 3);

      // Photos that took no part in calibration. The name of each starts with its class.
      const session = await createSession(file);
      let right = 0;
      for (const name of photos.filter((_, i) => i % 50 === 1)) {
        const { logits } = await session.run(await preprocess(session, sharedPath('photos', name)));
        const scores = Array.from(logits.data as Float32Array);
        right += Number(scores.indexOf(Math.max(...scores)) === parseInt(name));
      }
      expect(right).toBeGreaterThanOrEqual(12);
    },
    LONG,
  );
});
