// Finds each sample's true class, and keeps count of those that have none.
import { fail, quote } from '../errors.js';
import { classCountOf } from '../tasks/table.js';
import type { Labelling, Labels, ModelInfo } from '../types/index.js';
import { withoutExtension } from './labels.js';

/** What is known of a sample's class. */
export interface Clues {
  readonly name?: string;
  /** Given by the caller, or in an .npz file. It is an error if the model has no such class. */
  readonly label?: number | string;
  /** Given beside it in a file of texts. */
  readonly listed?: string;
}

/** Why a sample has no class. Of the misses with one cause, the first stands for all. */
interface Miss {
  readonly cause: 'unlisted' | 'unknown' | 'ambiguous' | 'none';
  readonly reason: string;
}

const AMBIGUOUS = -1;
const WORDNET_ID = /^n\d{8}$/;
const IMAGENET_CLASSES = 1000;

export const plainName = (name: string): string => name.normalize('NFKC').toLowerCase().replace(/_|\.$/g, ' ').trim();
const partsOf = (path: string): string[] => path.normalize('NFC').split('/');

/** The folder that may name a file's class: one above it that is named by a WordNet id, or else its own. */
export function folderOf(path: string): string | undefined {
  const folders = partsOf(path).slice(0, -1);
  return folders.find((folder) => WORDNET_ID.test(folder)) ?? folders.at(-1);
}

/** Allows for a model whose class 0 is the background, and for a list that counts from 1. */
function fitted(classes: readonly string[], count: number): readonly string[] | undefined {
  if (count === classes.length) return classes;
  if (count === IMAGENET_CLASSES + 1 && classes.length === IMAGENET_CLASSES) return ['background', ...classes];
  return count === classes.length - 1 && /^(background|\?*)$/i.test(classes[0]!) ? classes.slice(1) : undefined;
}

export function fitsCount(classes: readonly string[], count: number): boolean {
  return fitted(classes, count) !== undefined;
}

export function fitClasses(classes: readonly string[], info: ModelInfo): readonly string[] {
  const count = classCountOf(info) ?? classes.length;
  return (
    fitted(classes, count) ??
    fail('invalid-input', `the labels name ${classes.length} classes, but the model scores ${count}`)
  );
}

/** Maps each key to its item's index, or to AMBIGUOUS if several have it. */
function indexBy(items: readonly string[], keysOf: (item: string) => string[]): Map<string, number> {
  const indices = new Map<string, number>();
  items.forEach((item, i) => {
    for (const key of keysOf(item)) indices.set(key, (indices.get(key) ?? i) === i ? i : AMBIGUOUS);
  });
  return indices;
}

/** Finds files in a list by the ends of their paths, spelled in one way. */
class PathIndex {
  readonly #byEnding: Map<string, number>;

  constructor(
    readonly files: readonly string[],
    readonly spell: (path: string) => string,
  ) {
    const endings = (parts: string[]): string[] => parts.map((_, i) => parts.slice(i).join('/'));
    this.#byEnding = indexBy(files, (file) => endings(partsOf(spell(file))));
  }

  find(path: string): string | undefined {
    const parts = partsOf(this.spell(path));
    for (let i = 0; i < parts.length; i++) {
      const file = this.files[this.#byEnding.get(parts.slice(i).join('/')) ?? AMBIGUOUS];
      // "dog/1.jpg" in the list says nothing of "cat/1.jpg".
      if (file !== undefined && (i === 0 || partsOf(file).length === parts.length - i)) return file;
    }
    return undefined;
  }
}

export class Classes {
  readonly names: readonly string[] | undefined;
  readonly #count: number;
  readonly #byName: Map<string, number>[];
  readonly #table: Map<string, string>;
  readonly #byPath: PathIndex[];
  readonly #hasFolders: boolean;
  /** Whether anything so far was meant as a sample's label. */
  #isLabelled: boolean;
  #samples = 0;
  readonly #misses = new Map<Miss['cause'], { reason: string; count: number }>();

  /** `items` are all samples, where they are known beforehand. Of two labels files, the earlier has the say. */
  constructor(info: ModelInfo, labels: readonly Labels[], items: readonly Clues[]) {
    const paths = items.flatMap((item) => item.name ?? []);
    const folders = new Set(paths.flatMap((path) => folderOf(path) ?? []));
    const tables = labels.flatMap((each) => (each.kind === 'files' ? [Object.entries(each.files)] : []));
    this.#table = new Map(tables.reverse().flat());
    this.#count = classCountOf(info) ?? Infinity;
    this.#hasFolders = folders.size > 1;
    const namesClasses = this.#hasFolders || [...folders].some((folder) => WORDNET_ID.test(folder));
    this.#isLabelled = tables.length > 0 || (namesClasses && this.#count < Infinity);

    // Without a list, classes are in alphabetical order, as training scripts number them.
    const listed = new Set([...this.#table.values(), ...items.flatMap((item) => item.listed ?? [])]);
    const met = [...(listed.size > 0 ? listed : folders)].sort();
    const namesAll = met.length === this.#count && !met.every((name) => /^\d+(\.0)?$/.test(name));
    this.names = labels.find((each) => each.kind === 'classes')?.classes ?? info.labels ?? (namesAll ? met : undefined);
    // "n01440764 tench, Tinca tinca" answers to each of its parts.
    const synonyms = (name: string): string[] => name.split(/,|(?<=^n\d{8}):?\s/).map(plainName);
    this.#byName = [indexBy(this.names ?? [], (name) => [plainName(name)]), indexBy(this.names ?? [], synonyms)];

    // A row that names one file exactly says nothing of another with the same stem.
    const exact = new PathIndex([...this.#table.keys()], (path) => path);
    const taken = new Set(paths.map((path) => exact.find(path)));
    const others = exact.files.filter((file) => !taken.has(file));
    this.#byPath = [exact, new PathIndex(others, (path) => withoutExtension(path).toLowerCase())];
  }

  /** ImageNet's classes are in the order of their ids, after any background. A tench elsewhere shows another order. */
  async #findInImageNet(id: string): Promise<number | undefined> {
    const extra = this.#count - IMAGENET_CLASSES;
    const tench = this.#findByName('tench');
    const first = tench ?? extra;
    if ((extra !== 0 && extra !== 1) || first < 0 || first > extra) return undefined;
    if (tench === undefined && this.names?.some((name) => /^n\d{8}/.test(name))) return undefined;
    const index = (await import('./imagenet.js')).WORDNET_IDS.indexOf(id);
    return index < 0 ? undefined : first + index;
  }

  #findByName(label: string): number | undefined {
    return this.#byName.map((indices) => indices.get(plainName(label))).find((index) => index !== undefined);
  }

  /** `subject` says in words where the label comes from. */
  async #find(label: string, subject: string, mayBeNumber = true): Promise<number | Miss> {
    const isNumber = mayBeNumber && /^\d+(\.0)?$/.test(label);
    const index =
      this.#findByName(label) ??
      (isNumber && Number(label) < this.#count ? Number(label) : undefined) ??
      (WORDNET_ID.test(label) ? await this.#findInImageNet(label) : undefined);
    if (index === AMBIGUOUS) return { cause: 'ambiguous', reason: `${subject} fits several classes` };
    if (index !== undefined) return index;
    const reason = isNumber
      ? `is no class of the model, whose ${this.#count} classes count from 0`
      : WORDNET_ID.test(label)
        ? 'is a WordNet id that no class has; give the classes in order as labels, each with its id'
        : this.names
          ? `is no class of the model, which has ${this.names.slice(0, 3).map(quote).join(', ')}` +
            (this.names.length > 3 ? ' and others' : '')
          : "cannot be matched, since the model's classes have no names; give them in order as labels";
    return { cause: 'unknown', reason: `${subject} ${reason}` };
  }

  async #findGiven(label: number | string, name: string): Promise<number | Miss> {
    if (typeof label === 'number' && Number.isInteger(label) && label >= 0 && label < this.#count) return label;
    const found = await this.#find(String(label), `the label ${quote(String(label))}`);
    if (typeof found === 'number' || found.cause === 'ambiguous' || !(this.names ?? typeof label === 'number')) {
      return found;
    }
    return fail('invalid-input', `the label ${quote(String(label))} of ${quote(name)} is no class of the model`);
  }

  /** From the label given, else the table of files, else the folder. */
  async #classOf({ name, label, listed }: Clues): Promise<number | Miss> {
    if (label !== undefined) return this.#findGiven(label, name ?? 'a sample');
    const file = this.#byPath.map((index) => index.find(name ?? '')).find((each) => each !== undefined);
    const stated = listed ?? (file === undefined ? undefined : this.#table.get(file));
    if (stated !== undefined) return this.#find(stated, `the label ${quote(stated)}`);
    if (name === undefined) return { cause: 'none', reason: 'a sample has neither a label nor a name' };

    const folder = folderOf(name);
    const found = folder && (await this.#find(folder, `the folder ${quote(folder)}`, this.#hasFolders));
    if (typeof found === 'number') return found;
    const [example] = this.#table.keys();
    if (example !== undefined) {
      const reason = `the labels file has no single row for ${quote(name)}; it lists files such as ${quote(example)}`;
      return { cause: 'unlisted', reason };
    }
    return found || { cause: 'none', reason: `${quote(name)} has no label, and is in no class's folder` };
  }

  /** `position` counts the samples of one pass, so that a second pass does not count them again. */
  async indexOf(clues: Clues, position: number): Promise<number | undefined> {
    const found = await this.#classOf(clues);
    const isClass = typeof found === 'number';
    if (position === this.#samples) {
      this.#samples++;
      this.#isLabelled ||= isClass || clues.label !== undefined || clues.listed !== undefined;
      if (!isClass) {
        const { reason, count } = this.#misses.get(found.cause) ?? { reason: found.reason, count: 0 };
        this.#misses.set(found.cause, { reason, count: count + 1 });
      }
    }
    return isClass ? found : undefined;
  }

  get labelling(): Labelling | undefined {
    if (!this.#isLabelled) return undefined;
    const misses = [...this.#misses.values()];
    const of = this.#samples;
    const matched = misses.reduce((rest, { count }) => rest - count, of);
    const reasons = misses.map(
      ({ reason, count }) => ` ${count} did not${count > 1 ? ', for example' : ''}: ${reason}.`,
    );
    return { matched, of, message: `${matched} of ${of} samples got a label.${reasons.join('')}` };
  }
}
