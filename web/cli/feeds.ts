// The inputs of `run` and `bench`.
import {
  type Data,
  type DataOptions,
  type Feeds,
  generateFeeds,
  guessPreprocessing,
  type ModelInfo,
  NetfoldError,
  type Port,
  preprocess,
  type TensorLike,
} from 'netfold';
import { showPreprocessing } from './data.js';
import { refuseUsage } from './exit.js';
import { readJsonObject } from './files.js';
import type { Shapes } from './parsers.js';
import { warn } from './terminal.js';

const ARRAYS = {
  float32: Float32Array,
  float16: Uint16Array,
  int8: Int8Array,
  uint8: Uint8Array,
  int32: Int32Array,
  bool: Uint8Array,
};

/** `{type?, dims, data}`, as `run --json` prints it. */
function tensorFromJson(port: Port, json: unknown): TensorLike {
  const { type = port.type, dims, data } = Object(json) as { type?: string; dims: number[]; data?: unknown[] };
  const refuse = (): never => {
    const message = `input ${JSON.stringify(port.name)} must be {"dims": [...], "data": [...]}, with values of ${port.type}`;
    throw new NetfoldError('invalid-input', message);
  };
  if (!Array.isArray(data)) return refuse();
  if (port.type === 'int64') {
    // JSON has already rounded a larger number, which therefore must come as a string.
    const isWhole = (value: unknown): value is number | string =>
      typeof value === 'string' ? /^-?\d+$/.test(value) : Number.isSafeInteger(value);
    const values = data.map((value) => (isWhole(value) ? BigInt(value) : refuse()));
    const integers = BigInt64Array.from(values);
    return values.every((value, i) => value === integers[i]) ? { type, dims, data: integers } : refuse();
  }
  const elements = new ARRAYS[port.type](data.map(Number));
  const isKept = (value: unknown, i: number): boolean =>
    port.type === 'float32'
      ? typeof value === 'number' || String(elements[i]) === value
      : elements[i] === Number(value);
  return data.every(isKept) ? { type, dims, data: elements } : refuse();
}

async function readJsonFeeds(info: ModelInfo, path: string): Promise<Feeds> {
  const entries = Object.entries(await readJsonObject(path)).map(([name, json]) => {
    const port = info.inputs.find((input) => input.name === name);
    // The session words the error for an unknown name.
    return [name, port ? tensorFromJson(port, json) : json];
  });
  return Object.fromEntries(entries) as Feeds;
}

/** The input that `NAME=FILE` names, if the argument has that form. */
function portOf(info: ModelInfo, argument: string): Port | undefined {
  return info.inputs.find(({ name }) => argument.startsWith(`${name}=`));
}

export function pathOf(info: ModelInfo, argument: string): string {
  return argument.slice((portOf(info, argument)?.name.length ?? -1) + 1);
}

/** Any other file holds tensors. */
export const isMedia = (path: string): boolean => !/\.(np[yz]|json)$/i.test(path);

/** A guess that is wrong gives wrong answers, so it is never made in silence. */
export function warnOfGuess(info: ModelInfo, { preprocessing }: DataOptions = {}): void {
  const guess = info.preprocessing || preprocessing ? undefined : guessPreprocessing(info);
  if (guess) warn(`Guessed the preprocessing: ${showPreprocessing(guess)}. If that is wrong, see --preset.`);
}

export interface Arguments {
  readonly feeds: Feeds;
  /** Each is for the inputs that `feeds` leaves open. */
  readonly files: string[];
}

/** Each argument is `NAME=FILE`, a JSON file of tensors, or a file for the inputs that are left. None gives noise. */
export async function readArguments(
  info: ModelInfo,
  args: readonly string[],
  options: DataOptions,
  shapes: Shapes | undefined,
): Promise<Arguments> {
  if (args.length === 0) return { feeds: generateFeeds(info, { shapes }), files: [] };
  // A TorchScript model has taken them for its inputs.
  const isTaken = ([name, sizes]: [string, number[]]): boolean =>
    info.inputs.some((input) => input.name === name && String(input.dims) === String(sizes));
  if (!Object.entries(shapes ?? {}).every(isTaken))
    refuseUsage('--shape sizes generated inputs; for pictures, use --size');
  let feeds: Feeds = {};
  const files: string[] = [];
  for (const argument of args) {
    const [port, path] = [portOf(info, argument), pathOf(info, argument)];
    if (!port && /\.json$/i.test(path)) feeds = { ...feeds, ...(await readJsonFeeds(info, path)) };
    // An answer is about the model's main picture or sound, whether or not its input is named.
    else if (!port || (isMedia(path) && port.name === guessPreprocessing(info)?.input)) files.push(path);
    else {
      const own = isMedia(path) ? guessPreprocessing(info, { input: port.name }) : undefined;
      const alone = { ...info, inputs: [{ ...port, optional: undefined }], preprocessing: own };
      feeds = { ...feeds, ...(await preprocess(alone, path, options)) };
    }
  }
  return { feeds, files };
}

/** The feeds of one run. */
export async function feedsOf(info: ModelInfo, { feeds, files }: Arguments, options: DataOptions): Promise<Feeds> {
  const [path, ...others] = files;
  if (others.length > 0) refuseUsage('give one file, or say which input each feeds, as in x=a.npy y=b.npy');
  if (path === undefined) return feeds;
  const all = await preprocess(info, path, { ...options, feeds });
  if (isMedia(path)) warnOfGuess(info, options);
  return all;
}

/** The samples that paths name. Arguments of the form `NAME=PATH` give each input its own files. */
export function dataOf(info: ModelInfo, args: readonly string[]): Data {
  const byInput: Record<string, string[]> = {};
  for (const argument of args) {
    const port = portOf(info, argument);
    if (port)
      byInput[port.name] = [...(Object.hasOwn(byInput, port.name) ? byInput[port.name]! : []), pathOf(info, argument)];
  }
  const others = args.filter((argument) => !portOf(info, argument));
  return others.length === args.length ? args : [byInput, ...others];
}
