import { Companions, modelFileOf } from './companions/companions.js';
import { describeByFiles } from './companions/describe.js';
import { pickFiles } from './companions/pick.js';
import { throwIfCancelled } from './errors.js';
import { findExternalData, nameSources } from './external-data.js';
import { formatOf } from './info.js';
import { LoadedModel } from './model.js';
import { type Check, checkOptions, taskChecks } from './options.js';
import { readSource } from './source.js';
import type { LoadOptions, Model, ModelSource } from './types/index.js';
import type { Handle } from './wasm/contract.js';
import { optimizerEngine } from './wasm/optimizer.js';

type FileHandle = Handle<'Buffer'>;

const namedFiles: Check = [
  'an object of sources by location, or a list of files',
  (value) => typeof value === 'object',
];

/**
 * Reads an ONNX, TFLite or .nfm model, told by its content. Of a folder or several files, one is the model, and the
 * others may be its external data, its settings and its tokenizer.
 */
export async function load(source: ModelSource, options: LoadOptions = {}): Promise<Model> {
  checkOptions('load', options, { externalData: namedFiles, ...taskChecks });
  const picked = await pickFiles(source);
  const main = picked.model.media;
  const given = [
    ...nameSources(options.externalData),
    ...picked.others.map(({ name, media }) => [name, media] as const),
  ];
  const [bytes, engine] = await Promise.all([readSource(main, options), optimizerEngine()]);

  const copies: FileHandle[] = [];
  const copy = (contents: Uint8Array): FileHandle => {
    throwIfCancelled(options.signal);
    const file = engine.call((module) => module.copyFile(contents));
    copies.push(file);
    return file;
  };
  try {
    const file = copy(bytes);
    const locations = engine.call((module) => module.externalDataOf(file));
    const files = [await modelFileOf('model', picked.model.name, main)];
    const externalData: [string, FileHandle][] = [];
    for (const [location, data] of await findExternalData(main, locations, given, options.signal)) {
      externalData.push([location, copy(await readSource(data, options))]);
      files.push(await modelFileOf('data', location, data));
    }
    const handle = engine.call((module) => module.load(file, externalData));
    const format = formatOf(bytes);
    const model = new LoadedModel({ engine, handle, origin: { files, warnings: [] } }, format, { passes: [] });
    // An .nfm file holds all that it needs, and must mean here what it means to the runtime.
    const companions = new Companions(picked, format !== 'nfm', options.signal);
    return await describeByFiles(model, companions, format === 'tflite' ? bytes : undefined);
  } finally {
    for (const file of copies) engine.release(file);
  }
}
