// A model's task, its answers in that task's terms, and how close two answers are.
import { guessPreprocessing } from '../data/preprocessing.js';
import type { Answer, Answers, Score, Task } from '../types/index.js';
import type { Run } from './definition.js';
import { definitionOf, taskOf } from './table.js';

export type { Run, Score, TaskOf } from './definition.js';
export { classCountOf, taskOf } from './table.js';

function withPreprocessing(run: Run): Run {
  return run.preprocessing ? run : { ...run, preprocessing: guessPreprocessing(run.model) };
}

/** Decodes a run, by default in the task of its model. */
export function answerOf<Given extends Task = Task>(run: Run, task?: Given): Answers[Given['kind']] {
  const settled = task ?? taskOf(run.model);
  return definitionOf(settled).decode(withPreprocessing(run), settled) as Answers[Given['kind']];
}

/** How much of the expected answer the actual one keeps, in the task's measure. */
export function scoreOf(task: Task, expected: Answer, actual: Answer): Score {
  return definitionOf(task).score(expected, actual, task);
}
