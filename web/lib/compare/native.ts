// What src/bindings/optimizer/compare.cc exports.
import type { EncodedFeeds } from '../tensor.js';
import type { Handle, ModelHandle, Outcome } from '../wasm/engine.js';
import type { Comparison, OutputComparison, SampleComparison } from './types.js';

export type ComparisonHandle = Handle & { readonly kind?: 'comparison' };

type NativeComparison = Pick<Comparison, 'decibels' | 'agreement' | 'layers'> & {
  outputs: Omit<OutputComparison, 'name'>[];
};

export interface CompareModule {
  startComparing(a: ModelHandle, b: ModelHandle, withLayers: boolean): Outcome<ComparisonHandle>;
  compareSample(
    comparison: ComparisonHandle,
    forA: EncodedFeeds,
    forB: EncodedFeeds,
  ): Outcome<Pick<SampleComparison, 'decibels' | 'topClass'>>;
  finishComparing(comparison: ComparisonHandle): Outcome<NativeComparison>;
}
