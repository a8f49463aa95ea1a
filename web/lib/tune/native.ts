// What src/bindings/optimizer/tune.cc exports.
import type { QuantizeProgress } from '../quantize/types.js';
import type { EncodedFeeds } from '../tensor.js';
import type { Handle, ModelHandle, Outcome } from '../wasm/engine.js';
import type { TuningReport } from './types.js';

type TunerHandle = Handle & { readonly kind?: 'tuner' };

export interface TuneModule {
  startTuning(model: ModelHandle, feeds: EncodedFeeds): Outcome<TunerHandle>;
  stepTuner(tuner: TunerHandle): Outcome<QuantizeProgress | null>;
  finishTuning(tuner: TunerHandle): Outcome<{ handle: ModelHandle; report: TuningReport }>;
}
