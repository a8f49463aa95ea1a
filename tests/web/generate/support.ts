import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createPredictor } from 'netfold/predict';
import { referenceFolder } from '../onnx/suite.js';
import { root } from '../support/environment.js';

/** The folder that tiny_models.py writes, and what Transformers answers there. */
export function tinyModels() {
  const folder = referenceFolder(join(root, 'tests/web/generate/tiny_models'));
  return { folder, expected: JSON.parse(readFileSync(join(folder, 'expected.json'), 'utf8')) };
}

export const predictorOf = async (model, options = {}) => createPredictor(await (await model).save(), options);

/** Copies a model's folder into `target`, with these files written, or with null removed. */
export function changedCopy(source, target, files) {
  cpSync(source, target, { recursive: true });
  for (const [path, contents] of Object.entries(files)) {
    if (contents === null) rmSync(join(target, path), { recursive: true });
    else writeFileSync(join(target, path), contents);
  }
  return target;
}
