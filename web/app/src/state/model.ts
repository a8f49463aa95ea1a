import { batch, signal } from '@preact/signals';
import { workshop } from '../work/remotes.js';
import type { JobError } from '../work/rpc.js';
import type { Folded, FoldSettings, Recipe } from '../work/types.js';
import { clearExamples } from './examples.js';
import { timeFolding } from './speed.js';
import * as store from './store.js';
import { drop, enqueue, type TaskContext } from './tasks.js';

export const isModelFile = (file: File): boolean => /\.(onnx|tflite|nfm)$/i.test(file.name);

/** Settings that are being applied. The controls show them meanwhile. */
export const pendingFold = signal<FoldSettings | undefined>(undefined);

let recipes = 0;
/** A model whose external data was missing, which the next files may complete. */
let incomplete: readonly File[] = [];

export async function fold(settings: Omit<Recipe, 'id'>, context: TaskContext): Promise<Folded> {
  const recipe = { ...settings, id: ++recipes };
  return { ...(await workshop.call('fold', recipe, context)), recipe };
}

/** Puts a different model in place, and forgets what held only for the last one. */
export function replaceModel(folded: Folded): void {
  batch(() => {
    if (store.sampleCredit.value) clearExamples();
    store.model.value = folded;
    store.foldingSpeed.value = undefined;
    store.variants.value = [];
    store.chosenPreprocessing.value = undefined;

    store.settings.value = { ...store.settings.value, floatLayers: [] };
  });
}

function modelFirst(files: readonly File[]): Recipe['files'] {
  const models = files.filter(isModelFile);
  if (models.length > 1) throw new Error(`there are ${models.length} models among these files; give one at a time`);
  const main = models[0] ?? files[0]!;
  return [main, ...files.filter((file) => file !== main)];
}

/** Opens a model with its external data, and folds it. */
export function openModel(given: readonly File[]): void {
  const files = given.some(isModelFile) ? given : [...incomplete, ...given];
  const { name } = files.find(isModelFile) ?? files[0]!;
  drop('model', 'quantize', 'speed');
  void enqueue({ kind: 'model', label: 'Reading the model', failure: `Could not open ${name}` }, async (context) => {
    incomplete = [];
    try {
      replaceModel(await fold({ files: modelFirst(files), skip: [], shapes: {} }, context));
    } catch (error) {
      if ((error as JobError).code === 'missing-data') incomplete = files;
      // Whoever pressed Quantize meanwhile meant this model, not the one before.
      if (!context.signal.aborted) drop('quantize');
      throw error;
    }
    await timeFolding(context);
  });
}

function forgetChosenSize(): void {
  const choice = store.chosenPreprocessing.value;
  if (typeof choice !== 'object') return;
  const kept = Object.entries(choice).filter(([name]) => !['width', 'height', 'length'].includes(name));
  store.chosenPreprocessing.value = Object.fromEntries(kept);
}

/** Folds the model again with other settings. */
export function refold(changes: Partial<FoldSettings>): void {
  const recipe = store.model.value?.recipe;
  if (!recipe) return;
  const wanted = { ...recipe, ...pendingFold.value, ...changes };
  pendingFold.value = wanted;
  void enqueue({ kind: 'model', label: 'Folding', failure: 'Could not fold with these settings' }, async (context) => {
    const superseded = pendingFold.value !== wanted || store.model.value?.recipe.files !== recipe.files;
    if (superseded) return;
    const folded = await fold(wanted, context);
    batch(() => {
      store.model.value = folded;
      // Pinned sizes overrule a size that was chosen for the pictures.
      if (wanted.shapes !== recipe.shapes) forgetChosenSize();
      store.foldingSpeed.value = undefined;
      store.settings.value = { ...store.settings.value, floatLayers: [] };
    });
    await timeFolding(context);
  }).then(() => {
    if (pendingFold.value === wanted) pendingFold.value = undefined;
  });
}
