#pragma once

#include "measure/race.h"
#include "measure/resumable.h"
#include "quant/transform/lowering.h"

namespace netfold::quant {

/// What one layer of a chain costs, in any unit of time.
struct LayerTimes {
  /// Infinite for what the layer cannot do.
  double inFloat;
  double inInt8;
  /// Of converting between it and the layer before, if their arithmetic differs.
  double conversion;
};

/// For each layer, whether it is int8 on the fastest way through a chain that starts in float.
std::vector<bool> fastestArithmetic(std::span<const LayerTimes> layers);

/// Takes back to float the layers of a plan for which int8 does not pay on this device. Their weights stay int8.
Resumable<Plan> tunePrecisions(const Lowering& lowering, const Plan& plan, const Feeds& feeds,
                               const Stopwatch& stopwatch);

}  // namespace netfold::quant
