import { computed, signal } from '@preact/signals';
import type { Settings } from '../../../recipe/settings.js';
import * as format from '../format.js';
import { differences, orderOf, type Recipe } from '../recipe.js';
import { workshop } from '../work/remotes.js';
import { commitWithUndo } from './notice.js';
import { enqueue, isQueued } from './queue.js';
import * as store from './store.js';

/** What keeps the user from quantizing. Files that are still being read count as given. */
export const missing = computed((): 'model' | 'examples' | undefined => {
  if (!store.model.value && !isQueued('model')) return 'model';
  const hasExamples = store.examples.value.length > 0 || isQueued('examples');
  return hasExamples || store.settings.value.quantize !== 'static' ? undefined : 'examples';
});

/** The id of a variant that has just been made, and that the page should turn to. */
export const justMade = signal<string | undefined>(undefined);

/** Makes a variant of the draft, and shows it. The changes reach the draft only if that succeeds. */
export function quantize(changes: Settings = {}): void {
  void enqueue({ kind: 'quantize', doing: 'quantizing', failure: 'Could not quantize' }, async (context) => {
    const draft = store.recipe.value;
    if (!draft) return;
    const recipe: Recipe = { ...draft, settings: { ...draft.settings, ...changes } };
    const quantized = await workshop.call('quantize', orderOf(recipe), context);
    justMade.value = quantized.saved.id;
    return store.changeProject(({ draft, variants }) => {
      const number = (variants.at(-1)?.number ?? 0) + 1;
      return {
        draft: { ...draft, settings: { ...draft.settings, ...changes } },
        variants: [...variants, { ...quantized, number, recipe }],
        shown: number,
      };
    });
  });
}

/** Shows a variant, and makes its recipe the draft. */
export function goBackTo({ number, recipe }: store.Variant): void {
  const change = store.changeProject(() => ({ draft: recipe, shown: number }));
  const draft = store.recipe.value!;
  const isKept = store.variants.value.some((variant) => differences(variant.recipe, draft).length === 0);
  if (isKept) return store.commit(change);
  const lost = format.list(differences(recipe, draft));
  commitWithUndo(change, `Back at variant ${number}`, `That has put back ${lost}.`);
}
