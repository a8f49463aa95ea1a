// Lists the files in folders, wherever they come from.
import { fail, kindOf, messageOf, quote } from '../errors.js';
import { nodeSystem } from '../platform.js';
import { isOnDisk, placeOf } from '../source.js';
import type { NamedFile, Source } from '../types/index.js';

type Handle = FileSystemDirectoryHandle | FileSystemFileHandle;
export type FileOrFolder = File | FileSystemHandle | FileSystemEntry;

/** What operating systems leave in folders. */
export function isStray(path: string): boolean {
  return /(^|\/)(\.[^./][^/]*|__MACOSX|Thumbs\.db|desktop\.ini)(\/|$)/i.test(path);
}

export function byName(a: { name: string }, b: { name: string }): number {
  return a.name < b.name ? -1 : a.name > b.name ? 1 : 0;
}

const isHandle = (item: unknown): item is Handle => /^FileSystem(Directory|File)Handle$/.test(kindOf(item));
const isEntry = (item: unknown): item is FileSystemEntry => typeof (item as FileSystemEntry)?.isDirectory === 'boolean';

async function childrenOf(folder: FileSystemDirectoryEntry | FileSystemDirectoryHandle): Promise<FileOrFolder[]> {
  const children: FileOrFolder[] = [];
  if (isHandle(folder)) {
    for await (const child of folder.values()) children.push(child);
    return children;
  }
  // A reader gives a hundred entries at a time.
  for (const reader = folder.createReader(); ;) {
    const batch = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
    if (batch.length === 0) return children;
    children.push(...batch);
  }
}

async function walk(item: FileOrFolder, prefix: string): Promise<NamedFile<File>[]> {
  const name = prefix + item.name;
  if (prefix !== '' && isStray(item.name)) return [];
  if (!isHandle(item) && !isEntry(item)) {
    const file = item as File;
    return [{ name: file.webkitRelativePath || name, media: file }];
  }
  if (isHandle(item) && item.kind === 'file') return [{ name, media: await item.getFile() }];
  if (isEntry(item) && item.isFile) {
    const entry = item as FileSystemFileEntry;
    return [{ name, media: await new Promise<File>((resolve, reject) => entry.file(resolve, reject)) }];
  }
  const children = (await childrenOf(item as FileSystemDirectoryEntry | FileSystemDirectoryHandle)).sort(byName);
  return (await Promise.all(children.map((child) => walk(child, `${name}/`)))).flat();
}

/** The files among files, folder handles and dropped entries, with their paths. The list can be posted to a worker. */
export async function listFiles(items: FileOrFolder | Iterable<FileOrFolder>): Promise<NamedFile<File>[]> {
  try {
    const all = Symbol.iterator in items ? Array.from(items) : [items];
    const files = (await Promise.all(all.map((item) => walk(item, '')))).flat();
    return files.filter(({ name }) => !isStray(name));
  } catch (error) {
    return fail('io', `could not list the files: ${quote(messageOf(error))}`, error);
  }
}

/** The files that an item stands for, or undefined if it is neither a file with a name nor a folder. */
export async function filesOf(item: unknown): Promise<NamedFile[] | undefined> {
  if (kindOf(item) === 'File' || isHandle(item) || isEntry(item)) return listFiles(item as FileOrFolder);
  if (kindOf(item) !== 'URL' && typeof item !== 'string') return undefined;
  const place = placeOf(item as Source)!;
  if (isOnDisk(place)) return (await nodeSystem()).listPath(place, isStray);
  const { protocol, pathname } = place as URL;
  return protocol.startsWith('http') ? [{ name: pathname.slice(1), media: place }] : undefined;
}
