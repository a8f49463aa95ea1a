// Finds each sample's true class.
import { fail, quote } from '../errors.js';
import { classCountOf } from '../tasks/table.js';
import type { Labels, ModelInfo } from '../types/index.js';

const AMBIGUOUS = -1;

const plain = (name: string): string => name.normalize('NFKC').toLowerCase().replace(/_|\.$/g, ' ').trim();
const partsOf = (path: string): string[] => path.normalize('NFC').split('/');
const folderOf = (path: string): string | undefined => partsOf(path).at(-2);

/** Allows for a model whose class 0 is the background, and for a list that counts from 1. */
export function fitClasses(classes: readonly string[], info: ModelInfo): readonly string[] {
  const count = classCountOf(info);
  if (count === undefined || count === classes.length) return classes;
  if (count === 1001 && classes.length === 1000) return ['background', ...classes];
  if (count === classes.length - 1 && /^(background|\?*)$/i.test(classes[0]!)) return classes.slice(1);
  return fail('invalid-input', `the labels name ${classes.length} classes, but the model scores ${count}`);
}

/** Maps each key to its item's index, or to AMBIGUOUS if several have it. */
function indexBy(items: readonly string[], keysOf: (item: string) => string[]): Map<string, number> {
  const indices = new Map<string, number>();
  items.forEach((item, i) => {
    for (const key of keysOf(item)) indices.set(key, (indices.get(key) ?? i) === i ? i : AMBIGUOUS);
  });
  return indices;
}

export class Classes {
  readonly names: readonly string[] | undefined;
  readonly #count: number;
  readonly #byName: Map<string, number>[];
  readonly #table: [file: string, label: string][];
  readonly #byPath: Map<string, number>;
  readonly #hasFolders: boolean;

  /** `paths` are those of all samples, where they are known beforehand. */
  constructor(info: ModelInfo, labels: readonly Labels[], paths: readonly string[]) {
    const list = labels.find((each) => each.kind === 'classes');
    const folders = new Set(paths.flatMap((path) => folderOf(path) ?? []));
    this.#table = Object.entries(labels.find((each) => each.kind === 'files')?.files ?? {});
    this.#count = classCountOf(info) ?? Infinity;
    this.#hasFolders = folders.size > 1;

    // Without a list, classes are in alphabetical order, as training scripts number them.
    const met = [...(this.#table.length > 0 ? new Set(this.#table.map(([, label]) => label)) : folders)].sort();
    const namesAll = met.length === this.#count && !met.every((name) => /^\d+$/.test(name));
    this.names = list?.classes ?? info.labels ?? (namesAll ? met : undefined);
    // "n01440764 tench, Tinca tinca" answers to each of its parts.
    const synonyms = (name: string): string[] => name.split(/,|(?<=^n\d{8}) /).map(plain);
    this.#byName = [indexBy(this.names ?? [], (name) => [plain(name)]), indexBy(this.names ?? [], synonyms)];
    const endings = (path: string): string[] => partsOf(path).map((_, i, parts) => parts.slice(i).join('/'));
    this.#byPath = indexBy(
      Array.from(this.#table, ([file]) => file),
      endings,
    );
  }

  #find(label: string, mayBeNumber: boolean): number | undefined {
    const named = this.#byName.map((indices) => indices.get(plain(label))).find((index) => index !== undefined);
    return named ?? (mayBeNumber && /^\d+$/.test(label) && Number(label) < this.#count ? Number(label) : undefined);
  }

  #listed(path: string): string | undefined {
    const parts = partsOf(path);
    for (let i = 0; i < parts.length; i++) {
      const entry = this.#table[this.#byPath.get(parts.slice(i).join('/')) ?? AMBIGUOUS];
      // "dog/1.jpg" in the table says nothing of "cat/1.jpg".
      if (entry && (i === 0 || partsOf(entry[0]).length === parts.length - i)) return entry[1];
    }
    return undefined;
  }

  /** From the label given, else the table of files, else the folder. A folder need not name a class. */
  indexOf(path: string | undefined, given: number | string | undefined): number | undefined {
    const label = given ?? (path === undefined ? undefined : this.#listed(path));
    if (typeof label === 'number' && Number.isInteger(label) && label >= 0 && label < this.#count) return label;
    const folder = path === undefined ? undefined : folderOf(path);
    const index =
      label === undefined ? folder && this.#find(folder, this.#hasFolders) : this.#find(String(label), true);
    if (index === undefined && label !== undefined && (this.names ?? typeof label === 'number')) {
      fail(
        'invalid-input',
        `the label ${quote(String(label))} of ${quote(path ?? 'a sample')} is no class of the model`,
      );
    }
    return typeof index === 'number' && index !== AMBIGUOUS ? index : undefined;
  }
}
