// Turns one piece of media into a model's feeds.
import { fail, kindOf, NetfoldError, quote } from '../errors.js';
import { isSource, readSource } from '../source.js';
import { continuesText } from '../tasks/methods.js';
import { taskOf } from '../tasks/table.js';
import { checkFeeds, countOf, isTensorLike } from '../tensor.js';
import { isChat } from '../text/chat.js';
import { takesText, tokenPortsOf } from '../text/ports.js';
import { samplesOfPrompt } from '../text/prompt.js';
import { isText, textToFeeds } from '../text/tokenize.js';
import type {
  ChatInput,
  DataOptions,
  Feeds,
  Media,
  MediaByInput,
  ModelInfo,
  Pixels,
  Port,
  Preprocessing,
  Source,
  Tensor,
  Tensors,
  TextInput,
} from '../types/index.js';
import { samplesOfArrays } from './arrays.js';
import { Windows } from './audio.js';
import { inStep, isMediaByInput } from './by-input.js';
import { videoFrames } from './capture.js';
import { decodedKindOf, decodeImage, openAudio } from './decode.js';
import { isPixelMaskInput, isSampleRateInput, isStateInput } from './guess.js';
import { imageToTensor } from './image.js';
import { openNpy } from './npy.js';
import { parseNpz } from './npz.js';
import { fromNumbers } from './numbers.js';
import { choiceFor, guessPreprocessing, portNamed, resolvePreprocessing } from './preprocessing.js';
import { sniff } from './sniff.js';
import { SpeechWindows } from './speech.js';
import { isState } from './streaming.js';
import { decodeText, isTextFile } from './text-encoding.js';
import { type Timed, Timeline, zeroStateFor } from './timeline.js';

export interface Fed extends Timed {
  readonly feeds: Feeds;
  readonly label?: number;
  /** Which of the media's several samples this is. */
  readonly row?: number;
  /** The picture that it was made from. */
  readonly picture?: Pixels;
  /** Its own part of a text. */
  readonly text?: string;
}

export class Feeder {
  /** Settled by the first picture or sound. */
  preprocessing: Preprocessing | undefined;
  /** Set for a stream whose state netfold carries. */
  readonly timeline: Timeline | undefined;
  #windows: Windows | SpeechWindows | undefined;
  /** One for each input that was given media of its own. */
  readonly #byInput = new Map<string, Feeder>();

  /** With `split`, an array that holds a batch gives a sample for each row. */
  constructor(
    readonly info: ModelInfo,
    readonly options: DataOptions,
    readonly split: boolean,
  ) {
    // Wrong settings fail now, and not once for each file.
    if (options.preprocessing === undefined) guessPreprocessing(info);
    else for (const choice of [options.preprocessing].flat()) resolvePreprocessing(info, choice);
    this.timeline = Timeline.of(info, options.feeds);
  }

  get otherPreprocessing(): Preprocessing[] {
    const all = [...this.#byInput.values()].flatMap((feeder) => feeder.preprocessing ?? []);
    return all.filter(({ input }) => input !== this.preprocessing?.input);
  }

  /** The inputs that samples must feed. */
  get openPorts(): Port[] {
    return this.info.inputs.filter((port) => !Object.hasOwn(this.options.feeds ?? {}, port.name));
  }

  /** Adds the fixed feeds, and checks all. */
  complete(feeds: Feeds): Tensors {
    return checkFeeds(this.info.inputs, { ...this.options.feeds, ...feeds });
  }

  /** For a stream, adds the frame's time and the state that a recording starts from. */
  place(fed: Fed): Fed {
    return this.timeline?.place(fed) ?? fed;
  }

  /** What comes next starts a recording, even after a sound that continues. */
  restart(): void {
    this.#windows = undefined;
    this.timeline?.restart();
    for (const feeder of this.#byInput.values()) feeder.restart();
  }

  async *feed(given: Media | MediaByInput): AsyncGenerator<Fed, void> {
    yield* isMediaByInput(this.info, given) ? this.#feedEach(given) : this.#feedOne(given);
  }

  /** The feeder of a model that had only this input, and those that are filled in without being given. */
  #feederFor(input: string, given: MediaByInput): Feeder {
    const port = { ...portNamed(this.info, input), optional: undefined };
    const inputs = [port, ...this.openPorts.filter(({ name }) => !Object.hasOwn(given, name))];
    const preprocessing = guessPreprocessing(this.info, choiceFor(input, this.options.preprocessing));
    return new Feeder({ ...this.info, inputs, preprocessing }, { signal: this.options.signal }, this.split);
  }

  /** The picture and the preprocessing of a sample are those of the model's main input, or else of the first. */
  async *#feedEach(given: MediaByInput): AsyncGenerator<Fed, void> {
    const main = guessPreprocessing(this.info)?.input;
    const isMedia = (name: string): boolean => given[name] !== undefined && !isTensorLike(given[name]);
    const names = Object.keys(given)
      .filter(isMedia)
      .sort((a, b) => Number(b === main) - Number(a === main));
    const feeders = names.map((name) => this.#byInput.get(name) ?? this.#feederFor(name, given));
    for await (const all of inStep(feeders.map((feeder, i) => feeder.feed(given[names[i]!] as Media)))) {
      feeders.forEach((feeder, i) => this.#byInput.set(names[i]!, feeder));
      this.preprocessing ??= feeders.find((feeder) => feeder.preprocessing)?.preprocessing;
      const feeds = Object.assign({}, given, ...all.map((fed) => fed.feeds)) as Feeds;
      yield { ...all[0], feeds, row: all.find((fed) => fed.row !== undefined)?.row };
    }
  }

  async *#feedOne(media: Media): AsyncGenerator<Fed, void> {
    if (isText(media) || isChat(media)) return yield* this.#feedText(media);
    const contents = isSource(media) ? await this.#read(media) : undefined;
    const format = contents && sniff(contents);
    const kind = contents ? format?.kind : decodedKindOf(media);
    if (!kind && contents && isTextFile(contents) && tokenPortsOf(this.info)) {
      return yield* this.#feedText({ text: decodeText(contents).trim() });
    }
    if (!kind) {
      const what = !contents ? kindOf(media) : contents.length === 0 ? 'an empty file' : 'the file';
      const wanted = takesText(this.info) ? 'text' : 'a picture, a sound';
      fail('invalid-input', `${what} is not ${wanted}, or a .npy or .npz file`);
    }
    if (contents && kind === 'arrays') {
      const arrays = format?.name === 'npz' ? parseNpz(contents) : openNpy(contents);
      const areFrames = this.timeline?.isByHand([...arrays.keys()]) === false;
      const ports = this.openPorts.filter((port) => !areFrames || !isState(port, this.info));
      for (const fed of samplesOfArrays(arrays, ports, this.split || areFrames, areFrames)) yield this.place(fed);
      return;
    }

    const wanted = kind === 'image' || kind === 'audio' ? kind : undefined;
    const preprocessing = this.preprocessing ?? resolvePreprocessing(this.info, this.options.preprocessing, wanted);
    if (wanted && wanted !== preprocessing.kind) {
      fail(
        'invalid-input',
        `the model takes ${preprocessing.kind === 'image' ? 'pictures' : 'sounds'}, and this is not one`,
      );
    }
    let row = 0;
    for await (const { tensor, ...origin } of this.#tensorsOf(contents ?? media, preprocessing, kind === 'video')) {
      this.preprocessing = preprocessing;
      const feeds = { ...this.#otherFeeds(preprocessing), [preprocessing.input]: tensor };
      yield this.place({ feeds, ...origin, row: kind === 'image' ? undefined : row++ });
    }
  }

  /** Says how text is given, if a string that named no file may have been meant as text. */
  rethrowRead(given: unknown, error: unknown): never {
    const isMissing = error instanceof NetfoldError && error.code === 'io';
    if (!isMissing || typeof given !== 'string' || !tokenPortsOf(this.info)) throw error;
    return fail('io', `${error.message}; a string is a path or a URL, and text is given as { text }`, error.cause);
  }

  #read(source: Source): Promise<Uint8Array> {
    return readSource(source, { signal: this.options.signal }).catch((error) => this.rethrowRead(source, error));
  }

  /** Fixed feeds keep their say. */
  async *#feedText(text: TextInput | ChatInput): AsyncGenerator<Fed, void> {
    const { info, options } = this;
    if (continuesText(taskOf(info))) {
      for await (const fed of samplesOfPrompt(info, text)) yield { ...fed, feeds: { ...fed.feeds, ...options.feeds } };
      return;
    }
    if (isChat(text)) fail('invalid-input', 'the model does not chat; give it { text }');
    yield { feeds: { ...(await textToFeeds(info, text)), ...options.feeds } };
  }

  async *#tensorsOf(
    media: Media,
    preprocessing: Preprocessing,
    isVideo: boolean,
  ): AsyncGenerator<Timed & { tensor: Tensor; picture?: Pixels }, void> {
    const port = portNamed(this.info, preprocessing.input);
    if (preprocessing.kind === 'audio') {
      this.#windows ??= new (preprocessing.melBands ? SpeechWindows : Windows)(preprocessing, port);
      return yield* this.#windows.of(await openAudio(media));
    }
    const pictures = isVideo ? videoFrames(media as Uint8Array, { signal: this.options.signal }) : [decodeImage(media)];
    for await (const picture of pictures) yield { tensor: imageToTensor(picture, preprocessing, port), picture };
  }

  /** A streaming model is told the sample rate, and starts from a state of zeros. */
  #otherFeeds(preprocessing: Preprocessing): Feeds {
    const others = this.openPorts.filter((port) => !port.optional && port.name !== preprocessing.input);
    const entries = others.map((port): [string, Tensor] => {
      const dims = port.dims.map((size) => (typeof size === 'number' ? size : 1));
      if (preprocessing.kind === 'audio' && isSampleRateInput(port)) {
        return [port.name, fromNumbers(port, dims, Float64Array.of(preprocessing.sampleRate))];
      }
      if (preprocessing.kind === 'image' && isPixelMaskInput(port)) {
        const open = [1, preprocessing.height, preprocessing.width];
        const sizes = port.dims.map((size, axis) => (typeof size === 'number' ? size : (open[axis] ?? 1)));
        return [port.name, fromNumbers(port, sizes, new Float32Array(countOf(sizes)).fill(1))];
      }
      if (isState(port, this.info) || isStateInput(port)) return [port.name, zeroStateFor(port)];
      return fail(
        'invalid-argument',
        `media feeds input ${quote(preprocessing.input)} alone; give ${quote(port.name)} in the option feeds, ` +
          'name the input that each file is for, or use .npz files that hold every input',
      );
    });
    return Object.fromEntries(entries);
  }
}
