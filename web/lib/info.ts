// What a file says of itself: its format, its ports, and the entries that netfold keeps in its metadata.
import { isListOf, isRecord, isString } from './options.js';
import { type Declared, settleState } from './state/pairs.js';
import type { ModelInfo, Port, Preprocessing, StateInfo } from './types/index.js';

export const PREPROCESSING_KEY = 'netfold.preprocessing';
export const OTHER_PREPROCESSING_KEY = 'netfold.other-preprocessing';
export const LABELS_KEY = 'netfold.labels';
/** Where a model takes a picture's bytes, the preprocessing that the float model needed. */
export const FOLDED_KEY = 'netfold.folded-preprocessing';
export const TASK_KEY = 'netfold.task';

export function deepFreeze<T>(value: T): T {
  if (typeof value !== 'object' || value === null || Object.isFrozen(value) || ArrayBuffer.isView(value)) return value;
  Object.values(value).forEach(deepFreeze);
  return Object.freeze(value);
}

export function parseEntry(text: string | undefined): unknown {
  try {
    return JSON.parse(text ?? 'null');
  } catch {
    return undefined;
  }
}

/** Only its form: the fields are checked when it is used. */
function isPreprocessing(value: unknown): value is Preprocessing {
  return (
    isRecord(value) &&
    Object.values(value)
      .flat()
      .every((item) => typeof item !== 'object')
  );
}

export function foldedPreprocessingOf({ metadata }: ModelInfo): Preprocessing | undefined {
  const folded = parseEntry(metadata[FOLDED_KEY]);
  return isPreprocessing(folded) ? folded : undefined;
}

/** The part that models and sessions share. It can still be read after `dispose`. */
export class Described implements ModelInfo {
  readonly inputs: readonly Port[];
  readonly outputs: readonly Port[];
  readonly state: readonly StateInfo[];
  readonly methods: readonly string[];
  readonly metadata: Readonly<Record<string, string>>;
  readonly preprocessing: Preprocessing | undefined;
  readonly otherPreprocessing: readonly Preprocessing[] | undefined;
  readonly labels: readonly string[] | undefined;

  constructor({
    inputs,
    outputs,
    state,
    methods = [],
    metadata,
  }: Declared & Pick<ModelInfo, 'metadata'> & { methods?: readonly string[] }) {
    this.inputs = deepFreeze(inputs);
    this.outputs = deepFreeze(outputs);
    this.methods = Object.freeze(methods);
    this.metadata = Object.freeze(metadata);
    this.state = deepFreeze(settleState({ inputs, outputs, state }, parseEntry(metadata[TASK_KEY])));
    const preprocessing = parseEntry(this.metadata[PREPROCESSING_KEY]);
    const others = parseEntry(this.metadata[OTHER_PREPROCESSING_KEY]);
    const labels = parseEntry(this.metadata[LABELS_KEY]);
    this.preprocessing = isPreprocessing(preprocessing) ? deepFreeze(preprocessing) : undefined;
    this.otherPreprocessing = isListOf(others, isPreprocessing) ? deepFreeze(others) : undefined;
    this.labels = isListOf(labels, isString) ? Object.freeze(labels) : undefined;
  }
}
