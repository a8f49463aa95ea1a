import type { ModelInfo } from 'netfold';
import { isCompressedSound, isText, isVideo } from '../file-kinds.js';
import * as format from '../format.js';
import { decoded, inputKindOf } from '../media.js';
import { commonFolder, type Draft } from '../recipe.js';
import type { GivenFile } from '../work/types.js';
import { takeLabels } from './labels.js';
import { commitWithUndo, notice } from './notice.js';
import { enqueue, type JobContext } from './queue.js';
import { type Change, changeDraft, draft, model, sampleCredit } from './store.js';

/** Folder by folder, as the command reads them, so that both calibrate in the same order. */
function byPath(a: GivenFile, b: GivenFile): number {
  const [first, second] = [a.name.replaceAll('/', '\0'), b.name.replaceAll('/', '\0')];
  return first < second ? -1 : 1;
}

/** What stands for two files of one name, or nothing if both are to stay. */
async function oneOf(earlier: GivenFile, added: GivenFile): Promise<File | undefined> {
  const bytesOf = async ({ media }: GivenFile): Promise<Uint8Array> => new Uint8Array(await media.arrayBuffer());
  const old = await bytesOf(earlier).catch(() => undefined);
  // A file that has changed on the disk can no longer be read, and counts as an earlier state of the new one.
  if (!old) return added.media;
  const areEqual = old.length === added.media.size && (await bytesOf(added)).every((byte, i) => byte === old[i]);
  // With the earlier object, the results that were made from it stay up to date.
  if (areEqual) return earlier.media;
  return isText(added) && earlier.drop !== added.drop ? added.media : undefined;
}

/** The same file twice counts once. Another file of the same name is numbered, as in "cat (2).jpg". */
async function merged(earlier: readonly GivenFile[], added: readonly GivenFile[]): Promise<GivenFile[]> {
  const byName = new Map(earlier.map((file) => [file.name, file]));
  async function place(given: GivenFile, copy = 1): Promise<GivenFile> {
    const file = copy === 1 ? given : { name: given.name.replace(/(\.[^./]*)?$/, ` (${copy})$1`), media: given.media };
    const namesake = byName.get(file.name);
    const media = namesake ? await oneOf(namesake, given) : given.media;
    return media ? { ...file, media } : place(given, copy + 1);
  }
  for (const given of added) {
    const file = await place(given);
    byName.set(file.name, file);
  }
  return [...byName.values()].sort(byPath);
}

export function tellOfUnused(files: readonly GivenFile[], why: string): void {
  const names = format.list(files.map(({ name }) => name));
  notice.value = { tone: 'warn', title: `${format.plural(files.length, 'file')} not used`, text: `${names}. ${why}` };
}

export function tellOfStrays(strays: readonly GivenFile[], info: ModelInfo | undefined): void {
  if (strays.length === 0 || !info) return;
  const mayTakeText = inputKindOf(info) === 'tensors';
  const advice = 'If this model takes text, give its tokenizer.json first, and then the texts again.';
  tellOfUnused(strays, mayTakeText ? advice : 'This model takes no text, and these are not its labels.');
}

/** Earlier examples and labels, with these files added. A new labels file takes the place of one of its kind. */
export async function withFiles(
  earlier: Pick<Draft, 'examples' | 'labels'>,
  files: readonly GivenFile[],
  info: ModelInfo | undefined,
  { signal, report }: JobContext,
): Promise<Pick<Draft, 'examples' | 'labels'> & { strays: GivenFile[] }> {
  const kind = info && inputKindOf(info);
  const added: GivenFile[] = [];
  for (const [done, file] of files.entries()) {
    signal.throwIfAborted();
    if (isVideo(file) || isCompressedSound(file)) report({ label: 'Decoding', done, total: files.length });
    added.push(...(await decoded(file, { kind, signal })));
  }
  const all = await merged(earlier.examples, added);
  if (!info) return { examples: all, labels: earlier.labels, strays: [] };

  const { examples, labels, refusals } = await takeLabels(info, all);
  // Text in a folder of pictures may be their captions, which the command passes over too.
  const folder = commonFolder(examples.filter((file) => !isText(file)));
  const mayStay = ({ name }: GivenFile): boolean => folder !== '' && name.startsWith(folder) && !refusals.has(name);
  const isStray = (file: GivenFile): boolean => kind !== 'text' && isText(file) && !mayStay(file);
  const strays = examples.filter(isStray);
  const refused = strays.find(({ name }) => refusals.has(name));
  if (refused) tellOfUnused([refused], format.sentence(refusals.get(refused.name)!));
  return {
    examples: examples.filter((file) => !isStray(file)),
    labels: { ...earlier.labels, ...labels },
    strays: refused ? [] : strays,
  };
}

/** The change that adds these files to the draft. The user's own examples take the place of a sample's. */
export async function adding(files: readonly GivenFile[], context: JobContext): Promise<Change> {
  const { examples, labels } = draft.value;
  const replaces = sampleCredit.value !== undefined && !files.every(isText);
  const earlier = replaces ? { examples: [], labels: { classes: labels.classes } } : { examples, labels };
  const { strays, ...next } = await withFiles(earlier, files, model.value?.info, context);
  tellOfStrays(strays, model.value?.info);
  const areSame = next.examples.length === examples.length && next.examples.every((file, i) => file === examples[i]);
  return changeDraft(() => (areSame ? { labels: next.labels } : next));
}

export function openExamples(listing: readonly GivenFile[] | Promise<readonly GivenFile[]>): void {
  void enqueue(
    { kind: 'examples', doing: 'reading the examples', failure: 'Could not read the examples' },
    async (context) => adding(await listing, context),
  );
}

export function clearExamples(): void {
  commitWithUndo(
    changeDraft(({ labels }) => ({ examples: [], labels: { classes: labels.classes } })),
    'Examples removed',
    'Results that were made with them keep them.',
  );
}
