// The draft's preprocessing: as the user chose it, or else as the package finds it on the examples.
import { computed, effect, signal } from '@preact/signals';
import type { Preprocessing } from 'netfold';
import { guessPreprocessing } from 'netfold/data';
import { DATA_FLAGS } from '../../../recipe/flags.js';
import { type DataSettings, preprocessingOf, type Settings } from '../../../recipe/settings.js';
import { inputKindOf } from '../media.js';
import { differences, foldingOnly, orderOf, type Recipe, without } from '../recipe.js';
import { scout } from '../work/remotes.js';
import type { Evidence } from '../work/types.js';
import { jobs } from './queue.js';
import { changeProject, commit, model, project, recipe, settings } from './store.js';

/** Whoever gives a model and examples often presses Quantize at once, which searches too. */
const PAUSE_MILLISECONDS = 700;

export const withoutPreprocessing = (given: Settings): Settings => without(given, Object.keys(DATA_FLAGS));

/** Whoever gives only a size or a way to resize leaves the package to find how pixels are scaled. */
const statesScaling = ({ preset, mean, std }: Settings): boolean => (preset ?? mean ?? std) !== undefined;

/** All that a search depends on. */
function searchedPart(whole: Recipe): Recipe {
  const { task, shape } = whole.settings;
  const held = Object.entries(statesScaling(whole.settings) ? {} : whole.settings).filter(
    ([name]) => name in DATA_FLAGS,
  );
  return { ...whole, settings: { ...Object.fromEntries(held), task, shape } };
}

/** What the draft's examples say, if that has been found out. A variant that searched has found it out too. */
export const evidence = computed((): Evidence | undefined => {
  const { found, variants } = project.value;
  const searched = variants.filter((variant) => !statesScaling(variant.recipe.settings));
  const known = [...searched.map(({ recipe, report }) => ({ recipe, evidence: report.preprocessing })), found];
  const isOfDraft = (other: Recipe): boolean =>
    differences(searchedPart(other), searchedPart(recipe.value!)).length === 0;
  return recipe.value && known.findLast((each) => each?.evidence && isOfDraft(each.recipe))?.evidence;
});

const isLeftOpen = computed(() => {
  const { info } = model.value ?? {};
  return info && inputKindOf(info) === 'image' && !info.preprocessing && !statesScaling(settings.value);
});

export const isChosen = computed(() => !isLeftOpen.value && preprocessingOf(settings.value) !== undefined);

/** The settings that give what was found. */
function settingsOf({ origin, preset, preprocessing }: Evidence): DataSettings {
  const { resize, cropFraction, fill, color, mean, std } = preprocessing;
  if (origin !== 'found') return {};
  const usual = guessPreprocessing(model.value!.info, preset);
  const isUsual = preset && JSON.stringify(usual) === JSON.stringify(preprocessing);
  return isUsual ? { preset } : { preset, resize, cropFraction, fill, color, mean, std };
}

/** The draft's settings, with what was found written out. */
export const settledSettings = computed((): Settings =>
  isChosen.value || !evidence.value ? settings.value : { ...settings.value, ...settingsOf(evidence.value) },
);

export const preprocessing = computed((): Preprocessing | undefined => {
  try {
    return model.value && guessPreprocessing(model.value.info, preprocessingOf(settledSettings.value));
  } catch {
    // What the model has saved does not fit it. The package says so as soon as an example is read.
    return undefined;
  }
});

/** The recipe of the float model as the draft describes it. */
export const floatRecipe = computed(
  () => recipe.value && foldingOnly({ ...recipe.value, settings: settledSettings.value }),
);

const isIdle = computed(() => jobs.value.length === 0);
const wantsSearch = computed(() => isLeftOpen.value && !evidence.value && recipe.value!.examples.length > 0);
const failed = signal<Recipe | undefined>(undefined);

export const isSearching = computed(() => wantsSearch.value && failed.value !== recipe.value);

effect(() => {
  if (!isSearching.value || !isIdle.value) return;
  const searched = recipe.value!;
  const controller = new AbortController();
  async function search(): Promise<void> {
    const found = await scout.call('findPreprocessing', orderOf(searched), controller).catch(() => undefined);
    if (controller.signal.aborted) return;
    scout.close();
    if (found) commit(changeProject(() => ({ found: { recipe: searched, evidence: found } })));
    else failed.value = searched;
  }
  const timer = setTimeout(() => void search(), PAUSE_MILLISECONDS);
  return () => {
    clearTimeout(timer);
    controller.abort();
  };
});
