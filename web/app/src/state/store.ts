// All that the page knows, as one value that is replaced whole. Controls edit the draft; a result never changes.
import { computed, signal } from '@preact/signals';
import type { Settings } from '../../../recipe/settings.js';
import { differences, type Draft, type Recipe } from '../recipe.js';
import type { Evidence, Quantized } from '../work/types.js';

/** One quantized model, with the recipe that made it. */
export interface Variant extends Quantized {
  /** Counts from 1 for each model. */
  readonly number: number;
  readonly recipe: Recipe;
}

/** The work on one model. */
export interface Project {
  readonly draft: Draft;
  readonly variants: readonly Variant[];
  /** The number of the variant that is shown. */
  readonly shown?: number;
  /** What the examples say of the preprocessing, and the recipe for which that was found. */
  readonly found?: { readonly recipe: Recipe; readonly evidence: Evidence };
  /** Set for a built-in sample: where its examples come from. */
  readonly sample?: { readonly credit: string; readonly examples: Draft['examples'] };
}

export interface Work {
  readonly current: Project;
  /** What the current project took the place of. */
  readonly previous?: Project;
}

export const DEFAULT_SETTINGS: Settings = { quantize: 'auto' };
export const NO_PROJECT: Project = { draft: { examples: [], labels: {}, settings: DEFAULT_SETTINGS }, variants: [] };
export const NO_WORK: Work = { current: NO_PROJECT };

export const work = signal(NO_WORK);

export const project = computed(() => work.value.current);
export const draft = computed(() => project.value.draft);
export const model = computed(() => draft.value.model);
export const examples = computed(() => draft.value.examples);
export const settings = computed(() => draft.value.settings);
export const variants = computed(() => project.value.variants);
export const variant = computed(() => variants.value.find(({ number }) => number === project.value.shown));

/** The draft, once it has a model. */
export const recipe = computed(() => (model.value ? (draft.value as Recipe) : undefined));

/** In words, what the draft has changed since the variant that is shown was made. */
export const changes = computed(() =>
  variant.value && recipe.value ? differences(variant.value.recipe, recipe.value) : [],
);

/** Set while the examples are those of a built-in sample. */
export const sampleCredit = computed(() => {
  const { sample } = project.value;
  return sample?.examples === examples.value ? sample.credit : undefined;
});

export type Change = (work: Work) => Work;

export function changeProject(change: (project: Project) => Partial<Project>): Change {
  return (work) => ({ ...work, current: { ...work.current, ...change(work.current) } });
}

export function changeDraft(change: (draft: Draft) => Partial<Draft>): Change {
  return changeProject(({ draft }) => ({ draft: { ...draft, ...change(draft) } }));
}

export function changeSettings(changes: Settings): Change {
  return changeDraft(({ settings }) => ({ settings: { ...settings, ...changes } }));
}

export function commit(change: Change): void {
  work.value = change(work.value);
}

export const editSettings = (changes: Settings): void => commit(changeSettings(changes));
