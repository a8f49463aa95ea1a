#pragma once

#include "quant/network.h"

namespace netfold::quant {

/// The weights of a weighted layer, seen as [outputs, taps, depth].
struct WeightShape {
  explicit WeightShape(const Layer& layer);

  size_t outputs;
  /// Positions of the kernel.
  size_t taps;
  /// Input channels that one filter reads.
  size_t depth;
  size_t groups = 1;

  size_t size() const { return taps * depth; }
  bool isDepthwise() const { return groups > 1 && depth == 1; }
  size_t groupOf(size_t output) const { return output / (outputs / groups); }
  size_t firstChannelOf(size_t output) const { return groupOf(output) * depth; }
};

/// NaN if any value is.
float largestMagnitude(std::span<const float> values);

}  // namespace netfold::quant
