import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { describeWith, distDir } from '../support/environment.js';
import { expectFailure, runNode, scratchFolders } from '../support/helpers.js';
import { floats, runsOf, specimens } from './specimens.js';

describeWith(['python'], 'models that netfold cannot give in their own types', () => {
  const { open, pathOf } = specimens();
  const newFolder = scratchFolders();
  const rows = { x: floats([2, 2], [0, Math.log(2), 3, -1]) };

  test('ZipMap is left out, and classes go by their positions among the labels', async () => {
    const model = await (await open('zip-map')).optimize();
    expect(model.labels).toEqual(['cat', 'd"og', 'émeu']);
    expect(model.warnings).toEqual([
      expect.stringMatching(/^ZipMap is left out: "chances"/),
      expect.stringMatching(/"label" gives each class as its position/),
    ]);
    const [{ label, chances }] = await runsOf(model, rows);
    expect(label).toEqual([1, 0]);
    expect(chances.slice(0, 3)).toEqual([2 / 7, 4 / 7, 1 / 7].map((chance) => expect.closeTo(chance, 5)));
  });

  test('class names may come from a constant, but are never taken for numbers', async () => {
    const model = await open('named-classes');
    expect(model.labels).toEqual(['no', 'yes']);
    expect(await runsOf(model, rows)).toEqual([{ label: [1, 0] }]);
    await expectFailure(open('named-numbers'), 'unsupported-feature', /strings/);
  });

  test('doubles are computed and given in float32', async () => {
    const model = await open('double-output');
    expect(model.warnings).toEqual([
      expect.stringMatching(/^Doubles are computed in float32.*"y"/),
      expect.stringMatching(/"y" is float32/),
    ]);
    expect((await runsOf(model, rows))[0].y[2]).toBeCloseTo(Math.sin(3), 6);
    expect((await open('twins')).warnings).toEqual([]);
  });

  test.each([
    ...['square-root', 'norm', 'power', 'log-of-exp', 'exp-of-ratio', 'tiny-floor', 'tiny-factor'].map((name) => [
      name,
      /range/,
    ]),
    ...['timestamps', 'halves', 'packed-bytes', 'truncation'].map((name) => [name, /integers/]),
  ])('doubles are refused in %s', (name, loss) => expectFailure(open(name), 'unsupported-feature', loss));

  test('the warnings stay with what is made from the model, and are in its report once', async () => {
    const model = await open('zip-map');
    const last = await (await (await model.optimize()).optimize()).quantize({ mode: 'float16' });
    expect(last.warnings).toEqual(model.warnings);
    const remarks = last.report.passes.flatMap(({ remarks }) => remarks).filter(({ kind }) => kind === 'warning');
    expect(remarks.map(({ message }) => message)).toEqual(model.warnings);
  });

  test('the command shows them', () => {
    const command = (...args) => runNode([join(distDir, 'cli/main.js'), ...args]);
    expect(command('inspect', pathOf('zip-map'))).toMatch(/Warning: ZipMap is left out/);
    expect(command('optimize', pathOf('zip-map'), '-o', join(newFolder(), 'm.nfm'))).toMatch(/warning: ZipMap/);
  });
});
