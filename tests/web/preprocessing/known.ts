// Models whose preprocessing is known from their authors, and photos that carry no labels.
import { readdirSync, readFileSync } from 'node:fs';
import { findPreprocessing, load } from 'netfold';
import { sharedPath } from '../support/environment.js';

export function unlabelledPhotos(count, offset = 0) {
  const names = readdirSync(sharedPath('photos')).filter((name) => name.endsWith('.jpg'));
  const step = Math.floor(names.length / count);
  return Array.from({ length: count }, (_, i) => readFileSync(sharedPath('photos', names[i * step + offset])));
}

export const loadShared = (name) => load(sharedPath('models', name));

/** `right` has the author's preset, and those that are as accurate on the labelled photos. */
export async function expectToFind(name, right, ruinous) {
  const ranked = await findPreprocessing(await loadShared(name), unlabelledPhotos(32, 7));
  expect(right).toContain(ranked[0].preset);
  expect(ranked.map(({ score }) => score)).toEqual(ranked.map(({ score }) => score).sort((a, b) => b - a));
  for (const preset of ruinous) {
    expect(['worse', 'ruinous']).toContain(ranked.find((each) => each.preset === preset).standing);
  }
}
