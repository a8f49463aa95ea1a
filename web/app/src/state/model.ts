import { signal } from '@preact/signals';
import type { Settings } from '../../../recipe/settings.js';
import { shape as parseShape } from '../../../recipe/values.js';
import { isCompanion, isMedia, isModel, isText } from '../file-kinds.js';
import * as format from '../format.js';
import { newId } from '../id.js';
import { inputKindOf } from '../media.js';
import { type Draft, foldSettingsOf, orderOf } from '../recipe.js';
import { workshop } from '../work/remotes.js';
import type { JobError } from '../work/rpc.js';
import type { Folded, GivenFile } from '../work/types.js';
import { tellOfStrays, tellOfUnused, withFiles } from './examples.js';
import { withoutLabels } from './labels.js';
import { notice } from './notice.js';
import { enqueue, type JobContext } from './queue.js';
import { readSettingsFile, takeSettingsFile } from './settings-file.js';
import { timeFolding } from './speed.js';
import * as store from './store.js';

/** Settings that are being applied. The controls show them meanwhile. */
export const pendingSettings = signal<Settings>({});

/** The files of a model whose external data was missing, which the next ones may complete. */
export const incomplete = signal<readonly GivenFile[]>([]);

interface Shapeless {
  readonly files: readonly GivenFile[];
  readonly settings: Settings;
  readonly inputs: readonly string[];
}

/** A TorchScript model that cannot be opened until these inputs have shapes. */
export const shapeless = signal<Shapeless | undefined>(undefined);

/** The result holds only those of the files that were read. */
export async function fold(files: readonly GivenFile[], settings: Settings, context: JobContext): Promise<Folded> {
  const { read, ...folded } = await workshop.call('fold', { id: newId(), files, settings }, context);
  return { ...folded, files: read.map((position) => files[position]!) };
}

export async function timed(draft: Draft & { model: Folded }, context: JobContext): Promise<Folded> {
  return { ...draft.model, speed: await timeFolding(orderOf(draft), context) };
}

/** The user's own latest project. A sample is never put aside in its place. */
function ownProject({ current, previous }: store.Work): store.Project | undefined {
  return current.sample?.examples === current.draft.examples ? previous : current;
}

/** Starts a project, and keeps the last one to go back to. */
export function starting(current: store.Project): store.Change {
  return (work) => {
    const own = ownProject(work);
    const isWorthKeeping = own?.draft.model ?? (current.sample && own?.draft.examples.length);
    return { current, previous: isWorthKeeping ? own : undefined };
  };
}

export function goBackToPrevious(): void {
  store.commit(({ current, previous }) => ({ current: previous ?? current, previous: current }));
}

/** Examples pass to the next model if it takes their kind and brings none. Labels and settings do not. */
function inherited(model: Folded, bringsExamples: boolean): Pick<Draft, 'examples' | 'labels'> {
  const { draft } = ownProject(store.work.value) ?? store.NO_PROJECT;
  if (!draft.model) return draft;
  const fits = inputKindOf(draft.model.info) === inputKindOf(model.info);
  return fits && !bringsExamples ? withoutLabels(draft) : { examples: [], labels: {} };
}

async function open(files: readonly GivenFile[], settings: Settings, context: JobContext): Promise<store.Change> {
  const candidates = files.some(isModel) ? files.filter((file) => !isMedia(file)) : files;
  const model = await fold(candidates, settings, context);
  const unread = files.filter(({ name }) => !model.files.some((read) => read.name === name));
  const mayBeText = (file: GivenFile): boolean =>
    isText(file) && !isCompanion(file) && (inputKindOf(model.info) !== 'text' || !/\.json$/i.test(file.name));
  const extras = unread.filter((file) => isMedia(file) || mayBeText(file));
  const earlier = inherited(model, extras.some(isMedia));
  const { examples, labels, strays } = await withFiles(earlier, extras, model.info, context);
  // A model's folder holds many files that are of no use here, and only those given as examples are missed.
  const missed = strays.filter(({ media }) => earlier.examples.some((file) => file.media === media));
  tellOfStrays(missed, model.info);
  const draft = { model, examples, labels, settings };
  return starting({ draft: { ...draft, model: await timed(draft, context) }, variants: [] });
}

/** A file picker shows one folder, and the hub keeps a model in another than its tokenizer, which so comes later. */
async function addCompanions(given: readonly GivenFile[], context: JobContext): Promise<store.Change | undefined> {
  const draft = store.recipe.value;
  if (!draft) throw new Error('it belongs to a model, so give it with the model or after it');
  const kept = draft.model.files.filter(({ name }) => !given.some((file) => file.name === name));
  const folded = await fold([...kept, ...given], draft.settings, context);
  if (given.some((file) => folded.files.includes(file))) {
    const model = await timed({ ...draft, model: folded }, context);
    return store.changeDraft(() => ({ model }));
  }
  const warning = folded.warnings.find((each) => !draft.model.warnings.includes(each));
  tellOfUnused(given, warning ?? 'This model has no use for that.');
  return undefined;
}

/** Opens a model with whatever came with it: its data and configuration, examples, labels and a settings file. */
export function openModel(given: readonly GivenFile[]): void {
  const all = given.some(isModel) ? given : [...incomplete.value, ...given];
  const { name } = (all.find(isModel) ?? all[0]!).media;
  void enqueue({ kind: 'model', doing: `opening ${name}`, failure: `Could not open ${name}` }, async (context) => {
    if (all.every(isCompanion)) return addCompanions(all, context);
    const { settingsFile, files } = await takeSettingsFile(all);
    if (files.length === 0) throw new Error('it holds settings, which are opened under Options');
    const earlier = store.model.value ? store.DEFAULT_SETTINGS : store.settings.value;
    const settings = settingsFile ? (await readSettingsFile(settingsFile)).settings : earlier;
    incomplete.value = [];
    shapeless.value = undefined;
    try {
      return await open(files, settings, context);
    } catch (error) {
      const { code, inputs } = error as JobError;
      if (inputs) return void (shapeless.value = { files, settings, inputs });
      if (code === 'missing-data') incomplete.value = files;
      throw error;
    }
  });
}

/** `typed` has the sizes of each input as text. If they do not fit, the question stays. */
export function openWithShapes({ files, settings, inputs }: Shapeless, typed: readonly string[]): void {
  const { name } = (files.find(isModel) ?? files[0]!).media;
  void enqueue({ kind: 'model', doing: `opening ${name}`, failure: `Could not open ${name}` }, async (context) => {
    const shape = inputs.reduce(
      (earlier, input, i) => parseShape(`${input}=${typed[i]!.trim()}`, earlier),
      settings.shape,
    );
    const change = await open(files, { ...settings, shape }, context);
    shapeless.value = undefined;
    return change;
  });
}

/** The draft's model, folded again if these settings call for that. */
async function foldedFor(settings: Settings, context: JobContext): Promise<Folded | undefined> {
  const { draft } = store.project.value;
  if (!draft.model || foldSettingsOf(settings) === foldSettingsOf(draft.settings)) return draft.model;
  return timed({ ...draft, settings, model: await fold(draft.model.files, settings, context) }, context);
}

/** Changes settings that need the model folded again. */
export function refold(changes: Settings): void {
  const wanted = { ...pendingSettings.value, ...changes };
  const { files } = store.model.value ?? {};
  pendingSettings.value = wanted;
  const job = { kind: 'model', doing: 'folding again', failure: 'Could not fold with these settings' } as const;
  void enqueue(job, async (context) => {
    const isSuperseded = pendingSettings.value !== wanted || store.model.value?.files[0]?.media !== files?.[0]?.media;
    if (isSuperseded) return;
    const model = await foldedFor({ ...store.settings.value, ...wanted }, context);
    return store.changeDraft(({ settings }) => ({ model, settings: { ...settings, ...wanted } }));
  }).then(() => {
    if (pendingSettings.value === wanted) pendingSettings.value = {};
  });
}

export function openSettings(given: GivenFile): void {
  const { name } = given.media;
  void enqueue({ kind: 'model', doing: `applying ${name}`, failure: `Could not use ${name}` }, async (context) => {
    const { settings, file } = await readSettingsFile(given);
    const model = await foldedFor(settings, context);
    if (model) await workshop.call('check', orderOf({ ...store.draft.value, model, settings }), context);
    const named = [...(file.calibrate ?? []), ...(file.labels === undefined ? [] : [file.labels])];
    const text =
      named.length > 0
        ? `A page cannot open the files that it names (${format.list(named)}), so it uses those that you give it.`
        : 'They take the place of the earlier ones.';
    notice.value = { tone: 'plain', title: `The settings of ${name} are applied`, text };
    return store.changeDraft(() => ({ model, settings }));
  });
}
