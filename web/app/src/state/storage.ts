// Keeps the work in IndexedDB, so that it survives a reload.
import { effect, signal } from '@preact/signals';
import { type DBSchema, type IDBPDatabase, openDB } from 'idb';
import { newId } from '../id.js';
import { commitWithUndo } from './notice.js';
import { abort, jobs } from './queue.js';
import { NO_WORK, work, type Work } from './store.js';

interface Schema extends DBSchema {
  /** Under `KEY`: the work, with a reference in the place of each file. */
  work: { key: string; value: unknown };
  files: { key: string; value: Blob };
}

/** To be changed whenever `Work` changes so that the page cannot show an earlier one. */
const KEY = 'work 1';
const NAME = `netfold ${new URL('.', location.href).pathname}`;
const FILE = 'netfold.file';

/** Why the work would be lost on leaving the page, if it would. */
export const unsavedBecause = signal<string | undefined>(undefined);

const fileIds = new WeakMap<Blob, string>();
const otherTabs = new BroadcastChannel(NAME);
let stored: Work = NO_WORK;
let writing = false;
let opening: Promise<IDBPDatabase<Schema>> | undefined;

async function database(): Promise<IDBPDatabase<Schema>> {
  return (opening ??= openDB<Schema>(NAME, 1, {
    upgrade(created) {
      created.createObjectStore('work');
      created.createObjectStore('files');
    },
    terminated: () => (opening = undefined),
  }));
}

/** A copy in which `swap` has replaced what it wants to. Parts that were shared stay shared. */
function copyWith(root: unknown, swap: (part: object) => unknown): unknown {
  const copies = new Map<object, unknown>();
  function copy(part: unknown): unknown {
    if (typeof part !== 'object' || part === null || ArrayBuffer.isView(part)) return part;
    if (!copies.has(part)) copies.set(part, swap(part) ?? copyEach(part));
    return copies.get(part);
  }
  function copyEach(part: object): unknown {
    if (Array.isArray(part)) return part.map(copy);
    return Object.fromEntries(Object.entries(part).map(([key, value]) => [key, copy(value)]));
  }
  return copy(root);
}

/** In one transaction, so that what is stored is always whole. Each file is written once. */
async function write(next: Work): Promise<void> {
  const files = new Map<string, Blob>();
  const plain = copyWith(next, (part) => {
    if (!(part instanceof Blob)) return undefined;
    if (!fileIds.has(part)) fileIds.set(part, newId());
    files.set(fileIds.get(part)!, part);
    return { [FILE]: fileIds.get(part) };
  });
  const transaction = (await database()).transaction(['work', 'files'], 'readwrite');
  const [workStore, fileStore] = [transaction.objectStore('work'), transaction.objectStore('files')];
  async function update(): Promise<unknown> {
    const present = new Set(await fileStore.getAllKeys());
    return Promise.all([
      ...[...present].filter((id) => !files.has(id)).map(async (id) => fileStore.delete(id)),
      ...[...files].filter(([id]) => !present.has(id)).map(async ([id, file]) => fileStore.put(file, id)),
      workStore.clear(),
      ...(next === NO_WORK ? [] : [plain]).map(async (value) => workStore.put(value, KEY)),
    ]);
  }
  await Promise.all([update(), transaction.done]).catch((error: unknown) => {
    // A request that is refused outright leaves the transaction running.
    if (!transaction.error) transaction.abort();
    throw transaction.error ?? error;
  });
}

async function read(): Promise<Work | undefined> {
  const transaction = (await database()).transaction(['work', 'files']);
  const fileStore = transaction.objectStore('files');
  const [plain, ids, files] = await Promise.all([
    transaction.objectStore('work').get(KEY),
    fileStore.getAllKeys(),
    fileStore.getAll(),
  ]);
  const byId = new Map<unknown, Blob>(ids.map((id, i) => [id, files[i]!]));
  ids.forEach((id, i) => fileIds.set(files[i]!, id));
  return copyWith(plain, (part) => (FILE in part ? byId.get(part[FILE]) : undefined)) as Work | undefined;
}

function reasonOf(error: unknown): string {
  const isFull = (error as Error | null)?.name === 'QuotaExceededError';
  return isFull ? "This browser's storage is full" : 'This browser refuses to store it';
}

/** Writes until what is stored is the latest work. */
async function save(): Promise<void> {
  if (writing) return;
  writing = true;
  let tried: Work | undefined;
  while (work.peek() !== stored && work.peek() !== tried) {
    tried = work.peek();
    try {
      await write(tried);
      stored = tried;
      unsavedBecause.value = undefined;
      otherTabs.postMessage('saved');
    } catch (error) {
      unsavedBecause.value = tried === NO_WORK ? undefined : reasonOf(error);
    }
  }
  writing = false;
}

/** Restores the stored work, and from then on stores each change. */
export async function keepWork(): Promise<void> {
  addEventListener('beforeunload', (event) => {
    const isUnsaved = work.value !== NO_WORK && (work.value !== stored || unsavedBecause.value);
    if (isUnsaved || jobs.value.length > 0) event.preventDefault();
  });
  otherTabs.onmessage = () => {
    if (work.value !== NO_WORK) unsavedBecause.value = 'Another tab has stored its own work since your last change';
  };
  const found = await read().catch(() => undefined);
  if (found && work.value === NO_WORK) work.value = stored = found;
  effect(() => void (work.value === stored || save()));
}

/** Forgets all work, here and in storage. */
export function clearWork(): void {
  abort(jobs.value);
  commitWithUndo(() => NO_WORK, 'Cleared', 'This browser no longer keeps your model, examples or results.');
  unsavedBecause.value = undefined;
}
