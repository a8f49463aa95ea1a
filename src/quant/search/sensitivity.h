// Where a quantized model's noise comes from.
//
// Rounding errors in different places are nearly independent, so their noise at the heads adds up. Each place is
// measured alone, in the float model; after that, the noise of any mix of int8 and float layers is a sum.
#pragma once

#include "quant/search/prober.h"
#include "quant/transform/plan.h"
#include "quant/transform/weights.h"

namespace netfold::quant {

/// One activation that is rounded, or one layer's weights.
struct NoiseSource {
  /// Null for weights.
  const Value* activation;
  /// The layer with those weights, or those for whose sake the activation is rounded, in order.
  std::vector<const Layer*> layers;
  /// In the initial plan.
  Noise noise;
};

/// Those of the initial plan, not yet measured. `scheme` is null without calibration.
std::vector<NoiseSource> findNoiseSources(const Network& network, const Scheme* scheme, const Plan& initial);

/// `precision` is that of the source's first layer in the initial plan.
Noise measureNoise(const NoiseSource& source, Precision precision, const Scheme* scheme, WeightStore& weights,
                   Prober& prober);

/// The share of a source's noise that is left in another plan.
double shareLeftIn(const Plan& plan, const NoiseSource& source, const Network& network, const Plan& initial);

}  // namespace netfold::quant
