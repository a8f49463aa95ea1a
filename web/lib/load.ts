import { Companions, modelFileOf } from './companions/companions.js';
import { describeByFiles } from './companions/describe.js';
import { encoderShapesOf } from './companions/hub.js';
import { pickFiles } from './companions/pick.js';
import { NetfoldError } from './errors.js';
import { findExternalData, nameSources } from './external-data.js';
import { LoadedModel } from './model.js';
import { type Check, checkOptions, isListOf, isRecord, isSize, isString, taskChecks } from './options.js';
import type { LoadOptions, Model, ModelFile, ModelSource, NamedFile, Source } from './types/index.js';
import type { Handle } from './wasm/contract.js';
import type { Engine, ModelHandle } from './wasm/engine.js';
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

const isSizeOrName = (size: unknown): size is number | string => isSize(size) || isString(size);
const openShapes: Check = [
  "an object of shapes, such as { x: ['batch', 3, 224, 224] }",
  (value) => isRecord(value) && Object.values(value).every((shape) => isListOf(shape, isSizeOrName)),
];

/** If the file lacks shapes, the error says whose. */
function loadFile(
  engine: Engine<OptimizerModule>,
  file: FileHandle,
  externalData: [string, FileHandle][],
  options: LoadOptions,
): ModelHandle {
  const shapes = Object.fromEntries(
    Object.entries(options.shapes ?? {}).map(([name, sizes]) => [name, sizes.map(String)]),
  );
  try {
    return engine.call((module) => module.load(file, externalData, shapes));
  } catch (error) {
    if (!(error instanceof NetfoldError) || error.code !== 'missing-data') throw error;
    const inputs = engine.call((module) => module.shapelessInputs(file, shapes));
    throw inputs.length > 0 ? new NetfoldError(error.code, error.message, { inputs }) : error;
  }
}

/**
 * Reads an ONNX, TFLite, PyTorch or .nfm model, told by its content. Of a folder or several files, one is the model,
 * and the others may be its external data, its settings and its tokenizer. An encoder and its decoder become two
 * methods.
 */
export function load(source: ModelSource, options: LoadOptions = {}): Promise<Model> {
  return loadModel(source, options, true);
}

/** For a caller that only runs the graph. Of the files beside it on disk, only its external data is read. */
export function loadAlone(source: Source, options: LoadOptions): Promise<Model> {
  return loadModel(source, options, false);
}

async function loadModel(source: ModelSource, options: LoadOptions, looksBeside: boolean): Promise<Model> {
  checkOptions('load', options, { externalData: namedFiles, shapes: openShapes, ...taskChecks });
  const picked = await pickFiles(source);
  const given = [
    ...nameSources(options.externalData),
    ...picked.others.map(({ name, media }) => [name, media] as const),
  ];
  const starting = optimizerEngine();

  const temporary: Handle[] = [];
  const copy = async (contents: Source): Promise<FileHandle> => {
    const file = await receive(contents, options, starting, INTAKE);
    temporary.push(file);
    return file;
  };
  const files: ModelFile[] = [];
  const read = async ({ name, media }: NamedFile) => {
    const file = await copy(media);
    const engine = await starting;
    const contents = (): FileContents => engine.call((module) => module.contentsOf(file));
    const { format, externalData: locations } = contents();
    files.push(await modelFileOf('model', name, media));
    const externalData: [string, FileHandle][] = [];
    for (const [location, data] of await findExternalData(media, locations, given, options.signal)) {
      externalData.push([location, await copy(data)]);
      files.push(await modelFileOf('data', location, data));
    }
    return { format, contents, handle: loadFile(engine, file, externalData, options) };
  };
  const withDecoders = async (encoder: ModelHandle, companions: Companions): Promise<ModelHandle> => {
    temporary.push(encoder);
    const decoders: ModelHandle[] = [];
    for (const decoder of picked.decoders) {
      const { handle } = await read(decoder);
      temporary.push(handle);
      decoders.push(handle);
    }
    const shapes = await encoderShapesOf(companions);
    return (await starting).call((module) => module.withDecoders(encoder, decoders, shapes));
  };

  try {
    const { format, contents, handle: first } = await read(picked.model);
    const engine = await starting;
    // An .nfm file holds all that it needs, and must mean here what it means to the runtime.
    const companions = new Companions(picked, looksBeside && format !== 'nfm', options.signal);
    const handle = picked.decoders.length > 0 ? await withDecoders(first, companions) : first;
    const model = new LoadedModel({ engine, handle, origin: { files, warnings: [] } }, format, { passes: [] });
    return await describeByFiles(model, companions, format === 'tflite' ? () => contents().view : undefined);
  } finally {
    for (const each of temporary) (await starting).release(each);
  }
}
