import { join } from 'node:path';
import { describeWith, python } from '../support/environment.js';
import { folderOf } from '../torch/suite.js';
import { button, useChromium } from './support.js';

const folder = python && (await folderOf('files'));

describeWith(['chromium', 'python'], 'TorchScript on the page', () => {
  const open = useChromium();

  test('the page asks for the shapes that a script lacks, until they fit', async () => {
    const page = await open();
    await page.getByLabel('Model file').setInputFiles(join(folder, 'methods.pt'));
    await page.getByLabel('Shape of x').fill('2, 4');
    await page.getByLabel('Shape of y').fill('3');
    await button(page, 'Open the model').click();
    await page.getByText(/do not broadcast/).waitFor();
    await page.getByLabel('Shape of y').fill('4');
    await button(page, 'Open the model').click();
    await page.getByText('Inputs and outputs').waitFor();
    expect(await page.getByLabel('Shape of x').count()).toBe(0);
  }, 300_000);
});
