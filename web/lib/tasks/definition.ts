// What each task's file provides.
import type { Answers, Measure, ModelInfo, Task, TaskKind, Tensors } from '../types/index.js';

export type TaskOf<Kind extends TaskKind> = Extract<Task, { kind: Kind }>;

/** One run of a model. */
export interface Run {
  readonly model: ModelInfo;
  readonly feeds: Tensors;
  readonly outputs: Tensors;
  /** The size of the picture before preprocessing. Without it, an answer is in the pixels of the model's input. */
  readonly picture?: { readonly width: number; readonly height: number };
  /** Where a stream's window starts, in seconds. */
  readonly time?: number;
}

export interface Score {
  readonly measure: Measure;
  /** Higher is closer. */
  readonly value: number;
  /** How much it counts in a mean: 0 if neither answer holds anything, as when neither has a box. */
  readonly weight: number;
}

export interface TaskDefinition<Kind extends TaskKind> {
  /** The task, if the model's ports and metadata fit it. */
  recognize(model: ModelInfo): TaskOf<Kind> | undefined;
  decode(run: Run, task: TaskOf<Kind>): Answers[Kind];
  /** How much of the expected answer the actual one keeps. */
  score(expected: Answers[Kind], actual: Answers[Kind], task: TaskOf<Kind>): Score;
}
