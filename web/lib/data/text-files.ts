// Tells what the text files among the data are: labels, samples for a model that takes text, or neither.
import { kindOf } from '../errors.js';
import { nodeSystem } from '../platform.js';
import { isOnDisk, isSource, placeOf, readSource } from '../source.js';
import { classCountOf } from '../tasks/table.js';
import { takesText } from '../text/ports.js';
import type { Labels, ModelInfo, Source } from '../types/index.js';
import { fitsCount, folderOf, plainName } from './classes.js';
import { MEDIA_NAME, parseLabels, type SampleNames, stemOf } from './labels.js';
import { sniff } from './sniff.js';
import { isTextFile } from './text-encoding.js';

const LABELS_NAME = /(^|\/)[^/]*(labels?|class(es|_?names|_index)|synsets?)[^/]*\.(txt|csv|tsv|json)$|\.names$/i;
const NOTES_NAME = /(^|\/)(readme|licen[cs]e|notice|copying)(\.\w+)?$/i;
const TEXT_NAME = /\.(txt|[ct]sv|jsonl?|ndjson|names)$/i;
const HEAD_BYTES = 512;
const MAX_LABELS_BYTES = 16 * 2 ** 20;
const MAX_WORDS_IN_NAME = 4;

export const isNamedAsLabels = (name: string): boolean => LABELS_NAME.test(name);
export const isNotes = (name: string): boolean => NOTES_NAME.test(name);

/** The start of a file, where that can be had without downloading it or using it up. */
async function headOf(source: Source): Promise<Uint8Array | undefined> {
  const kind = kindOf(source);
  if (kind === 'Response') return undefined;
  const place = placeOf(source);
  if (place !== undefined) return isOnDisk(place) ? (await nodeSystem()).readHead(place, HEAD_BYTES) : undefined;
  return readSource(kind === 'Blob' || kind === 'File' ? (source as Blob).slice(0, HEAD_BYTES) : source);
}

/** Whether it is a text file, and no README or licence. Files that are named as media are not opened for this. */
export async function holdsText({ name = '', media }: { name?: string; media?: unknown }): Promise<boolean> {
  if (!isSource(media) || MEDIA_NAME.test(name) || isNotes(name)) return false;
  const head = await headOf(media).catch(() => undefined);
  if (!head) return TEXT_NAME.test(name);
  if (isTextFile(head)) return TEXT_NAME.test(name) || !sniff(head);
  // A labels file that is empty, or is a spreadsheet, is then refused in its own terms.
  return isNamedAsLabels(name);
}

/** Finds the labels files among text files, by how their content fits the model and the other files. */
export class LabelFinder {
  readonly samples: SampleNames;
  readonly #takesText: boolean;
  readonly #isAlone: boolean;
  /** The names of classes that the model and the folders give. */
  readonly #known: Set<string>;
  readonly #mediaStems: Set<string>;

  constructor(info: ModelInfo, items: readonly { name?: string }[]) {
    const paths = items.flatMap((item) => item.name ?? []);
    this.#isAlone = items.length === 1;
    this.#takesText = takesText(info);
    const samples = this.#takesText ? paths : paths.filter((path) => !TEXT_NAME.test(path));
    this.samples = { stems: new Set(samples.map(stemOf)), classCount: classCountOf(info) };
    this.#known = new Set([...(info.labels ?? []), ...paths.flatMap((path) => folderOf(path) ?? [])].map(plainName));
    this.#mediaStems = new Set(paths.filter((path) => MEDIA_NAME.test(path)).map(stemOf));
  }

  /** Undefined if it is something else. Fails if it is meant as labels, but cannot be read as such. */
  async read(name: string, source: Source): Promise<Labels | undefined> {
    const isMeant = isNamedAsLabels(name) && !this.#takesText;
    // A text that is named like a picture is its caption, or its boxes.
    if (!isMeant && this.#mediaStems.has(stemOf(name))) return undefined;
    if (this.#takesText && this.#isAlone) return undefined;
    const bytes = await readSource(source);
    if (!isMeant && bytes.length > MAX_LABELS_BYTES) return undefined;
    try {
      const labels = parseLabels(bytes, this.samples);
      return isMeant || this.#fits(name, labels) ? labels : undefined;
    } catch (error) {
      if (isMeant || (!this.#takesText && /\.[ct]sv$/i.test(name))) throw error;
      return undefined;
    }
  }

  #fits(name: string, labels: Labels): boolean {
    if (labels.kind === 'files') {
      // The first word of a short text may well be the name of a file.
      const listed = Object.keys(labels.files).filter((file) => this.samples.stems.has(stemOf(file)));
      return !this.#takesText || listed.length * 2 > Math.max(Object.keys(labels.files).length, 2);
    }
    const { classes } = labels;
    const { classCount } = this.samples;
    const most = (test: (name: string) => boolean): boolean => classes.filter(test).length * 2 > classes.length;
    if (classCount !== undefined && !fitsCount(classes, classCount)) return false;
    if (most((each) => this.#known.has(plainName(each)))) return true;
    // Short sentences look like names, so for a model that takes text the file's own name must agree.
    if (classCount === undefined || classes.length < 2 || (this.#takesText && !isNamedAsLabels(name))) return false;
    return most((each) => each.split(',')[0]!.split(' ').length <= MAX_WORDS_IN_NAME && !/[.!?:]$/.test(each));
  }
}
