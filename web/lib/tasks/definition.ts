// What each task's file provides.
import type { UsualPreprocessing } from '../data/guess.js';
import type { Check } from '../options.js';
import type {
  Answers,
  ModelInfo,
  Pixels,
  Preprocessing,
  Score,
  ScoreKind,
  Size,
  Task,
  TaskKind,
  Tensors,
} from '../types/index.js';

export type { Score };

export type TaskOf<Kind extends TaskKind> = Extract<Task, { kind: Kind }>;

/** An output's last step: an activation, or a layer that has none. */
export type Ending = 'softmax' | 'log-softmax' | 'sigmoid' | 'linear';

/** A model whose task is to be recognized. */
export interface Subject extends ModelInfo {
  /** How the graph makes an output, where that is plain. It is absent for a session, which has no graph. */
  readonly endingOf?: (output: string) => Ending | undefined;
}

/** One run of a model. */
export interface Run {
  readonly model: ModelInfo;
  readonly feeds: Tensors;
  readonly outputs: Tensors;
  /** The picture before preprocessing, or its size. Without it, an answer is in the pixels of the model's input. */
  readonly picture?: Size | Pixels;
  /** What made the feeds. By default the model's own, or a guess. */
  readonly preprocessing?: Preprocessing;
  /** Where a stream's window starts, in seconds. */
  readonly time?: number;
}

export interface TaskDefinition<Kind extends TaskKind> {
  /** The fields that a user may give, besides `kind` and `doubt`. */
  readonly fields?: Readonly<Record<string, Check>>;
  /** The task, if the model's ports and metadata fit it. */
  recognize(model: Subject): TaskOf<Kind> | undefined;
  /**
   * Completes a task that was given or saved, and fails if the model cannot do it. Without this, the fields are laid
   * over the recognized task.
   */
  fit?(model: Subject, given: Partial<TaskOf<Kind>>): TaskOf<Kind>;
  /** How such a model mostly takes its pictures. */
  usualPreprocessing?(task: TaskOf<Kind>, model: ModelInfo): UsualPreprocessing;
  /** Fails if the task lacks something that a file cannot hold. */
  checkDecodable?(task: TaskOf<Kind>): void;
  decode(run: Run, task: TaskOf<Kind>): Answers[Kind];
  /** One answer from those for each window of a sound, or frame of a video. Without this, only the first is run. */
  join?(answers: readonly Answers[Kind][]): Answers[Kind];
  /** How much of the expected answer the actual one keeps. */
  score(expected: Answers[Kind], actual: Answers[Kind], task: TaskOf<Kind>): Score;
}

export const aShare: Check = ['a number from 0 to 1', (value) => typeof value === 'number' && value >= 0 && value <= 1];

/** The field `scores` of a task that reads this output. */
export function scoresField(model: Subject, output: string): { scores?: ScoreKind } {
  const ending = model.endingOf?.(output);
  return ending ? { scores: ending === 'softmax' || ending === 'sigmoid' ? 'probabilities' : 'logits' } : {};
}

/** A `doubt`: what is not certain, and how to say otherwise. */
export function doubtThat(reason: string): string {
  return `${reason}. To confirm or change it, choose the task yourself.`;
}
