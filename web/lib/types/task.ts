// What a model does, and the answers that it gives in those terms.
import type { Pixels } from './data.js';
import type { StatePair, Tensor, Tensors } from './tensor.js';

interface Recognized {
  /** Set if the task is a guess: what is not certain, and how to say otherwise. */
  readonly doubt?: string;
}

/** Log-probabilities count as logits. */
export type ScoreKind = 'logits' | 'probabilities';

export interface ClassifyTask extends Recognized {
  readonly kind: 'classify';
  /** The output that holds a score for each class. */
  readonly output: string;
  /** Where this is absent, it is told from the values. */
  readonly scores?: ScoreKind;
  /** Whether several classes can be true at once, so that logits go through a sigmoid and not a softmax. */
  readonly multiLabel?: boolean;
}

/** How a detector's outputs hold its boxes. */
export type BoxFormat =
  | 'yolov5'
  | 'yolov7'
  | 'yolov8'
  | 'yolov10'
  | 'yolox'
  | 'ssd'
  | 'ssd-anchors'
  | 'corners'
  | 'ultraface'
  | 'blazeface'
  | 'yunet'
  | 'detr'
  | 'deformable-detr'
  | 'rt-detr'
  | 'custom';

export interface Size {
  readonly width: number;
  readonly height: number;
}

/** From a detector's outputs, as real numbers, to its boxes in the pixels of its input. */
export type BoxDecoder = (outputs: Record<string, Tensor<'float32'>>, input: Size) => Iterable<Box>;

export interface DetectTask extends Recognized {
  readonly kind: 'detect';
  readonly format: BoxFormat;
  /** The outputs that are decoded. */
  readonly outputs: readonly string[];
  /** The lowest score of a box that is kept. */
  readonly threshold: number;
  /** Of two boxes of a class whose intersection over union is above this, the weaker is dropped. 1 keeps all. */
  readonly iou: number;
  /** For YOLO: how many columns are class scores, where masks or keypoints follow them. */
  readonly classes?: number;
  /** For 'ssd-anchors': each anchor's centre x, centre y, width and height, as shares of the input. */
  readonly anchors?: readonly (readonly number[])[];
  /** For 'custom'. A file cannot hold a function, so it must be given again wherever the file is opened. */
  readonly decode?: BoxDecoder;
}

export interface SegmentTask extends Recognized {
  readonly kind: 'segment';
  /** The output that holds, for each pixel, its class, a score for each class, or one score for the foreground. */
  readonly output: string;
  readonly layout: 'nchw' | 'nhwc';
  /** Where this is absent, it is told from the values. */
  readonly scores?: ScoreKind;
  /** For a single score: the probability above which a pixel is of class 1. 0.5 by default. */
  readonly threshold?: number;
}

export interface ImageTask extends Recognized {
  readonly kind: 'image';
  readonly output: string;
  readonly layout: 'nchw' | 'nhwc';
  /** The values of black and of white. By default, the output is normalized as the input is. */
  readonly range?: readonly [black: number, white: number];
  /** Whether a predictor runs the model at each picture's own size, and not at the preprocessing's. */
  readonly anySize?: boolean;
}

/** How the vectors of the tokens become one: 'cls' takes the first token's, and 'last' the last one's. */
export type Pooling = 'mean' | 'cls' | 'last' | 'max';

export interface EmbedTask extends Recognized {
  readonly kind: 'embed';
  /** The output that holds the vector, or one for each token or patch. */
  readonly output: string;
  /** Absent where the output is one vector. */
  readonly pooling?: Pooling;
}

export interface StreamTask extends Recognized {
  readonly kind: 'stream';
  /** Which output feeds which input in the next run. State that the model's source hides is not listed. */
  readonly state?: readonly StatePair[];
  /** The output that decides each frame: one probability, or a score for each class. Without it, decibels judge. */
  readonly probability?: string;
  /** The probability from which a frame's decision is yes. 0.5 by default. */
  readonly threshold?: number;
  /** For a model that takes features: the seconds from one frame to the next. Without it, a time counts frames. */
  readonly frameSeconds?: number;
}

export interface GenerateTask extends Recognized {
  readonly kind: 'generate';
  /** For a decoder alone: the output that holds the logits. */
  readonly output?: string;
  /** Set for a decoder alone that has a cache. One without reads the whole text again for each token. */
  readonly cached?: boolean;
  /** For an encoder and a decoder: the method that is the decoder. */
  readonly decoder?: string;
}

export interface TranscribeTask extends Recognized {
  readonly kind: 'transcribe';
  /** The method that is the decoder. */
  readonly decoder: string;
  /** The language that is spoken, such as "de" or "German". Without it, the model tells from the start of each sound. */
  readonly language?: string;
}

export interface TensorsTask extends Recognized {
  readonly kind: 'tensors';
}

export type Task =
  | ClassifyTask
  | DetectTask
  | SegmentTask
  | ImageTask
  | EmbedTask
  | StreamTask
  | GenerateTask
  | TranscribeTask
  | TensorsTask;
export type TaskKind = Task['kind'];

/** A kind, or a task with some of its fields. The rest is as the model has it, or else is recognized. */
export type TaskChoice = TaskKind | Partial<Task>;

export interface ClassScore {
  readonly index: number;
  /** Absent if the model has no labels. */
  readonly label?: string;
  /** From 0 to 1. */
  readonly score: number;
}

/** In the picture's own pixels, from its top left. */
export interface Box extends ClassScore {
  readonly x: number;
  readonly y: number;
  readonly width: number;
  readonly height: number;
}

/** The index of each pixel's class, row by row. */
export interface Mask {
  readonly width: number;
  readonly height: number;
  readonly data: Uint8Array | Uint16Array;
}

export interface Frame {
  /** Where its new samples start in the recording, in seconds. */
  readonly time: number;
  readonly outputs: Tensors;
}

/** Why a text stops: the model ended it, it has `maxTokens`, or the context is full. */
export type Finish = 'end' | 'max-tokens' | 'context';

/** What each kind of task gives. Classes and boxes come best first. */
export interface Answers {
  classify: { readonly classes: ClassScore[] };
  detect: {
    readonly boxes: Box[];
    /** Those that score up to 0.1 below the threshold, which are not lost when two answers are compared. */
    readonly nearMisses?: Box[];
  };
  segment: { readonly mask: Mask };
  image: { readonly pixels: Pixels };
  embed: { readonly vector: Float32Array };
  stream: { readonly frames: Frame[] };
  generate: {
    /** Both hold only what is new. The tokens include the one with which the model ended. */
    readonly text: string;
    readonly tokens: number[];
    readonly finish: Finish;
  };
  transcribe: {
    readonly text: string;
    /** Its code, such as "en". Absent if none was given and nothing was said. */
    readonly language?: string;
  };
  tensors: { readonly outputs: Tensors };
}

export type Answer = Answers[TaskKind];

/** How one answer is scored against another. `psnr` and `decibels` are in decibels, and the others at most 1. */
export type Measure =
  | 'top-class'
  | 'matched-boxes'
  | 'mask-overlap'
  | 'psnr'
  | 'cosine'
  | 'frame-decisions'
  | 'next-token'
  | 'matched-words'
  | 'decibels';

export interface Score {
  readonly measure: Measure;
  /** Higher is closer. */
  readonly value: number;
  /** How much it counts in a mean: 0 if neither answer holds anything, as when neither has a box. */
  readonly weight: number;
}
