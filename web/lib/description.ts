// What a user says about a model, as the entries of its metadata.
import { preprocessingEntries, resolvePreprocessing } from './data/preprocessing.js';
import { Described, LABELS_KEY, TASK_KEY } from './info.js';
import { anything, type Check, isRecord, strings } from './options.js';
import { chooseTask, withoutDoubt } from './tasks/table.js';
import type { Description, ModelInfo, Task } from './types/index.js';

type Entries = [key: string, value: string][];

export const DESCRIPTION_CHECKS: Record<keyof Description, Check> = {
  preprocessing: anything,
  labels: strings,
  task: anything,
};

/** The model as it would be with these entries too. */
export function withEntries({ metadata, ...ports }: ModelInfo, entries: Entries): ModelInfo {
  return new Described({ ...ports, metadata: { ...metadata, ...Object.fromEntries(entries) } });
}

/** Whether a size is given for a model that would otherwise run at each picture's own. */
function pinsSize(task: Task, preprocessing: Description['preprocessing']): boolean {
  const givesSize = isRecord(preprocessing) && 'width' in preprocessing && preprocessing.width !== undefined;
  return givesSize && task.kind === 'image' && task.anySize === true;
}

/** The labels help to settle the task, and the task to guess what the preprocessing leaves out. */
export function entriesOf(
  model: ModelInfo & { readonly task: Task },
  description: Description,
): { entries: Entries; task?: Task } {
  const entries: Entries = [];
  const add = (key: string, value: unknown): unknown => entries.push([key, JSON.stringify(value)]);
  const { labels, preprocessing } = description;
  if (labels) add(LABELS_KEY, labels);
  let task =
    description.task === undefined ? undefined : chooseTask(withEntries(model, entries), model.task, description.task);
  if (labels) task ??= withoutDoubt(withEntries(model, entries), model.task);
  if (pinsSize(task ?? model.task, preprocessing)) task = chooseTask(model, task ?? model.task, { anySize: false });
  if (task) add(TASK_KEY, task);
  const described = { ...withEntries(model, entries), task: task ?? model.task };
  const resolved = [preprocessing ?? []].flat().map((each) => resolvePreprocessing(described, each));
  return { entries: [...entries, ...preprocessingEntries(model, resolved)], task };
}
