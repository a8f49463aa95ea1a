import type { Measure } from '../types/task.js';
import type { Precision } from '../wasm/native.js';

/** `good`: use it. `check`: something is in doubt, and the reasons say what. `bad`: do not use it. */
export type Grade = 'good' | 'check' | 'bad';

export type ReasonCode =
  | 'answers-differ'
  | 'odds-differ'
  | 'neighbours-differ'
  | 'accuracy-fell'
  | 'budget-missed'
  | 'one-answer'
  | 'no-answer'
  | 'original-inaccurate'
  | 'better-preprocessing'
  | 'preprocessing-unsure'
  | 'task-unsure'
  | 'few-samples'
  | 'alike-samples'
  | 'skipped-samples'
  | 'unmatched-labels'
  | 'generated-inputs'
  | 'not-measured'
  | 'nothing-changed';

export interface Reason {
  readonly code: ReasonCode;
  /** The cause, and what to do about it. */
  readonly message: string;
  /** The best grade that it allows. With `good`, it is only worth knowing. */
  readonly grade: Grade;
}

/** A figure of the original model, and of the new one. */
export interface Change {
  readonly before: number;
  readonly after: number;
}

/** A mean over samples. */
export interface Estimate {
  readonly value: number;
  /** Where the mean over all data of this kind lies, with 95% confidence. */
  readonly interval: readonly [low: number, high: number];
}

/** What each model writes after a prompt, always taking its likeliest token. */
export interface AnswerPair {
  readonly prompt: string;
  readonly before: string;
  readonly after: string;
}

/** Whether a new model can stand in for its original. `value` and `interval` are absent if nothing was scored. */
export interface Verdict extends Partial<Estimate> {
  readonly grade: Grade;
  /** The grade that the answers alone earn, whatever else speaks against it. */
  readonly fidelity?: Grade;
  /** How alike the answers are, in a sentence. */
  readonly summary: string;
  /** What was gained in size, memory and speed, in a sentence. */
  readonly gains: string;
  /** The gravest first. */
  readonly reasons: readonly Reason[];
  /** What `value` is in. It follows from the task. */
  readonly measure: Measure;
  /** How many samples were scored. */
  readonly samples: number;
  /** Whether those neither calibrated nor chose the layers. `compare` cannot know, and leaves it out. */
  readonly heldOut?: boolean;
  /** For a model that generates: the mean Kullback-Leibler divergence of its next token from the original's, in nats. */
  readonly divergence?: Estimate;
  /** How many tokens that and `value` were measured on. */
  readonly tokens?: number;
  /** Both models' answers to the first few samples, if they take text. */
  readonly answers?: readonly AnswerPair[];
  /** For embeddings: the share of each sample's nearest neighbours that stay so. */
  readonly neighbours?: number;
  /** For a classifier: the share of the labelled samples that each model gets right. */
  readonly accuracy?: Change & { readonly samples: number };
  /** The bytes of the .nfm file. */
  readonly size?: Change;
  /** The bytes that a session takes. */
  readonly memory?: Change;
  /** The milliseconds of a run, on one thread of this device, for feeds of these shapes. It has no say in the grade. */
  readonly speed?: Change & { readonly shapes: Readonly<Record<string, readonly number[]>> };
  /** How many of the new model's layers with weights have each precision. */
  readonly layers: Readonly<Partial<Record<Precision, number>>>;
}
