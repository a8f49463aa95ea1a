import type { Resource, TaskOptions } from './common.js';
import type { Media, MediaByInput, ModelInfo } from './data.js';
import type { Description } from './model.js';
import type { Session, SessionOptions } from './session.js';
import type { Answers, Task, TaskKind } from './task.js';
import type { Feeds } from './tensor.js';

/** The preprocessing, the labels and the task are laid over those that the file has saved. */
export interface PredictorOptions extends Omit<SessionOptions, 'logits'>, Description {
  /** Values for the inputs that media does not feed. */
  readonly feeds?: Feeds;
}

export interface PredictOptions extends Pick<TaskOptions, 'signal'> {
  /** For boxes and single-score masks: the task's threshold, for this call. */
  readonly threshold?: number;
  /** For `generate` and `transcribe`: gets each piece of the text as it is written. The pieces add up to the whole. */
  readonly onText?: (piece: string) => void;
  /** For `generate`: the most new tokens. By default as the model's files say, or 256. */
  readonly maxTokens?: number;
  /** 0 always takes the likeliest token. By default as the model's files say, or 0. */
  readonly temperature?: number;
  /** Draws only from the likeliest tokens that together have this probability. */
  readonly topP?: number;
  /** The same seed gives the same draws. */
  readonly seed?: number;
  /** For `transcribe`: the task's language, for this call. */
  readonly language?: string;
}

/** Media, or feeds that are ready to run. A stream or a transcriber also takes a sequence of frames or sounds. */
export type PredictInput = Media | MediaByInput | Feeds | Iterable<Media | Feeds> | AsyncIterable<Media | Feeds>;

type Intersection<Union> = (Union extends unknown ? (each: Union) => void : never) extends (all: infer All) => void
  ? All
  : never;

/** The answer of that kind of task. Where the kind is not stated, the type has the fields of every kind. */
export type Prediction<Kind extends TaskKind = TaskKind> = Intersection<Answers[Kind]>;

/** A session that takes media, and answers in its task's terms. */
export interface Predictor<Kind extends TaskKind = TaskKind> extends ModelInfo, Resource {
  readonly task: Extract<Task, { kind: Kind }>;
  /** What runs the model, or its encoder. It is disposed of with the predictor. */
  readonly session: Session;

  predict(input: PredictInput, options?: PredictOptions): Promise<Prediction<Kind>>;
}
