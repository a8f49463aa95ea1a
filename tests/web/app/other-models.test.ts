// Models that are not the sample: sound, masks, hostile names and very many nodes.
import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { specimens } from '../onnx/specimens.js';
import { describeWith } from '../support/environment.js';
import { scratchFolders } from '../support/helpers.js';
import { writeOnnx } from '../support/onnx-writer.js';
import { appears, button, card, cellsOf, idle, openTab, quantize, save, useChromium } from './support.js';

const wavy = (length) => Array.from({ length }, (_, i) => Math.sin(i * i) / 20);

function giveModel(page, model) {
  return page
    .getByLabel('Model file')
    .setInputFiles({ name: 'test.onnx', mimeType: '', buffer: Buffer.from(writeOnnx(model)) });
}

describeWith(['chromium'], 'other models on the page', () => {
  const open = useChromium();
  const scratch = scratchFolders();

  test('a segmenter calibrates on the camera and answers with masks; HTML in its names stays text', async () => {
    const hostile = `<img src=x onerror="alert('x')"></script>`;
    const page = await open();
    await giveModel(page, {
      inputs: { picture: ['float32', [1, 3, 32, 32]] },
      outputs: { [`<b>${hostile}`]: ['float32', [1, 8, 32, 32]] },
      weights: { w: { dims: [8, 3, 1, 1], data: wavy(24) } },
      nodes: [{ op: 'Conv', inputs: ['picture', 'w'], output: `<b>${hostile}`, name: hostile }],
    });
    await appears(page.getByText('Folded and verified'));
    await button(page, 'Camera').click();
    await appears(page.getByRole('img', { name: "The camera's picture" }));
    await quantize(page);
    expect(await card(page, 'Your examples').innerText()).toContain('50 examples');
    const answer = card(page, 'Test').getByRole('group', { name: 'Answer of int8' });
    await answer.getByRole('img', { name: 'The mask' }).waitFor();
    expect(await answer.innerText()).toMatch(/Class \d\s+[\d.]+%/);

    await openTab(page, 'Layers');
    await page.getByLabel('Search the graph').fill('onerror');
    await card(page, 'Node').getByText(hostile).first().waitFor();
    expect(await card(page, 'Result').innerText()).toContain(hostile);
    expect(await page.locator('main img, main b').count()).toBe(0);
    const report = readFileSync(await save(button(page, 'Save test.int8.html'), scratch()), 'utf8');
    expect(report).toContain('&lt;img src=x');
    expect(report).not.toMatch(/<img|<b>/);
  });

  test('a model of sound calibrates on the microphone and answers with numbers', async () => {
    const page = await open();
    await giveModel(page, {
      inputs: { sound: ['float32', [1, 4000]] },
      outputs: { level: ['float32', [1, 1]] },
      weights: { w: { dims: [4000, 1], data: wavy(4000) } },
      nodes: [{ op: 'MatMul', inputs: ['sound', 'w'], output: 'level' }],
    });
    await appears(page.getByText('Folded and verified'));
    await button(page, 'Microphone').click();
    await quantize(page);
    expect(await card(page, 'Your examples').innerText()).toContain('What the model hears');
    expect(await cellsOf(card(page, 'Test'), 'int8')).toEqual([expect.stringMatching(/\d/)]);
  });

  test('a graph of 2,000 nodes draws only what is in view, and pans, zooms and searches', async () => {
    const nodes = Array.from({ length: 2000 }, (_, i) =>
      i % 4 === 3
        ? { op: 'Add', inputs: [`v${i}`, `v${i - 3}`], output: `v${i + 1}` }
        : { op: 'Tanh', inputs: [`v${i}`], output: `v${i + 1}` },
    );
    const page = await open();
    await giveModel(page, { inputs: { v0: ['float32', [2, 8]] }, outputs: { v2000: ['float32', [2, 8]] }, nodes });
    const graph = page.getByRole('application');
    await appears(graph);
    await idle(page);
    expect(await page.getByLabel('Search the graph').getAttribute('placeholder')).toBe('Search 2,000 nodes');

    await page.getByLabel('Search the graph').fill('v1998');
    await card(page, 'Node').getByText('v1998').waitFor();
    await graph.locator('.selected').waitFor();
    expect(await graph.locator('*').count()).toBeLessThan(200);
    await graph.press('ArrowDown');
    await card(page, 'Node').getByText('v1999').waitFor();

    await graph.hover();
    const before = (await graph.locator('.selected').boundingBox())!;
    await page.mouse.down();
    const frame = (await graph.boundingBox())!;
    await page.mouse.move(frame.x + frame.width / 2 + 50, frame.y + frame.height / 2);
    await page.mouse.up();
    expect((await graph.locator('.selected').boundingBox())!.x).toBeCloseTo(before.x + 50, -1);

    await button(page, 'Show the whole graph').click();
    await graph.locator('.selected').waitFor({ state: 'detached' });
    expect(await graph.locator('*').count()).toBeLessThan(10);
  });
});

describeWith(['chromium', 'python'], 'a model that departs from its file', () => {
  const open = useChromium();
  const { pathOf } = specimens();

  test('has its warnings shown', async () => {
    const page = await open();
    await page.getByLabel('Model file').setInputFiles(pathOf('zip-map'));
    await appears(page.getByText('Folded and verified'));
    expect(await card(page, 'Your model').innerText()).toContain('ZipMap is left out');
  });
});
