#pragma once

#include "base/tensor.h"

namespace netfold {

/// Sums up how far one language model's next tokens stray from another's, over any number of positions.
class DivergenceMeter {
 public:
  /// Each has a row of logits for each position.
  void add(const TensorView& expected, const TensorView& actual);

  /// The mean Kullback-Leibler divergence from the expected distribution, in nats. A NaN in `actual` makes it infinite.
  double divergence() const { return positions_ > 0 ? nats_ / positions_ : 0; }
  /// The share of the positions at which both find the same token likeliest.
  double agreement() const { return positions_ > 0 ? agreeing_ / positions_ : 1; }

 private:
  double nats_ = 0;
  double agreeing_ = 0;
  double positions_ = 0;
};

}  // namespace netfold
