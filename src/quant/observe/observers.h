// From the values that a tensor took to the range that int8 covers.
#pragma once

#include "base/element_type.h"
#include "quant/observe/distribution.h"
#include "quant/options.h"

namespace netfold::quant {

struct ChosenRange {
  /// Never Auto.
  Observer observer;
  Range range;
};

/// By the observer, percentile and symmetry of the settings.
ChosenRange chooseRange(const Distribution& values, const LayerSettings& settings);

inline constexpr int32_t kInt8Steps = 255;

/// The finest per-tensor int8 type that holds zero exactly, and covers the range in at most so many steps. The levels
/// that are left over lie beyond the range's farther end.
ElementType int8Covering(Range range, bool symmetric = false, int32_t steps = kInt8Steps);
/// The share of the values that such a type rounds to outliers: see runtime/kernels/short_sums.h.
double outlierShareOf(const Distribution& values, const ElementType& type);
/// What a per-tensor int8 type covers.
Range coveredBy(const ElementType& type);

}  // namespace netfold::quant
