// Where a quantized model's noise comes from.
//
// Rounding errors in different places are nearly independent, so their noise at the heads adds up. Each place is
// measured alone, in the float model; after that, the noise of any mix of int8 and float layers is a sum.
#pragma once

#include "measure/resumable.h"
#include "quant/search/prober.h"
#include "quant/transform/lowering.h"

namespace netfold::quant {

/// One activation that is rounded, or one layer's weights.
struct NoiseSource {
  /// Null for weights.
  const Value* activation;
  /// The layer with those weights, or those for whose sake the activation is rounded, in order.
  std::vector<const Layer*> layers;
  /// Those that round the activation for themselves. Empty if all its readers see it rounded.
  std::vector<const Layer*> rounders;
  /// In the initial plan.
  Noise noise;
  /// A layer with 7 bits in that plan, if the noise depends on that, and the share of it that 8 bits leave.
  const Layer* narrowLayer = nullptr;
  double shareAtEightBits = 1;
};

/// Those of the initial plan, each measured on a few of the samples, and on no more than `mostSamples`.
Resumable<std::vector<NoiseSource>> measureNoiseSources(const Lowering& lowering, const Samples& samples,
                                                        size_t mostSamples, Stage stage = Stage::Rank);
/// The sources with the further noise that they cause on a few stray samples, out of so many in all.
Resumable<std::vector<NoiseSource>> withNoiseOfStrays(std::vector<NoiseSource> sources, const Lowering& lowering,
                                                      const Samples& strays, size_t sampleCount);

/// The share of a source's noise that is left in another plan.
double shareLeftIn(const Plan& plan, const NoiseSource& source, const Network& network, const Planner& planner);

}  // namespace netfold::quant
