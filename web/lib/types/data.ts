import type { Source, TaskOptions } from './common.js';
import type { Feeds, Port, StateInfo, TensorLike, Tensors } from './tensor.js';

/** How a picture becomes a tensor. Each element is (pixel - mean) / std, with pixels from 0 to 255. */
export interface ImagePreprocessing {
  readonly kind: 'image';
  /** The name of the input that it feeds. */
  readonly input: string;
  readonly width: number;
  readonly height: number;
  /**
   * 'crop' covers the size and cuts off the rest, and 'stretch' distorts. 'letterbox' fits inside it and pads evenly;
   * 'pad' pads on the right and below.
   */
  readonly resize: 'crop' | 'stretch' | 'letterbox' | 'pad';
  /** For 'crop': the share of the covering picture that is kept. 0.875 resizes to 256 and crops 224. */
  readonly cropFraction: number;
  /** Where a crop starts that would start at half a pixel: torchvision's 'even' by default, or Transformers' 'down'. */
  readonly cropRounding?: 'even' | 'down';
  /** How it is resized. 'bilinear' by default. */
  readonly filter?: 'bilinear' | 'bicubic';
  /** The pixel value of the padding. */
  readonly fill: number;
  readonly layout: 'nchw' | 'nhwc';
  readonly color: 'rgb' | 'bgr' | 'gray';
  /** One for each channel, in the order of `color`. */
  readonly mean: readonly number[];
  readonly std: readonly number[];
}

/** How sound becomes tensors: mixed to one channel, resampled, and cut into windows of samples from -1 to 1. */
export interface AudioPreprocessing {
  readonly kind: 'audio';
  readonly input: string;
  readonly sampleRate: number;
  /** Samples in one window. */
  readonly length: number;
  /** The new samples in each window, which come after earlier ones or silence. `length` by default. */
  readonly hop?: number;
  /** For Whisper: each window is given as log-mel with so many bands, and a longer sound is cut at its pauses. */
  readonly melBands?: number;
}

export type Preprocessing = ImagePreprocessing | AudioPreprocessing;

export type PresetName = 'imagenet' | 'inception' | 'unit' | 'caffe' | 'clip' | 'yolo' | 'yolox' | 'raw' | 'speech';

export type PreprocessingSettings = Partial<ImagePreprocessing> | Partial<AudioPreprocessing>;

export interface Preset {
  readonly description: string;
  readonly settings: PreprocessingSettings;
}

export type PreprocessingChanges = PreprocessingSettings & { readonly preset?: PresetName };

/**
 * A preset, or changes to one, or a list of changes that each name their `input`. What is left out is as the model has
 * saved it, or else is guessed.
 */
export type PreprocessingChoice = PresetName | PreprocessingChanges | PreprocessingChanges[];

/** What models and sessions both say of themselves. */
export interface ModelInfo {
  readonly inputs: readonly Port[];
  readonly outputs: readonly Port[];
  /** All that the file has, the default one first. */
  readonly methods?: readonly string[];
  /** What each run hands to the next. */
  readonly state?: readonly StateInfo[];
  /** The source file's own entries, and netfold's under keys that start with "netfold.". */
  readonly metadata: Readonly<Record<string, string>>;
  /** As saved in the model. `guessPreprocessing` also guesses. */
  readonly preprocessing?: Preprocessing;
  /** Where several inputs take media, what the model has saved for those other than that of `preprocessing`. */
  readonly otherPreprocessing?: readonly Preprocessing[];
  /** The names of the classes, as saved in the model. */
  readonly labels?: readonly string[];
}

/** 8-bit RGBA, row by row, as in an `ImageData`. */
export interface Pixels {
  readonly width: number;
  readonly height: number;
  readonly data: Uint8ClampedArray | Uint8Array;
}

/** One channel of sound, from -1 to 1. */
export interface Sound {
  readonly sampleRate: number;
  readonly samples: Float32Array;
  /** Set where the next sound follows without a gap, so that a window may span both. */
  readonly continues?: boolean;
}

/** For a model that has a tokenizer. A plain string is a path or a URL. */
export interface TextInput {
  readonly text: string;
  /** The second text, for a model that judges pairs, as a cross-encoder does. */
  readonly textPair?: string;
}

export interface ChatMessage {
  /** Such as "system", "user" or "assistant". */
  readonly role: string;
  readonly content: string;
}

/** A conversation, for a model that has a chat template. */
export interface ChatInput {
  readonly messages: readonly ChatMessage[];
}

export type LabelledText = TextInput & { readonly label?: string };

/** A picture, a sound, a text, or a file that holds one or is a .npy or .npz. A video element gives its current frame. */
export type Media = Source | Pixels | Sound | TextInput | ChatInput | CanvasImageSource | AudioBuffer;

/** For a model with several inputs: media or a tensor for each, by name. */
export type MediaByInput = Readonly<Record<string, Media | TensorLike>>;

export interface NamedFile<Contents = Source> {
  /** Its path within what was given, with forward slashes. */
  readonly name: string;
  readonly media: Contents;
}

/** A sample with a name for reports and, to measure accuracy, its true class as an index or a name. */
export type LabelledItem = { readonly name?: string; readonly label?: number | string } & (
  { readonly media: Media | MediaByInput } | { readonly feeds: Feeds } | TextInput | ChatInput
);

/** A folder is a `FileSystemDirectoryHandle`, a dropped `FileSystemEntry` or, in Node, a path. */
export type DataItem =
  Feeds | TensorLike | Media | DataByInput | LabelledItem | FileSystemDirectoryHandle | FileSystemEntry;

/** For each input, one item, a list or a folder. The first of each form one sample, the second the next. */
export type DataByInput = Readonly<
  Record<string, Media | TensorLike | readonly (Media | TensorLike)[] | FileSystemDirectoryHandle | FileSystemEntry>
>;

/** Samples: one item, or any iterable or async iterable of them, such as a `FileList` or `camera()`. */
export type Data = DataItem | Iterable<DataItem> | AsyncIterable<DataItem> | SampleSet;

export interface Sample {
  readonly feeds: Tensors;
  /** The file's path within its folder, where it came from one. */
  readonly name?: string;
  /** The index of its true class. */
  readonly label?: number;
  /** Set on the frames of a stream, which come in order: the seconds from the start of its recording. */
  readonly time?: number;
  /** The seconds from it to the next frame. */
  readonly duration?: number;
  /** The size of the picture that it was made from. */
  readonly picture?: { readonly width: number; readonly height: number };
  /** What was tokenized, where it was made from text. */
  readonly text?: string;
}

/** How many samples the labels reached. */
export interface Labelling {
  readonly matched: number;
  readonly of: number;
  /** The counts, and why the other samples have no label. */
  readonly message: string;
}

export interface SkippedSample {
  readonly name: string;
  readonly reason: string;
}

export interface DataOptions extends Pick<TaskOptions, 'signal'> {
  readonly preprocessing?: PreprocessingChoice;
  /**
   * The names of the classes in order, or a labels file. That lists either the classes, or files with their classes.
   * By default, the model's labels, and any labels file among the data. Subfolders name classes too.
   */
  readonly labels?: readonly string[] | Source;
  /** Values for the inputs that a sample does not feed. */
  readonly feeds?: Feeds;
  /** The most samples to take: from files evenly spread over a list or a folder, or from the start of a stream. */
  readonly limit?: number;
  /** Told once of each sample that cannot be used. */
  readonly onSkip?: (skipped: SkippedSample) => void;
}

/** Samples that are read and decoded one at a time. Iterating fails if none at all can be used. */
export interface SampleSet extends AsyncIterable<Sample> {
  /** How many items there are, where that is known. One may be skipped, or give several samples. */
  readonly count?: number;
  /** Whether it can be iterated again: true of arrays and folders, false of generators and cameras. */
  readonly repeatable: boolean;
  /** What was applied to the media so far. Absent while all samples were tensors. */
  readonly preprocessing?: Preprocessing;
  /** The same for further inputs that were given media. */
  readonly otherPreprocessing?: readonly Preprocessing[];
  readonly labels?: readonly string[];
  /** The names of the files among the data that were read as labels. */
  readonly labelFiles?: readonly string[];
  /** Of the samples so far. Absent if nothing gives samples a label: no table of files, no folders, none of their own. */
  readonly labelling?: Labelling;
  /** Those met so far. */
  readonly skipped: readonly SkippedSample[];
}

/** What a labels file holds: the names of the classes in order, or each file's class. */
export type Labels =
  | { readonly kind: 'classes'; readonly classes: string[] }
  | { readonly kind: 'files'; readonly files: Record<string, string> };

export interface CaptureOptions extends Pick<TaskOptions, 'signal'> {
  /** A stream of your own, which is left running. By default the device is opened, and closed afterwards. */
  readonly stream?: MediaStream;
}

export interface CameraOptions extends CaptureOptions {
  /** 100 by default. */
  readonly frames?: number;
  /** Milliseconds between them. 100 by default. */
  readonly interval?: number;
}

export interface MicrophoneOptions extends CaptureOptions {
  /** 10 by default. */
  readonly seconds?: number;
}

export interface VideoOptions extends Pick<TaskOptions, 'signal'> {
  /** How many frames are taken, evenly spaced. 30 by default. */
  readonly frames?: number;
}

export interface GenerateOptions {
  /** Sizes for dynamic inputs, by input name. */
  readonly shapes?: Readonly<Record<string, readonly number[]>>;
  /** The same seed gives the same feeds. */
  readonly seed?: number;
}
