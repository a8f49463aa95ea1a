// What a model does, and the answers that it gives in those terms.
import type { Pixels } from './data.js';
import type { Tensors } from './tensor.js';

interface Recognized {
  /** Set if the task is a guess: what is not certain, and how to say otherwise. */
  readonly doubt?: string;
}

export interface ClassifyTask extends Recognized {
  readonly kind: 'classify';
}

export interface DetectTask extends Recognized {
  readonly kind: 'detect';
}

export interface SegmentTask extends Recognized {
  readonly kind: 'segment';
}

export interface ImageTask extends Recognized {
  readonly kind: 'image';
}

export interface EmbedTask extends Recognized {
  readonly kind: 'embed';
}

export interface StreamTask extends Recognized {
  readonly kind: 'stream';
}

export interface TensorsTask extends Recognized {
  readonly kind: 'tensors';
}

export type Task = ClassifyTask | DetectTask | SegmentTask | ImageTask | EmbedTask | StreamTask | TensorsTask;
export type TaskKind = Task['kind'];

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
  /** Where its window starts, in seconds. */
  readonly time: number;
  readonly outputs: Tensors;
}

/** What each kind of task gives. Classes and boxes come best first. */
export interface Answers {
  classify: { readonly classes: ClassScore[] };
  detect: { readonly boxes: Box[] };
  segment: { readonly mask: Mask };
  image: { readonly pixels: Pixels };
  embed: { readonly vector: Float32Array };
  stream: { readonly frames: Frame[] };
  tensors: { readonly outputs: Tensors };
}

export type Answer = Answers[TaskKind];

/** How one answer is scored against another. `psnr` and `decibels` are in decibels, and the others at most 1. */
export type Measure =
  'top-class' | 'matched-boxes' | 'mask-overlap' | 'psnr' | 'cosine' | 'frame-decisions' | 'decibels';
