// Files and threads in Node.
import type { Stats } from 'node:fs';
import { open, readdir, realpath, stat } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Worker } from 'node:worker_threads';
import { checkFileSize, type OpenFile, PIECE_BYTES, type Take } from '../bytes.js';
import { fail, messageOf, quote, rethrowKnown, throwIfCancelled } from '../errors.js';
import type { NamedFile } from '../types/index.js';
import type { Thread } from '../wasm/thread.js';

export { availableParallelism } from 'node:os';

const REASONS: Record<string, string> = {
  ENOENT: 'there is no such file',
  ENOTDIR: 'there is no such file',
  EISDIR: 'it is a folder',
  EACCES: 'permission is denied',
};

export function pathOf(place: URL | string): string {
  return typeof place === 'string' ? place : fileURLToPath(place.href);
}

export function failToRead(place: URL | string, error: unknown): never {
  rethrowKnown(error);
  const reason = REASONS[(error as NodeJS.ErrnoException).code ?? ''] ?? quote(messageOf(error));
  return fail('io', `could not read ${quote(String(place).slice(0, 400))}: ${reason}`, error);
}

export async function openPath(place: URL | string, signal?: AbortSignal): Promise<OpenFile> {
  const failed = (error: unknown): never => failToRead(place, error);
  const { size } = await (async () => stat(pathOf(place)))().catch(failed);
  checkFileSize(size);
  const read = async (take: Take): Promise<void> => {
    const file = await open(pathOf(place)).catch(failed);
    try {
      const end = size || Infinity; // A pipe has no size.
      const piece = new Uint8Array(Math.min(end, PIECE_BYTES));
      for (let done = 0; done < end;) {
        const { bytesRead } = await file.read(piece, 0, Math.min(piece.length, end - done)).catch(failed);
        throwIfCancelled(signal);
        if (bytesRead === 0) return;
        checkFileSize((done += bytesRead));
        take(piece.subarray(0, bytesRead));
      }
    } finally {
      await file.close();
    }
  };
  return { length: size, read };
}

/** With forward slashes. Links are not followed: a model's companions lie beside the link, in the hub's cache. */
export function absolutePathOf(place: URL | string): string {
  return resolve(pathOf(place)).replaceAll(sep, '/');
}

/** Whatever is wrong with the place is said when it is read. */
async function statOf(place: URL | string): Promise<Stats | undefined> {
  try {
    return await stat(pathOf(place));
  } catch {
    return undefined;
  }
}

export async function isFolder(place: URL | string): Promise<boolean> {
  return (await statOf(place))?.isDirectory() ?? false;
}

export async function fileSizeOf(place: URL | string): Promise<number | undefined> {
  const found = await statOf(place);
  return found?.isFile() ? found.size : undefined;
}

export async function readHead(place: URL | string, length: number): Promise<Uint8Array> {
  const file = await open(pathOf(place));
  const { buffer, bytesRead } = await file.read(new Uint8Array(length), 0, length, 0).finally(() => file.close());
  return buffer.subarray(0, bytesRead);
}

/** The real path of a model's external data, or undefined if there is no such file. */
export async function findBeside(model: URL | string, location: string): Promise<string | undefined> {
  const folder = await realpath(dirname(pathOf(model)));
  const path = await realpath(join(folder, location)).catch(() => undefined);
  if (path === undefined) return undefined;
  const way = relative(folder, path);
  // In the hub's cache, the model and its data are both links into one folder of blobs.
  const isBlob = basename(dirname(path)) === 'blobs' && dirname(path) === dirname(await realpath(pathOf(model)));
  if (!isBlob && (isAbsolute(way) || way.split(sep)[0] === '..')) {
    fail(
      'invalid-model',
      `the external data ${quote(location)} links to a file outside the model's folder; ` +
        'if you trust it, copy it there or pass it as externalData',
    );
  }
  return (await stat(path)).isFile() ? path : undefined;
}

/**
 * A file, or all files below a folder in order of name. Links are followed, but never round in a circle. `enters` is
 * asked about each folder below it, as "a/b/".
 */
export async function listPath(
  place: URL | string,
  isStray: (name: string) => boolean,
  enters: (folder: string) => boolean = () => true,
): Promise<NamedFile[]> {
  const files: NamedFile[] = [];
  const walk = async (folder: string, prefix: string, above: readonly string[]): Promise<void> => {
    const real = await realpath(folder);
    if (above.includes(real)) return;
    for (const name of (await readdir(folder)).sort().filter((each) => !isStray(each))) {
      const path = join(folder, name);
      // A broken link is listed, so that it is named when it cannot be read.
      const found = await stat(path).catch(() => undefined);
      if (found?.isDirectory() && enters(`${prefix}${name}/`)) await walk(path, `${prefix}${name}/`, [...above, real]);
      else if (found?.isFile() ?? true) files.push({ name: prefix + name, media: path });
    }
  };
  try {
    const path = pathOf(place);
    if ((await stat(path)).isDirectory()) await walk(path, '', []);
    else if (!isStray(basename(path))) files.push({ name: relative('.', path).replaceAll(sep, '/'), media: path });
  } catch (error) {
    failToRead(place, error);
  }
  return files;
}

/** Something like a Web Worker for Emscripten's script. */
export function startThread(script: URL): Thread {
  const path = fileURLToPath(import.meta.url.replace(/system\.js$/, 'thread.js'));
  // It inherits no flags, since one such as --input-type would end it at its start.
  const worker = new Worker(path, { workerData: script.href, execArgv: [] });
  const thread: Thread = worker;
  worker.on('message', (data: unknown) => thread.onmessage?.({ data }));
  worker.on('error', (error) => thread.onerror?.(error));
  worker.on('exit', () => thread.onerror?.(new Error('it has ended')));
  return thread;
}
