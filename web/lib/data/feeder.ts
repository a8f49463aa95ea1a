// Turns one piece of media into a model's feeds.
import { fail, kindOf, quote } from '../errors.js';
import { isSource, readSource } from '../source.js';
import { ARRAYS, checkFeeds, countOf } from '../tensor.js';
import type {
  DataOptions,
  Feeds,
  Media,
  ModelInfo,
  Pixels,
  Port,
  Preprocessing,
  Tensor,
  Tensors,
} from '../types/index.js';
import { samplesOfArrays } from './arrays.js';
import { Windows } from './audio.js';
import { videoFrames } from './capture.js';
import { decodedKindOf, decodeImage, openAudio } from './decode.js';
import { isPixelMaskInput, isSampleRateInput, isStateInput } from './guess.js';
import { imageToTensor } from './image.js';
import { openNpy } from './npy.js';
import { parseNpz } from './npz.js';
import { fromNumbers } from './numbers.js';
import { guessPreprocessing, portNamed, resolvePreprocessing } from './preprocessing.js';
import { sniff } from './sniff.js';

export interface Fed {
  readonly feeds: Feeds;
  readonly label?: number;
  /** Which of the media's several samples this is. */
  readonly row?: number;
  /** The picture that it was made from. */
  readonly picture?: Pixels;
}

export class Feeder {
  /** Settled by the first picture or sound. */
  preprocessing: Preprocessing | undefined;
  #windows: Windows | undefined;

  /** With `split`, an array that holds a batch gives a sample for each row. */
  constructor(
    readonly info: ModelInfo,
    readonly options: DataOptions,
    readonly split: boolean,
  ) {
    // Wrong settings fail now, and not once for each file.
    if (options.preprocessing === undefined) guessPreprocessing(info);
    else resolvePreprocessing(info, options.preprocessing);
  }

  /** The inputs that samples must feed. */
  get openPorts(): Port[] {
    return this.info.inputs.filter((port) => !Object.hasOwn(this.options.feeds ?? {}, port.name));
  }

  /** Adds the fixed feeds, and checks all. */
  complete(feeds: Feeds): Tensors {
    return checkFeeds(this.info.inputs, { ...this.options.feeds, ...feeds });
  }

  async *feed(media: Media): AsyncGenerator<Fed, void> {
    const contents = isSource(media) ? await readSource(media, { signal: this.options.signal }) : undefined;
    const format = contents && sniff(contents);
    const kind = contents ? format?.kind : decodedKindOf(media);
    if (!kind) {
      const what = !contents ? kindOf(media) : contents.length === 0 ? 'an empty file' : 'the file';
      fail('invalid-input', `${what} is not a picture, a sound, or a .npy or .npz file`);
    }
    if (contents && kind === 'arrays') {
      const arrays = format?.name === 'npz' ? parseNpz(contents) : openNpy(contents);
      return yield* samplesOfArrays(arrays, this.openPorts, this.split);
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
    for await (const { tensor, picture } of this.#tensorsOf(contents ?? media, preprocessing, kind === 'video')) {
      this.preprocessing = preprocessing;
      const feeds = { ...this.#otherFeeds(preprocessing), [preprocessing.input]: tensor };
      yield { feeds, picture, row: kind === 'image' ? undefined : row++ };
    }
  }

  async *#tensorsOf(
    media: Media,
    preprocessing: Preprocessing,
    isVideo: boolean,
  ): AsyncGenerator<{ tensor: Tensor; picture?: Pixels }, void> {
    const port = portNamed(this.info, preprocessing.input);
    if (preprocessing.kind === 'audio') {
      this.#windows ??= new Windows(preprocessing, port);
      for (const tensor of this.#windows.of(await openAudio(media))) yield { tensor };
      return;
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
      if (isStateInput(port) && !port.quantization) {
        return [port.name, { type: port.type, dims, data: new ARRAYS[port.type](countOf(dims)) } as Tensor];
      }
      return fail(
        'invalid-argument',
        `media feeds input ${quote(preprocessing.input)} alone; give ${quote(port.name)} in the option feeds, ` +
          'or use .npz files that hold every input',
      );
    });
    return Object.fromEntries(entries);
  }
}
