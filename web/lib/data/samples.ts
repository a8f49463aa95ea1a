// A stream of checked samples from any kind of data.
import { fail, kindOf, NetfoldError, quote, throwIfCancelled } from '../errors.js';
import {
  aCount,
  aFunction,
  anything,
  aSignal,
  type Check,
  checkOptions,
  isListOf,
  isRecord,
  isString,
} from '../options.js';
import { isSource, readSource } from '../source.js';
import { continuesText } from '../tasks/methods.js';
import { taskOf } from '../tasks/table.js';
import { isTensorLike } from '../tensor.js';
import { isChat } from '../text/chat.js';
import { takesText } from '../text/ports.js';
import { isText } from '../text/tokenize.js';
import type {
  Data,
  DataOptions,
  Feeds,
  LabelledText,
  Labelling,
  Labels,
  Media,
  MediaByInput,
  ModelInfo,
  Pixels,
  Preprocessing,
  Sample,
  SampleSet,
  SkippedSample,
  Source,
  Tensors,
} from '../types/index.js';
import { groupByFolder, isMediaByInput, samplesByInput } from './by-input.js';
import { Classes, type Clues, fitClasses } from './classes.js';
import { decodedKindOf } from './decode.js';
import { type Fed, Feeder } from './feeder.js';
import { filesOf } from './files.js';
import { parseLabels } from './labels.js';
import { LookAhead, peekAt } from './look-ahead.js';
import { hasNaN } from './numbers.js';
import { isState } from './streaming.js';
import { holdsText, isNamedAsLabels, isNotes, LabelFinder } from './text-files.js';
import { parseTexts } from './texts.js';
import type { Timed } from './timeline.js';

/** An item in the one form to which all the others are brought. */
interface Item extends Clues, Timed {
  /** Which of a file's several texts this is. */
  readonly row?: number;
  readonly media?: Media | MediaByInput;
  readonly feeds?: Feeds;
}

export const DATA_CHECKS: Record<keyof DataOptions, Check> = {
  preprocessing: anything,
  labels: ['an array of strings, or a labels file', (value) => isListOf(value, isString) || isSource(value)],
  feeds: ['an object of tensors by input name', isRecord],
  limit: aCount,
  onSkip: aFunction,
  signal: aSignal,
};

/** The faults of one file. Any other would be the same for all. */
const SKIPPED_CODES = ['invalid-input', 'io', 'unsupported-environment', 'limit-exceeded', 'out-of-memory'];

const isSkipped = (error: unknown): error is NetfoldError =>
  error instanceof NetfoldError && SKIPPED_CODES.includes(error.code);

function isStream(data: unknown): data is Iterable<unknown> | AsyncIterable<unknown> {
  if (typeof data !== 'object' || data === null || isSource(data) || kindOf(data).startsWith('FileSystem'))
    return false;
  return Symbol.iterator in data || Symbol.asyncIterator in data;
}

async function itemsOf(given: unknown, feeder: Feeder): Promise<Item[]> {
  const files = await filesOf(given).catch((error: unknown) => feeder.rethrowRead(given, error));
  if (files) return files;
  if (isTensorLike(given) && typeof given.type === 'string') {
    return [{ feeds: { [feeder.openPorts.find((port) => !isState(port, feeder.info))?.name ?? '']: given } }];
  }
  if (isSource(given) || decodedKindOf(given)) return [{ media: given as Media }];
  if (!isRecord(given))
    fail('invalid-input', `a sample must be feeds, media, a file or a folder, not ${kindOf(given)}`);
  const wraps = (key: string): boolean => given[key] !== undefined && !isTensorLike(given[key]);
  if ((isText(given) && wraps('text')) || isChat(given)) return [{ ...(given as Item), media: given }];
  if (wraps('media') || wraps('feeds')) return [given];
  return isMediaByInput(feeder.info, given) ? samplesByInput(given) : [{ feeds: given as Feeds }];
}

/** A sample that was made of a picture. */
export interface SamplePicture extends Pick<Sample, 'feeds' | 'label'> {
  readonly pixels: Pixels;
}

export class Samples implements SampleSet {
  readonly skipped: SkippedSample[] = [];
  readonly labelFiles: string[] = [];
  count: number | undefined;
  repeatable = false;
  readonly feeder: Feeder;
  #classes!: Classes;
  #items!: Item[] | LookAhead<Item>;
  readonly #reported = new Set<string>();

  constructor(info: ModelInfo, options: DataOptions) {
    this.feeder = new Feeder(info, options, true);
  }

  get preprocessing(): Preprocessing | undefined {
    return this.feeder.preprocessing;
  }

  get otherPreprocessing(): Preprocessing[] {
    return this.feeder.otherPreprocessing;
  }

  get labels(): readonly string[] | undefined {
    return this.#classes.names;
  }

  get labelling(): Labelling | undefined {
    return this.#classes.labelling;
  }

  /** Lists folders, and reads labels and files of texts. A stream is left untouched. */
  async open(data: unknown): Promise<this> {
    const { info, options } = this.feeder;
    const listed: Item[][] = [];
    this.repeatable = !isStream(data) || ['Array', 'FileList', 'Set'].includes(kindOf(data));
    for (const given of !this.repeatable ? [] : isStream(data) ? (data as Iterable<unknown>) : [data]) {
      listed.push(await itemsOf(await given, this.feeder));
    }
    const { labels, others } = await this.#takeLabels(listed.flat());
    const parts: Item[][] = [];
    for (const item of others) parts.push(await this.#textsOf(item));
    const items: readonly Item[] = groupByFolder(info, parts.flat());
    this.#classes = new Classes(info, labels, items);
    const count = Math.min(items.length, options.limit ?? Infinity);
    // The frames of a stream must follow each other, so those are taken from the start.
    const range = this.feeder.timeline?.carries(items[0] ?? {}) ? count : items.length;
    const spread = Array.from({ length: count }, (_, i) => items[Math.floor((i * range) / count)]!);
    this.#items = this.repeatable ? spread : new LookAhead(this.#stream(data as AsyncIterable<unknown>));
    if (this.repeatable) this.count = count;
    return this;
  }

  async *#stream(data: AsyncIterable<unknown>): AsyncGenerator<Item, void> {
    for await (const given of data) {
      for (const item of await itemsOf(given, this.feeder)) yield* await this.#textsOf(item);
    }
  }

  /** The labels of the option, then those of files that are named as labels, then those that only look so. */
  async #takeLabels(items: readonly Item[]): Promise<{ labels: Labels[]; others: Item[] }> {
    const { info, options } = this.feeder;
    const finder = new LabelFinder(info, items);
    const labels: Labels[] = [];
    const add = (read: Labels): unknown =>
      labels.push(read.kind === 'classes' ? { ...read, classes: [...fitClasses(read.classes, info)] } : read);
    if (isSource(options.labels)) add(parseLabels(await readSource(options.labels), finder.samples));
    else if (options.labels) add({ kind: 'classes', classes: [...options.labels] });

    const others = new Set(items);
    const named = items.filter(({ name = '' }) => isNamedAsLabels(name));
    for (const item of new Set([...named, ...items])) {
      throwIfCancelled(options.signal);
      const name = item.name ?? 'a file';
      if (!(await holdsText(item))) continue;
      try {
        const found = await finder.read(name, item.media as Source);
        if (!found) continue;
        add(found);
        this.labelFiles.push(name);
      } catch (error) {
        this.#skip(name, error);
      }
      others.delete(item);
    }
    return { labels, others: items.filter((item) => others.has(item)) };
  }

  /** For a model that takes text, a text file stands for each text in it. */
  async #textsOf(item: Item): Promise<Item[]> {
    const { info, options } = this.feeder;
    if (!takesText(info) || !isSource(item.media)) return [item];
    const name = item.name ?? 'a file';
    try {
      if (isNotes(name)) fail('invalid-input', 'it is a README or a licence, and not data');
      if (!(await holdsText(item))) return [item];
      const texts = parseTexts(
        await readSource(item.media, { signal: options.signal }),
        name,
        continuesText(taskOf(info)),
      );
      // An embedder takes the two texts of a pair one at a time.
      const single = ({ text, textPair }: LabelledText) => [text, textPair ?? []].flat().map((text) => ({ text }));
      const samples: LabelledText[] = taskOf(info).kind === 'embed' ? texts.flatMap(single) : texts;
      return samples.map((media, row) => ({ ...item, media, listed: media.label, row }));
    } catch (error) {
      this.#skip(name, error);
      return [];
    }
  }

  #skip(name: string, error: unknown, key = name): void {
    if (!isSkipped(error)) throw error;
    if (this.#reported.has(key)) return;
    this.#reported.add(key);
    this.skipped.push({ name, reason: error.message });
    this.feeder.options.onSkip?.({ name, reason: error.message });
  }

  /** Media that cannot be read is skipped. */
  async *#feed(item: Item, name: string, position: number): AsyncGenerator<Fed, void> {
    const { feeds, time, duration } = item;
    try {
      yield* feeds ? [this.feeder.place({ feeds, time, duration })] : this.feeder.feed(item.media!);
    } catch (error) {
      this.#skip(name, error, String(position));
    }
  }

  /** Wrong feeds are the caller's mistake, and an error. */
  #check(feeds: Feeds, name: string): Tensors {
    try {
      return this.feeder.complete(feeds);
    } catch (error) {
      throw error instanceof NetfoldError ? new NetfoldError(error.code, `${quote(name)}: ${error.message}`) : error;
    }
  }

  /** Up to so many pictures, to look at before the samples are read. A stream gives its first, and is not used up. */
  async *pictures(count: number): AsyncGenerator<SamplePicture, void> {
    const feeder = new Feeder(this.feeder.info, this.feeder.options, true);
    let left = Math.min(count, feeder.options.limit ?? Infinity);
    for await (const item of peekAt(this.#items, left)) {
      if (!item.media || isMediaByInput(feeder.info, item.media)) return;
      try {
        for await (const { feeds, picture: pixels } of feeder.feed(item.media)) {
          if (!pixels) return;
          yield { pixels, feeds: feeder.complete(feeds), label: await this.#classes.indexOf(item, -1) };
          if (--left === 0) return;
        }
      } catch (error) {
        // The file is reported when its turn comes.
        if (!isSkipped(error)) throw error;
      }
    }
  }

  /** Ends a stream that was only looked at. */
  close(): void {
    if (this.#items instanceof LookAhead) this.#items.source.return().catch(() => undefined);
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Sample, void> {
    const { signal, limit } = this.feeder.options;
    let [position, used] = [0, 0];
    this.feeder.restart();
    for await (const item of this.#items) {
      throwIfCancelled(signal);
      const itemName = item.name ?? `sample ${position}`;
      for await (const fed of this.#feed(item, itemName, position++)) {
        throwIfCancelled(signal);
        const row = fed.row ?? item.row;
        const name = row === undefined ? itemName : `${itemName}#${row}`;
        const feeds = this.#check(fed.feeds, name);
        const spoilt = Object.keys(feeds).find((input) => hasNaN(feeds[input]!));
        if (spoilt === undefined) {
          const label = await this.#classes.indexOf({ ...item, label: fed.label ?? item.label }, used);
          const text = fed.text ?? (isText(item.media) ? item.media.text : undefined);
          const picture = fed.picture && { width: fed.picture.width, height: fed.picture.height };
          // Every window of sound has a time, but only a stream's samples depend on those before.
          const timed = this.feeder.timeline && fed.time !== undefined && { time: fed.time, duration: fed.duration };
          yield { feeds, name: item.name === undefined ? undefined : name, label, picture, text, ...timed };
          if (++used === limit) return;
        } else {
          this.#skip(
            name,
            new NetfoldError('invalid-input', `input ${quote(spoilt)} holds NaN`),
            `${position} ${name}`,
          );
        }
      }
    }
    throwIfCancelled(signal);
    if (used > 0) return;
    const [first] = this.skipped;
    if (!first) fail('invalid-input', 'there are no samples: the data is empty, or was a stream that is used up');
    fail(
      'invalid-input',
      `no sample can be used (${this.skipped.length} tried); ${quote(first.name)}: ${first.reason}`,
    );
  }
}

export async function samplesOf(info: ModelInfo, data: Data, options: DataOptions): Promise<Samples> {
  return data instanceof Samples ? data : new Samples(info, options).open(data);
}

/** Opens data for a model or a session. Each sample is read and decoded only when it is its turn. */
export async function openSamples(info: ModelInfo, data: Data, options: DataOptions = {}): Promise<SampleSet> {
  checkOptions('openSamples', options, DATA_CHECKS);
  return samplesOf(info, data, options);
}

/** The feeds that one picture, sound, .npy or .npz becomes. Of a long sound or a video, they are its start. */
export async function preprocess(
  info: ModelInfo,
  media: Media | MediaByInput,
  options: DataOptions = {},
): Promise<Tensors> {
  checkOptions('preprocess', options, DATA_CHECKS);
  const feeder = new Feeder(info, options, false);
  for await (const { feeds } of feeder.feed(media)) return feeder.complete(feeds);
  return fail('invalid-input', 'the sound is shorter than the window that the model takes');
}
