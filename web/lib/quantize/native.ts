// What src/bindings/optimizer/quantize.cc exports.
import type { EncodedFeeds, EncodedTensor } from '../tensor.js';
import type { Handle, ModelHandle, Outcome } from '../wasm/engine.js';
import type { Normalization } from './pixels.js';
import type { BudgetReport, LayerSettings, QuantizationReport, QuantizeOptions, QuantizeProgress } from './types.js';

export type QuantizerHandle = Handle & { readonly kind?: 'quantizer' };

export type NativeQuantizeOptions = Omit<QuantizeOptions, 'modules' | 'budget'> & {
  modules: [path: string, settings: LayerSettings][];
  budget: BudgetReport['target'];
  normalization?: Normalization;
  tune?: boolean;
};

/** A sample whose outputs the user's metric must score before the next step. */
export interface ScoreRequest {
  tag: string;
  expected: EncodedTensor[];
  actual: EncodedTensor[];
}

export interface QuantizeModule {
  startQuantizing(model: ModelHandle, options: NativeQuantizeOptions): Outcome<QuantizerHandle>;
  addCalibrationSample(quantizer: QuantizerHandle, feeds: EncodedFeeds, tag: string): Outcome<undefined>;
  stepQuantizer(quantizer: QuantizerHandle): Outcome<(QuantizeProgress & { toScore?: ScoreRequest }) | null>;
  scoreSample(quantizer: QuantizerHandle, score: number): Outcome<undefined>;
  finishQuantizing(
    quantizer: QuantizerHandle,
  ): Outcome<{ handle: ModelHandle; report: Omit<QuantizationReport, 'mode' | 'skipped'> }>;
}
