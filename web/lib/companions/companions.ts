// Finds and reads the files that come with a model. One that cannot be used gives a warning, since the model still runs.
import { decodeText } from '../data/text-encoding.js';
import { messageOf, NetfoldError, quote } from '../errors.js';
import { isRecord } from '../options.js';
import { nodeSystem } from '../platform.js';
import { isOnDisk, placeOf, readSource, sizeOf } from '../source.js';
import type { Description, ModelFile, NamedFile, Source } from '../types/index.js';
import { baseNameOf, type Picked } from './pick.js';

export type Json = Readonly<Record<string, unknown>>;

/** What some of a model's files say of it. */
export interface Findings extends Description {
  readonly metadata?: Readonly<Record<string, string>>;
}

const MAX_BYTES = 64 * 2 ** 20;
/** The hub keeps exported models in such a folder, and their settings one level up. */
const EXPORT_FOLDER = /(?<=^|\/)(onnx|tflite|litert)\/$/i;

export function parseJson(bytes: Uint8Array): unknown {
  const text = decodeText(bytes);
  if (text.startsWith('version https://git-lfs')) throw new Error('it is a Git LFS pointer; run "git lfs pull"');
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Error(`it is not valid JSON (${quote(messageOf(error))})`, { cause: error });
  }
}

export function parseObject(bytes: Uint8Array): Json {
  const json = parseJson(bytes);
  if (isRecord(json)) return json;
  throw new Error('it does not hold a JSON object');
}

export async function modelFileOf(role: ModelFile['role'], name: string, source: Source): Promise<ModelFile> {
  const place = placeOf(source);
  const path = place !== undefined && isOnDisk(place) ? (await nodeSystem()).absolutePathOf(place) : undefined;
  return { name, role, bytes: await sizeOf(source), ...(path !== undefined && { path }) };
}

/** The model's own folder, and the one above it where that belongs to the model too. */
function foldersOf(path: string): string[] {
  const folder = path.slice(0, path.length - baseNameOf(path).length);
  return EXPORT_FOLDER.test(folder) ? [folder, folder.replace(EXPORT_FOLDER, '')] : [folder];
}

export class Companions {
  readonly files: ModelFile[] = [];
  readonly warnings: string[] = [];

  /** With `looksBeside`, a model on disk also gets the files that lie with it. */
  constructor(
    readonly picked: Picked,
    readonly looksBeside: boolean,
    readonly signal?: AbortSignal,
  ) {}

  /** Nearest first. Files that were picked one by one have lost their folders, so several may have one name. */
  async #find(path: string): Promise<NamedFile[]> {
    const { model, others } = this.picked;
    const names = new Set([...foldersOf(model.name).map((folder) => folder + path), path, baseNameOf(path)]);
    const given = [...names].flatMap((name) => others.filter((file) => file.name === name));
    const place = placeOf(model.media);
    if (!this.looksBeside || place === undefined || !isOnDisk(place)) return given;
    const system = await nodeSystem();
    const beside: NamedFile[] = [];
    for (const folder of foldersOf(system.absolutePathOf(place))) {
      if ((await sizeOf(folder + path)) !== undefined) beside.push({ name: path, media: folder + path });
    }
    return [...given, ...beside];
  }

  /** Runs `use`, and turns what it throws into a warning about `what`. */
  async attempt<T>(what: string, use: () => T | Promise<T>): Promise<T | undefined> {
    try {
      return await use();
    } catch (error) {
      if (error instanceof NetfoldError && ['cancelled', 'out-of-memory'].includes(error.code)) throw error;
      const warning = `${what} was not used: ${messageOf(error)}.`;
      if (!this.warnings.includes(warning)) this.warnings.push(warning);
      return undefined;
    }
  }

  /** What `parse` makes of the nearest such file. It gives undefined for a file that is something else of that name. */
  async read<T>(path: string, parse: (bytes: Uint8Array) => T | undefined): Promise<T | undefined> {
    for (const { name, media } of await this.#find(path)) {
      const result = await this.attempt(`The file ${quote(name)}`, async () => {
        if (((await sizeOf(media)) ?? 0) > MAX_BYTES) throw new Error('it is larger than the limit of 64 MiB');
        const bytes = await readSource(media, { signal: this.signal });
        const parsed = parse(bytes);
        const isNew = parsed !== undefined && !this.files.some((file) => file.name === name);
        if (isNew) this.files.push(await modelFileOf('config', name, media));
        return parsed;
      });
      if (result !== undefined) return result;
    }
    return undefined;
  }
}
