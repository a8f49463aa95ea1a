import { Companions, modelFileOf } from './companions/companions.js';
import { describeByFiles } from './companions/describe.js';
import { pickFiles } from './companions/pick.js';
import { findExternalData, nameSources } from './external-data.js';
import { LoadedModel } from './model.js';
import { type Check, checkOptions, taskChecks } from './options.js';
import type { LoadOptions, Model, ModelSource, Source } from './types/index.js';
import type { Handle } from './wasm/contract.js';
import type { FileContents, OptimizerModule } from './wasm/native.js';
import { optimizerEngine } from './wasm/optimizer.js';
import { type Intake, receive } from './wasm/receive.js';

type FileHandle = Handle<'IncomingFile'>;

const INTAKE: Intake<OptimizerModule, FileHandle> = {
  create: (module, { length }) => module.createFile(length),
  take: (module, file, piece) => module.appendToFile(file, piece),
};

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
  const starting = optimizerEngine();

  const copies: FileHandle[] = [];
  const copy = async (contents: Source): Promise<FileHandle> => {
    const file = await receive(contents, options, starting, INTAKE);
    copies.push(file);
    return file;
  };
  const file = await copy(main);
  const engine = await starting;
  try {
    const contents = (): FileContents => engine.call((module) => module.contentsOf(file));
    const { format, externalData: locations } = contents();
    const files = [await modelFileOf('model', picked.model.name, main)];
    const externalData: [string, FileHandle][] = [];
    for (const [location, data] of await findExternalData(main, locations, given, options.signal)) {
      externalData.push([location, await copy(data)]);
      files.push(await modelFileOf('data', location, data));
    }
    const handle = engine.call((module) => module.load(file, externalData));
    const model = new LoadedModel({ engine, handle, origin: { files, warnings: [] } }, format, { passes: [] });
    // An .nfm file holds all that it needs, and must mean here what it means to the runtime.
    const companions = new Companions(picked, format !== 'nfm', options.signal);
    return await describeByFiles(model, companions, format === 'tflite' ? () => contents().view : undefined);
  } finally {
    for (const each of copies) engine.release(each);
  }
}
