// A recipe is a settings file of `netfold optimize`, with the files that it names at hand.
import { writeSettings } from '../../recipe/file.js';
import { DATA_FLAGS, QUANTIZE_FLAGS } from '../../recipe/flags.js';
import type { Paths, Settings, SettingsFile } from '../../recipe/settings.js';
import { isText } from './file-kinds.js';
import type { Folded, GivenFile, Order } from './work/types.js';

/** The list of the classes, and the table of each example's class. */
export interface LabelFiles {
  readonly classes?: GivenFile;
  readonly files?: GivenFile;
}

export interface Recipe {
  /** Folded with these settings. */
  readonly model: Folded;
  /** In the order in which the command reads a folder. No two have the same name. */
  readonly examples: readonly GivenFile[];
  readonly labels: LabelFiles;
  readonly settings: Settings;
}

export type Draft = Omit<Recipe, 'model'> & Partial<Pick<Recipe, 'model'>>;

/** The folder that the command is given for examples that lie in no single one. */
export const GATHERED = 'examples';
const MOST_NAMED_FILES = 3;

/** The deepest folder that holds all the files, with a slash at its end, or nothing. */
export function commonFolder(files: readonly GivenFile[]): string {
  const [first = [], ...others] = files.map(({ name }) => name.split('/').slice(0, -1));
  const depth = first.findIndex((part, i) => others.some((parts) => parts[i] !== part));
  return (depth < 0 ? first : first.slice(0, depth)).map((part) => `${part}/`).join('');
}

interface Place {
  /** What follows --calibrate. */
  readonly paths: string[];
  /** What the command leaves out of each example's name. */
  readonly prefix: string;
  /** Whether the examples must first be put in a folder. */
  readonly isGathered: boolean;
}

/** Where the command finds exactly these examples. */
export function placeOf(examples: readonly GivenFile[]): Place {
  const areUnchanged = examples.every(({ drop }) => drop !== undefined);
  const folder = commonFolder(examples);
  // Texts may lie in the model's own folder, where the command would take the vocabulary for more of them.
  const isWhole = examples.every(({ drop }) => drop === examples[0]!.drop) && !examples.every(isText);
  if (areUnchanged && folder && isWhole) {
    return { paths: [folder], prefix: folder, isGathered: false };
  }
  if (areUnchanged && examples.length <= MOST_NAMED_FILES) {
    return { paths: examples.map(({ name }) => name), prefix: '', isGathered: false };
  }
  return { paths: [`${GATHERED}/`], prefix: '', isGathered: true };
}

/** The command takes one labels file by a flag, and finds a second among the examples. */
function splitLabels({ labels: { classes, files }, examples }: Draft): { flagged?: GivenFile; among: GivenFile[] } {
  return { flagged: classes ?? files, among: classes && files && examples.length > 0 ? [files] : [] };
}

/** The recipe as a worker carries it out. */
export function orderOf(recipe: Recipe): Order {
  const { model, examples, settings } = recipe;
  const { flagged, among } = splitLabels(recipe);
  const { prefix } = placeOf(examples);
  const named = examples.map(({ name, media }) => ({ name: name.slice(prefix.length), media }));
  const calibrate = examples.length > 0 ? [...among.map(({ name, media }) => ({ name, media })), ...named] : undefined;
  return { id: model.id, files: model.files, settings, calibrate, labels: flagged?.media };
}

/** The example behind a sample of `orderOf`, whose name may end in "#" and the number of a window or a row. */
export function exampleOf({ examples }: Recipe, sampleName = ''): GivenFile | undefined {
  const path = placeOf(examples).prefix + sampleName;
  const named = (wanted: string): GivenFile | undefined => examples.find(({ name }) => name === wanted);
  return named(path) ?? named(path.replace(/#\d+$/, ''));
}

/** The recipe as the command reads it. */
export function settingsFileOf(recipe: Recipe, output: string): SettingsFile {
  const { flagged, among } = splitLabels(recipe);
  const calibrate = [...among.map(({ name }) => name), ...placeOf(recipe.examples).paths];
  const paths: Paths = { output, calibrate, labels: flagged?.name };
  return { ...recipe.settings, ...paths };
}

export function without(settings: Settings, names: readonly string[]): Settings {
  return Object.fromEntries(Object.entries(settings).filter(([name]) => !names.includes(name)));
}

/** Those that decide how a model is folded and what it is taken for, as text that is equal when they are. */
export function foldSettingsOf({ skip, keep, shape, verify, task }: Settings): string {
  return JSON.stringify(writeSettings({ skip, keep, shape, verify, task }));
}

/** The recipe that only folds, and gives the model its preprocessing and labels. */
export function foldingOnly(recipe: Recipe): Recipe {
  return { ...recipe, examples: [], settings: without(recipe.settings, [...Object.keys(QUANTIZE_FLAGS), 'tune']) };
}

const SUBJECTS: Partial<Record<keyof Settings, string>> = {
  skip: 'the passes',
  shape: 'the pinned sizes',
  quantize: 'the method',
  float: 'the layers kept in float',
  task: 'the task',
};

function subjectOf(name: keyof Settings): string {
  if (name.startsWith('min')) return 'the budget';
  return SUBJECTS[name] ?? (name in DATA_FLAGS ? 'the preprocessing' : 'the options');
}

function areSame(a: readonly (GivenFile | undefined)[], b: readonly (GivenFile | undefined)[]): boolean {
  return a.length === b.length && a.every((file, i) => file?.media === b[i]?.media && file?.name === b[i]?.name);
}

/** In words, all in which two recipes differ. */
export function differences(a: Recipe, b: Recipe): string[] {
  const [first, second] = [writeSettings(a.settings), writeSettings(b.settings)];
  const names = Object.keys({ ...first, ...second }) as (keyof Settings)[];
  const subjects = [
    !areSame(a.model.files, b.model.files) && 'the model',
    !areSame(a.examples, b.examples) && 'the examples',
    !areSame([a.labels.classes, a.labels.files], [b.labels.classes, b.labels.files]) && 'the labels',
    ...names.filter((name) => JSON.stringify(first[name]) !== JSON.stringify(second[name])).map(subjectOf),
  ];
  return [...new Set(subjects.filter((subject) => subject !== false))];
}
