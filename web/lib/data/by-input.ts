// Samples that have a piece of media for each of several inputs.
import { fail, kindOf, quote } from '../errors.js';
import { isRecord } from '../options.js';
import { isSource } from '../source.js';
import type { MediaByInput, ModelInfo, NamedFile } from '../types/index.js';
import { decodedKindOf } from './decode.js';
import { filesOf } from './files.js';

export interface Together {
  readonly name?: string;
  readonly media: MediaByInput;
}

function holdsMedia(value: unknown): boolean {
  if (Array.isArray(value)) return value.some(holdsMedia);
  return isSource(value) || decodedKindOf(value) !== undefined || /^FileSystem|Entry$/.test(kindOf(value));
}

/** Feeds hold only tensors, and text is `{ text }` even where an input has that name. */
export function isMediaByInput({ inputs }: ModelInfo, given: unknown): given is MediaByInput {
  if (!isRecord(given) || typeof given.text === 'string') return false;
  return inputs.some(({ name }) => Object.hasOwn(given, name) && holdsMedia(given[name]));
}

type Column = [input: string, cells: readonly Partial<NamedFile<unknown>>[]];

/** Takes the first of each input together, then the second. An input that has only one repeats it. */
function rowsOf(columns: readonly Column[]): Together[] {
  const [, longest] = columns.reduce((a, b) => (b[1].length > a[1].length ? b : a));
  if (columns.some(([, cells]) => cells.length !== 1 && cells.length !== longest.length)) {
    const counts = columns.map(([input, cells]) => `${quote(input)} has ${cells.length}`).join(', ');
    fail('invalid-input', `the inputs must have equally many files, or one for all samples, but ${counts}`);
  }
  return longest.map(({ name }, row) => {
    const entries = columns.map(([input, cells]) => [input, (cells[row] ?? cells[0]!).media]);
    return { name, media: Object.fromEntries(entries) as MediaByInput };
  });
}

/** The samples of `{ template: folder, search: [file, file] }`. */
export async function samplesByInput(given: Readonly<Record<string, unknown>>): Promise<Together[]> {
  const cellsOf = async (media: unknown): Promise<Column[1]> => (await filesOf(media)) ?? [{ media }];
  const columnOf = async ([input, value]: [string, unknown]): Promise<Column> => {
    return [input, (await Promise.all((Array.isArray(value) ? value : [value]).map(cellsOf))).flat()];
  };
  return rowsOf(await Promise.all(Object.entries(given).map(columnOf)));
}

/** Where files lie in a folder for each of several inputs, named as it is, the samples that they form. */
export function groupByFolder<Item extends { readonly name?: string; readonly media?: unknown }>(
  { inputs }: ModelInfo,
  items: readonly Item[],
): readonly (Item | Together)[] {
  const inFolder = (input: string): Item[] => items.filter(({ name }) => name?.split('/').at(-2) === input);
  const columns = inputs.map(({ name }): Column => [name, inFolder(name)]).filter(([, cells]) => cells.length > 0);
  return columns.length > 1 ? rowsOf(columns) : items;
}

/** The next of each at once, until one ends. One that had only a single item, as a picture beside a video, repeats it. */
export async function* inStep<T>(sources: readonly AsyncGenerator<T, void>[]): AsyncGenerator<T[], void> {
  const latest: T[] = [];
  const repeating = new Set<number>();
  try {
    for (let step = 0; ; step++) {
      for (const [i, source] of sources.entries()) {
        if (repeating.has(i)) continue;
        const next = await source.next();
        if (!next.done) latest[i] = next.value;
        else if (step === 1) repeating.add(i);
        else return;
      }
      if (repeating.size === sources.length) return;
      yield [...latest];
    }
  } finally {
    for (const source of sources) await source.return();
  }
}
