// Picks the model among the files and folders that `load` is given.
import { type FileOrFolder, isStray, listFiles } from '../data/files.js';
import { fail, kindOf, quote } from '../errors.js';
import { isRecord, isString } from '../options.js';
import { nodeSystem } from '../platform.js';
import { isOnDisk, isSource, placeOf } from '../source.js';
import type { ModelSource, NamedFile, Source } from '../types/index.js';

/** The model's file or, if that is an encoder, that and its decoders. */
type Parts = readonly [model: NamedFile, ...decoders: NamedFile[]];

export interface Picked {
  readonly model: NamedFile;
  /** Where the model is an encoder: its one decoder, or that for the first token and that which has a past. */
  readonly decoders: readonly NamedFile[];
  /** The files that were given with it. Those beside it on disk are not listed. */
  readonly others: readonly NamedFile[];
}

const MODEL_NAME = /\.(onnx|tflite|pt2|ptl|torchscript|nfm)$/i;
/** TorchScript or only weights, so it is the model only where there is no other. */
const PYTORCH_NAME = /\.pt$/i;
const WEIGHTS_NAME = /\.(safetensors|ckpt|pth?|h5|gguf)$|pytorch_model.*\.bin$/i;
/** The hub's cache keeps a model in snapshots/REVISION/onnx. */
const MAX_DEPTH = 3;
const MAX_LISTED = 8;

export const baseNameOf = (path: string): string => path.split(/[\\/]/).at(-1)!;
const depthOf = ({ name }: NamedFile): number => name.split('/').length;

function isFolderItem(item: unknown): item is FileOrFolder {
  return kindOf(item).startsWith('FileSystem') || typeof (item as FileSystemEntry | null)?.isDirectory === 'boolean';
}

function isList(source: unknown): source is Iterable<unknown> {
  return typeof source === 'object' && source !== null && Symbol.iterator in source && !ArrayBuffer.isView(source);
}

function nameOf(source: Source): string {
  const { name, webkitRelativePath } = Object(source) as Partial<File>;
  const place = placeOf(source);
  if (typeof place !== 'object') return baseNameOf(place ?? '') || webkitRelativePath || (name ?? '');
  return /^(data|blob):$/.test(place.protocol) ? '' : baseNameOf(place.pathname);
}

function refuseSeveral(models: readonly NamedFile[]): never {
  const names = models.slice(0, MAX_LISTED).map(({ name }) => quote(name));
  const more = models.length > MAX_LISTED ? ` and ${models.length - MAX_LISTED} more` : '';
  return fail(
    'invalid-argument',
    `there are several models among the files (${names.join(', ')}${more}); give one at a time`,
  );
}

/** The file that optimum names so: the float one or, failing that, the only variant, such as NAME_quantized.onnx. */
function findPart(models: readonly NamedFile[], part: string): NamedFile | undefined {
  const variants = models.filter(({ name }) =>
    new RegExp(`^${part}(?!_merged)(_\\w+)?\\.onnx$`).test(baseNameOf(name)),
  );
  const plain = variants.filter(({ name }) => baseNameOf(name) === `${part}.onnx`);
  const [first, ...others] = (plain.length > 0 ? plain : variants).sort((a, b) => depthOf(a) - depthOf(b));
  const isCopy = ({ name }: NamedFile): boolean => name === first!.name.replace(/[^/]*$/, 'onnx/$&');
  return others.every(isCopy) ? first : refuseSeveral([first!, ...others]);
}

/** A merged decoder does the work of the two others. One that has no encoder runs as it is. */
function pickParts(models: readonly NamedFile[]): Parts | undefined {
  const merged = findPart(models, 'decoder_model_merged');
  const decoder = merged ?? findPart(models, 'decoder_model');
  const encoder = decoder && findPart(models, 'encoder_model');
  if (!encoder) return decoder && !models.some(({ name }) => baseNameOf(name) === 'model.onnx') ? [decoder] : undefined;
  const withPast = merged ? undefined : findPart(models, 'decoder_with_past_model');
  return withPast ? [encoder, decoder, withPast] : [encoder, decoder];
}

/** On the hub, model.onnx is the float model, and model_fp16.onnx and the like are made from it. */
function pickAmong(models: readonly NamedFile[], hasConfig: boolean): Parts {
  const parts = models.length === 1 ? ([models[0]!] as const) : pickParts(models);
  if (parts) return parts;
  const plain = models.filter(({ name }) => baseNameOf(name) === 'model.onnx').sort((a, b) => depthOf(a) - depthOf(b));
  const [first] = plain;
  const folder = first?.name.slice(0, -'model.onnx'.length);
  const isOneModel = plain.every((file) => file === first || file.name === `${folder}onnx/model.onnx`);
  const areVariants = hasConfig || models.every(({ name }) => /^model[_.-]/.test(baseNameOf(name)));
  return first && isOneModel && areVariants ? [first] : refuseSeveral(models);
}

/** In a folder, an .nfm file beside another model is taken for an earlier result. */
function pickModel(files: readonly NamedFile[], isFolder: boolean): Parts | undefined {
  const certain = files.filter(({ name }) => MODEL_NAME.test(name));
  const isResult = ({ name }: NamedFile): boolean => isFolder && /\.nfm$/i.test(name);
  const models = certain.every(isResult)
    ? [...certain, ...files.filter(({ name }) => PYTORCH_NAME.test(name))]
    : certain;
  const sources = models.filter((file) => !isResult(file));
  const hasConfig = files.some(({ name }) => baseNameOf(name) === 'config.json');
  return models.length === 0 ? undefined : pickAmong(sources.length > 0 ? sources : models, hasConfig);
}

function adviceFor(files: readonly NamedFile[]): string {
  const weights = files.find(({ name }) => WEIGHTS_NAME.test(name));
  if (!weights) return 'give an .onnx, .tflite, .pt2, TorchScript or .nfm file';
  return `${quote(weights.name)} is not one that netfold reads, so export it to ONNX, as "optimum-cli export onnx" does`;
}

/** The model in a folder on disk, or the source itself if it is no such folder. */
async function openFolder(source: Source): Promise<Parts> {
  const place = isSource(source) ? placeOf(source) : undefined;
  const system = place !== undefined && isOnDisk(place) ? await nodeSystem() : undefined;
  if (!(await system?.isFolder(place!))) return [{ name: isSource(source) ? nameOf(source) : '', media: source }];
  // Folders further down, which may hold any number of samples, are listed only where they must be.
  const near = await system!.listPath(place!, isStray, (folder) => folder === 'onnx/');
  const isShallow = (folder: string): boolean => folder.split('/').length <= MAX_DEPTH + 1;
  const hasModel = near.some(({ name }) => MODEL_NAME.test(name));
  const files = hasModel ? near : await system!.listPath(place!, isStray, isShallow);
  const advice = adviceFor(files);
  return (
    pickModel(files, true) ??
    fail('io', `could not read ${quote(String(place))}: it is a folder with no model; ${advice}`)
  );
}

async function filesIn(item: unknown): Promise<NamedFile[]> {
  if (isFolderItem(item)) return listFiles(item);
  if (isRecord(item) && isString(item.name) && isSource(item.media)) return [{ name: item.name, media: item.media }];
  const parts = isSource(item) ? await openFolder(item) : undefined;
  if (parts && (parts[0].name !== '' || kindOf(item) === 'File')) return [...parts];
  return fail('invalid-argument', 'files that are given together must be File objects, paths, URLs or { name, media }');
}

export async function pickFiles(source: ModelSource): Promise<Picked> {
  if (!isList(source) && !isFolderItem(source)) {
    const [model, ...decoders] = await openFolder(source);
    return { model, decoders, others: [] };
  }
  const files = (await Promise.all(Array.from(isList(source) ? source : [source], filesIn))).flat();
  const isFolder = files.some((file) => depthOf(file) > 1);
  const parts =
    files.length === 1
      ? ([files[0]!] as const)
      : pickModel(
          files.filter(({ name }) => !isStray(name)),
          isFolder,
        );
  if (!parts) fail('invalid-argument', `none of the files is a model; ${adviceFor(files)}`);
  const [model, ...decoders] = parts;
  return { model, decoders, others: files.filter((file) => !parts.includes(file)) };
}
