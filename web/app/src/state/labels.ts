// Labels belong to one model. The package tells which files hold them.
import type { ModelInfo } from 'netfold';
import { openSamples, readLabels } from 'netfold/data';
import { fileOf } from '../media.js';
import { commonFolder, type Draft, type LabelFiles } from '../recipe.js';
import type { GivenFile } from '../work/types.js';
import { commitWithUndo } from './notice.js';
import { enqueue } from './queue.js';
import { changeDraft, draft } from './store.js';

/** A browser can no longer read a file that has changed on the disk, and labels are often edited. */
async function slotted(info: ModelInfo, file: GivenFile): Promise<LabelFiles> {
  const copy = fileOf(file.name, await file.media.arrayBuffer());
  const alone = await Promise.all([readLabels(copy.media), openSamples(info, [], { labels: copy.media })]).catch(
    () => undefined,
  );
  return alone?.[0].kind === 'classes' ? { classes: copy } : { files: copy };
}

export interface Sorted {
  readonly examples: readonly GivenFile[];
  readonly labels: LabelFiles;
  /** Why files could not be read as labels, by name. */
  readonly refusals: ReadonlyMap<string, string>;
}

/** Takes the labels files out of the examples. Of two of one kind, the one that the command would use is kept. */
export async function takeLabels(info: ModelInfo, files: readonly GivenFile[]): Promise<Sorted> {
  const { labelFiles = [], skipped } = await openSamples(info, files).catch(() => ({ labelFiles: [], skipped: [] }));
  const taken = labelFiles.flatMap((name) => files.filter((file) => file.name === name));
  const others = files.filter((file) => !taken.includes(file));
  const folder = commonFolder(others.filter((file) => !skipped.some(({ name }) => name === file.name)));
  const areInFolder = folder !== '' && [...taken, ...skipped].some(({ name }) => name.startsWith(folder));
  const slots = await Promise.all(taken.map((file) => slotted(info, file)));
  return {
    examples: areInFolder ? others.map((file) => ({ ...file, besideLabels: true })) : others,
    labels: Object.assign({}, ...slots.reverse()) as LabelFiles,
    refusals: new Map(skipped.map(({ name, reason }) => [name, reason])),
  };
}

/** The command would find the labels again in the examples' folder, so it can no longer be given that folder. */
export function withoutLabels({ examples }: Draft): Pick<Draft, 'examples' | 'labels'> {
  if (!examples.some(({ besideLabels }) => besideLabels)) return { examples, labels: {} };
  return { examples: examples.map(({ name, media }) => ({ name, media })), labels: {} };
}

export function openLabels(media: File): void {
  const { name } = media;
  void enqueue({ kind: 'examples', doing: `reading ${name}`, failure: `Could not use ${name}` }, async () => {
    const { model, examples } = draft.value;
    if (!model) return;
    // Labels that do not fit the model are refused now, while the user knows which file is meant.
    await openSamples(model.info, examples, { labels: media });
    const slot = await slotted(model.info, { name, media });
    return changeDraft(({ labels }) => ({ labels: { ...labels, ...slot } }));
  });
}

export function forgetLabels(): void {
  commitWithUndo(changeDraft(withoutLabels), 'Labels removed', 'Results that were made with them keep them.');
}
