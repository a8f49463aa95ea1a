import { fail, quote, throwIfCancelled } from './errors.js';
import { findExternalData, type NamedSources, nameSources } from './external-data.js';
import { formatOf } from './info.js';
import { LoadedModel } from './model.js';
import { type Check, checkOptions, taskChecks } from './options.js';
import { readSource } from './source.js';
import type { LoadOptions, Model, Source } from './types/index.js';
import type { Handle } from './wasm/contract.js';
import { optimizerEngine } from './wasm/optimizer.js';

type FileHandle = Handle<'Buffer'>;

const namedFiles: Check = [
  'an object of sources by location, or a list of files',
  (value) => typeof value === 'object',
];

function isFileList(value: unknown): value is Iterable<File> {
  return typeof value === 'object' && value !== null && Symbol.iterator in value && !ArrayBuffer.isView(value);
}

function pickModel(files: NamedSources): Source {
  const models = files.length === 1 ? files : files.filter(([name]) => /\.(onnx|tflite|nfm)$/i.test(name));
  const [model, ...others] = models;
  if (!model) fail('invalid-argument', 'none of the files is a model; give an .onnx, .tflite or .nfm file');
  if (others.length === 0) return model[1];
  const names = models.map(([name]) => quote(name)).join(', ');
  return fail('invalid-argument', `there are several models among the files (${names}); give one at a time`);
}

/**
 * Reads an ONNX, TFLite or .nfm model, told by its content. Of several files, as from a drop, one is the model and the
 * others are its external data.
 */
export async function load(source: Source | Iterable<File>, options: LoadOptions = {}): Promise<Model> {
  checkOptions('load', options, { externalData: namedFiles, ...taskChecks });
  const together = isFileList(source) ? nameSources(source) : [];
  const main = isFileList(source) ? pickModel(together) : source;
  const given = [...nameSources(options.externalData), ...together];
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
    const externalData: [string, FileHandle][] = [];
    for (const [location, data] of await findExternalData(main, locations, given, options.signal)) {
      externalData.push([location, copy(await readSource(data, options))]);
    }
    const handle = engine.call((module) => module.load(file, externalData));
    return new LoadedModel({ engine, handle }, formatOf(bytes), { passes: [] });
  } finally {
    for (const file of copies) engine.release(file);
  }
}
