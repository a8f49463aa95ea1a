// Keeps int8 weights within kernels::kLaneLimit, so that their products can be summed in 16 bits.
//
// A lane whose weights add up to too much can be mended in two ways. A coarser scale adds a little error to every
// weight of the filter, and limiting the lane adds much to a few. A filter takes some of each.
#pragma once

#include "base/tensor.h"

namespace netfold::quant {

/// The levels that each weight may take, whichever the others take within theirs.
struct LevelBounds {
  std::vector<int8_t> lowest;
  std::vector<int8_t> highest;

  void clamp(const Tensor& rounded) const;
};

class LaneLimiter {
 public:
  /// `importance` is what an error costs at each position in a filter. It is empty if that is unknown.
  LaneLimiter(size_t filterSize, Floats importance);

  /// Raises each filter's scale as far as that errs less than limiting its lanes would.
  void coarsen(std::span<const float> weights, Floats& scales) const;
  /// Moves levels of the rounded weights towards zero until every lane fits, where that costs least.
  void limit(std::span<const float> weights, const Tensor& rounded) const;
  /// Shares out among the weights of each lane what room it has left after `limit`.
  LevelBounds boundsAround(const Tensor& limited) const;

 private:
  /// The positions in a filter that are summed together.
  using Lane = std::vector<size_t>;

  size_t filterSize_;
  std::vector<Lane> lanes_;
  Floats importance_;
  /// How much more an error of limiting counts than one of rounding.
  float caution_;
};

}  // namespace netfold::quant
