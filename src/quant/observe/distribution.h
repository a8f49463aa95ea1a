#pragma once

#include <algorithm>

#include "base/shape.h"

namespace netfold::quant {

struct Range {
  float min = 0;
  float max = 0;

  float width() const { return max - min; }
  float magnitude() const { return std::max(-min, max); }
  float clamp(float value) const { return std::clamp(value, min, max); }
  /// Every encoding holds zero, so that padding is exact.
  Range withZero() const { return {std::min(min, 0.0F), std::max(max, 0.0F)}; }
};

/// The values that a tensor took, in a size that does not depend on their number.
struct Distribution {
  static constexpr size_t kBins = 2048;

  /// The least range that holds every value, and zero.
  Range range;
  /// The moving average of each sample's range.
  Range typical;
  /// Counted apart, since no encoding rounds them.
  float zeros = 0;
  /// The values that are not zero, in equal bins over `range`.
  Floats counts = Floats(kBins);

  float binWidth() const { return range.width() / static_cast<float>(counts.size()); }
  float centreOf(size_t bin) const { return range.min + (static_cast<float>(bin) + 0.5F) * binWidth(); }
  double nonZeros() const;
  /// The share of all values that lie outside.
  double shareOutside(Range inner) const;

  /// Adds values that are spread evenly over `span`. Those beyond the range count at its ends.
  void add(Range span, float count);
  /// As it would be had the values been clamped to `limits`, which hold zero.
  Distribution clamped(Range limits, size_t bins = kBins) const;
};

}  // namespace netfold::quant
