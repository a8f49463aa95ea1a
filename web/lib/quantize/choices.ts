import * as native from '../wasm/native.js';

/** The names that each of these options of `quantize` takes. */
export const QUANTIZE_CHOICES = {
  mode: ['auto', ...native.Mode],
  precision: native.Precision,
  observer: ['auto', ...native.ObserverKind],
  weightObserver: ['min-max', 'mse'] satisfies native.ObserverKind[],
  rounding: native.WeightRounding,
  inputs: native.InputForm,
  outputs: native.OutputForm,
} as const;
