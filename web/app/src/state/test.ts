// What the Test step runs, and on which models.
import { computed, effect, signal } from '@preact/signals';
import { readTexts } from 'netfold/data';
import { isText } from '../file-kinds.js';
import { bitsOf } from '../measures.js';
import { decoded, inputKindOf } from '../media.js';
import { spread } from '../spread.js';
import { tester } from '../work/remotes.js';
import type { Trial } from '../work/tester.worker.js';
import type { Contender, GivenFile, Info, Run, Subject } from '../work/types.js';
import { record, RECORDING } from './capture.js';
import { preprocessing } from './preprocessing.js';
import { enqueue } from './queue.js';
import { draft, examples, model, type Variant } from './store.js';

const RECORDING_SECONDS = 5;
/** Each must be run through both models before the nearest can be shown. */
const MOST_SEARCHED = { text: 200, other: 50 };

const readFiles = new WeakMap<File, Promise<Subject[]>>();

function textsIn({ name, media }: GivenFile): Promise<Subject[]> {
  const read = async (): Promise<Subject[]> =>
    (await readTexts(media).catch(() => [])).map(({ text, textPair }, row) => ({
      name: `${name}#${row}`,
      media: { text, textPair },
    }));
  if (!readFiles.has(media)) readFiles.set(media, read());
  return readFiles.get(media)!;
}

/** The examples one by one: for a model of text, each text in their files. */
export async function subjectsOf(info: Info | undefined, files: readonly GivenFile[]): Promise<Subject[]> {
  if (!info) return [...files];
  if (inputKindOf(info) !== 'text') return files.filter((file) => !isText(file));
  return (await Promise.all(files.map(async (file) => (isText(file) ? textsIn(file) : [file])))).flat();
}

export const subjects = signal<readonly Subject[]>([]);
const info = computed(() => model.value?.info);
effect(() => {
  let isCurrent = true;
  void subjectsOf(info.value, examples.value).then((found) => isCurrent && (subjects.value = found));
  return () => void (isCurrent = false);
});

export const chosenSubject = signal<Subject | undefined>(undefined);

/** The user's choice, or else their first example. */
export const subject = computed(() => chosenSubject.value ?? subjects.value[0]);

const modelFile = computed(() => model.value?.files[0]?.media);
modelFile.subscribe(() => (chosenSubject.value = undefined));

export function testFile(file: GivenFile): void {
  const kind = info.value && inputKindOf(info.value);
  void decoded(file, { kind, frames: 1 }).then(([first]) => (chosenSubject.value = first));
}

export function testNextExample(): void {
  const all = subjects.value;
  chosenSubject.value = all[(all.findIndex(({ name }) => name === subject.value?.name) + 1) % all.length];
}

export function testRecording(): void {
  void enqueue(RECORDING, async (context) => {
    const recording = await record(RECORDING_SECONDS, context);
    context.signal.throwIfAborted();
    chosenSubject.value = recording;
  });
}

async function trialOf(described: Info, files: readonly GivenFile[], contenders: Contender[]): Promise<Trial> {
  const most = MOST_SEARCHED[inputKindOf(described) === 'text' ? 'text' : 'other'];
  const among = described.task.kind === 'embed' ? spread(await subjectsOf(described, files), most) : [];
  return { info: described, contenders, among };
}

/** The variant's own file, told nothing, beside the float model that it was made from. */
export function trialOfVariant(
  { recipe, description, saved, report }: Variant,
  files = recipe.examples,
): Promise<Trial> {
  return trialOf(recipe.model.info, files, [
    { name: 'Original', saved: recipe.model.saved, description },
    { name: bitsOf(report.mode), saved },
  ]);
}

/** The float model with the draft's settings. */
export function trialOfDraft(): Promise<Trial> {
  const { labels } = draft.value;
  const { info: described, saved } = model.value!;
  const description = { task: described.task, preprocessing: preprocessing.value };
  const labelsFile = (labels.classes ?? labels.files)?.media;
  return trialOf(described, examples.value, [{ name: 'Original', saved, description, labelsFile }]);
}

export async function run(trial: Trial, on: Subject): Promise<Run> {
  const tested = await tester.call('test', { ...trial, subject: on });
  return { ...tested, subject: on, names: trial.contenders.map(({ name }) => name), among: trial.among };
}
