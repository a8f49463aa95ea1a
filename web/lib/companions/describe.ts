// Gives a model that was just loaded the labels, preprocessing, task and tokenizer that its files state.
import { LABELS_KEY, PREPROCESSING_KEY, TASK_KEY } from '../info.js';
import { stateOf } from '../model-state.js';
import { LoadedModel } from '../model.js';
import type { Model } from '../types/index.js';
import type { Companions, Findings } from './companions.js';
import { fromHub } from './hub.js';
import { fromTflite } from './tflite.js';
import { fromUltralytics, isUltralytics } from './ultralytics.js';

/** A model that is replaced by each better described copy of itself. */
class Draft {
  constructor(public model: Model) {}

  #replaceWith(next: Model): void {
    this.model.dispose();
    this.model = next;
  }

  copy(entries: [key: string, value: string][], origin?: Pick<Model, 'files' | 'warnings'>): void {
    const { engine, handle } = stateOf(this.model);
    const copied = engine.call((module) => module.withMetadata(handle, entries));
    const { format, report } = this.model;
    this.#replaceWith(new LoadedModel({ engine, handle: copied, origin }, format, report, this.model));
  }

  /** What the model already holds stays, as when netfold has saved it. */
  add({ metadata = {}, labels, preprocessing, task }: Findings): void {
    const { engine, handle } = stateOf(this.model);
    const held = new Set(Object.keys(engine.call((module) => module.infoOf(handle)).metadata));
    const entries = Object.entries(metadata).filter(([key]) => !held.has(key));
    const description = {
      labels: held.has(LABELS_KEY) ? undefined : labels,
      preprocessing: held.has(PREPROCESSING_KEY) ? undefined : preprocessing,
      task: held.has(TASK_KEY) ? undefined : task,
    };
    if (entries.length > 0) this.copy(entries);
    if (Object.values(description).some(Boolean)) this.#replaceWith(this.model.describe(description));
  }
}

/**
 * Takes the model over, and frees it if this fails. What is inside its file comes before what lies beside it.
 * Where it is a TFLite model, `tflite` gives a view of its file, which lasts only until the next `await`.
 */
export async function describeByFiles(
  loaded: Model,
  companions: Companions,
  tflite?: () => Uint8Array,
): Promise<Model> {
  const draft = new Draft(loaded);
  try {
    if (tflite) draft.add(await fromTflite(tflite, draft.model, companions));
    const { metadata, format } = draft.model;
    if (format !== 'nfm' && isUltralytics(metadata)) {
      await companions.attempt("The model's Ultralytics metadata", () =>
        draft.add(fromUltralytics(metadata, draft.model)),
      );
    }
    draft.add(await fromHub(draft.model, companions));
    const { files, warnings } = companions;
    if (files.length + warnings.length > 0) draft.copy([], { files: [...loaded.files, ...files], warnings });
    return draft.model;
  } catch (error) {
    draft.model.dispose();
    throw error;
  }
}
