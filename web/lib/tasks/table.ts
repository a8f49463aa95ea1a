// Every task, and which of them a model has.
import type { UsualPreprocessing } from '../data/guess.js';
import { fail, kindOf, messageOf, NetfoldError, quote } from '../errors.js';
import { parseEntry, TASK_KEY } from '../info.js';
import { aString, checkOptions, isRecord, isString } from '../options.js';
import type { ModelInfo, Task, TaskChoice, TaskKind } from '../types/index.js';
import { classify, rowLengthOf } from './classify.js';
import { doubtThat, type Subject, type TaskDefinition } from './definition.js';
import { detect } from './detect.js';
import { embed } from './embed.js';
import { generate } from './generate.js';
import { image } from './image.js';
import { failToFit, outputNamed } from './outputs.js';
import { segment } from './segment.js';
import { stream } from './stream.js';
import { tensors } from './tensors.js';
import { transcribe } from './transcribe.js';

/** In the order in which they are tried. */
const TASKS: { readonly [Kind in TaskKind]?: TaskDefinition<Kind> } = {
  transcribe,
  generate,
  stream,
  embed,
  detect,
  classify,
  image,
  segment,
  tensors,
};

/** With another value for one of these, the rest of a task no longer holds. */
const DEFINING_FIELDS = ['kind', 'format', 'output', 'outputs'];

export function definitionOf({ kind }: { readonly kind?: unknown }): TaskDefinition<TaskKind> {
  if (isString(kind) && Object.hasOwn(TASKS, kind)) return TASKS[kind as TaskKind] as TaskDefinition<TaskKind>;
  const kinds = Object.keys(TASKS).map(quote).join(', ');
  return fail('invalid-argument', `there is no task ${quote(String(kind))}; the kinds are ${kinds}`);
}

function recognize(model: Subject): Task {
  for (const definition of Object.values(TASKS)) {
    const task = definition.recognize(model);
    if (task) return task;
  }
  return { kind: 'tensors' };
}

function fit(model: Subject, given: Record<string, unknown>): Task {
  const definition = definitionOf(given);
  const title = `the task ${quote(String(given.kind))}`;
  checkOptions(title, given, { kind: aString, doubt: aString, ...definition.fields });
  if (definition.fit) return definition.fit(model, given);
  const recognized = definition.recognize(model) ?? failToFit(model, title, 'other outputs');
  return { ...withoutUndefined({ ...recognized, doubt: undefined }), ...given } as unknown as Task;
}

function withoutUndefined(fields: object): Record<string, unknown> {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));
}

/** The model's own task: the saved one, or else the recognized one. */
export function taskOf(model: Subject & { readonly task?: Task }): Task {
  if (model.task) return model.task;
  const entry = model.metadata[TASK_KEY];
  if (entry === undefined) return recognize(model);
  try {
    const saved = parseEntry(entry);
    return fit(model, isRecord(saved) ? saved : fail('invalid-model', 'it is damaged'));
  } catch (error) {
    if (!(error instanceof NetfoldError)) throw error;
    const reason = `This task was recognized, since the saved one cannot be used: ${messageOf(error)}`;
    return { ...recognize(model), doubt: doubtThat(reason) };
  }
}

/** The choice, laid over the model's current task where it is of that kind, and checked against the model. */
export function chooseTask(model: Subject, current: Task, choice: TaskChoice): Task {
  if (!isString(choice) && !isRecord(choice)) {
    fail('invalid-argument', `a task must be a kind, such as "detect", or an object, not ${kindOf(choice)}`);
  }
  // The copy keeps the caller's arrays from being frozen with the task.
  const copy = (value: unknown): unknown => (Array.isArray(value) ? value.map(copy) : value);
  const fields = Object.entries(isString(choice) ? { kind: choice } : withoutUndefined(choice));
  const given = Object.fromEntries(fields.map(([name, value]) => [name, copy(value)]));
  if ('decode' in given) given.format = 'custom';
  if ('format' in given) given.kind ??= 'detect';
  const before: Record<string, unknown> = { ...current };
  const isChanged = (field: string): boolean => field in given && String(given[field]) !== String(before[field]);
  if (DEFINING_FIELDS.some(isChanged)) return fit(model, { kind: current.kind, ...given });
  // Naming the kind confirms a guess.
  return fit(model, { ...withoutUndefined({ ...before, ...('kind' in given && { doubt: undefined }) }), ...given });
}

/** A sure task in place of an unsure one, if the model now shows enough, as it may once it has labels. */
export function withoutDoubt(model: ModelInfo, current: Task): Task | undefined {
  const task = current.doubt === undefined ? undefined : recognize(model);
  if (!task || task.doubt !== undefined || task.kind === 'tensors') return undefined;
  return chooseTask(model, current, task);
}

export function usualPreprocessingOf(model: ModelInfo & { readonly task?: Task }): UsualPreprocessing {
  // A program that opens an earlier release's file in a session decodes for the guess of that release.
  if (!model.task && model.metadata[TASK_KEY] === undefined) {
    return model.outputs.length === 1 && rowLengthOf(model.outputs[0]!) ? { resize: 'crop' } : {};
  }
  const task = taskOf(model);
  return definitionOf(task).usualPreprocessing?.(task, model) ?? {};
}

/** How many classes the model scores. One of no known task is taken to, if it gives one row of numbers. */
export function classCountOf(model: ModelInfo): number | undefined {
  const task = taskOf(model);
  if (task.kind === 'classify') return rowLengthOf(outputNamed(model, task.output));
  return task.kind === 'tensors' && model.outputs.length === 1 ? rowLengthOf(model.outputs[0]!) : undefined;
}
