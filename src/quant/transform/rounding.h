// Symmetric quantization of weights.
#pragma once

#include "base/tensor.h"
#include "quant/transform/lanes.h"

namespace netfold::quant {

inline constexpr int32_t kInt4Block = 32;

/// The integers that weights are stored as.
struct Levels {
  float lowest;
  float highest;

  /// Of a float, or of each of some Lanes.
  template <class Number>
  Number nearest(Number steps) const {
    const Number low = Number{} + lowest;
    const Number high = Number{} + highest;
    steps = steps < low ? low : steps;
    return __builtin_elementwise_roundeven(high < steps ? high : steps);
  }
};

/// Int8 leaves out its most negative integer, as its kernels require. Int4 needs all sixteen.
inline Levels levelsOf(DType storage) { return storage == DType::Int4 ? Levels{-8, 7} : Levels{-127, 127}; }

struct WeightFormat {
  /// Int8 has a scale for each index along `axis`. Int4 has one for each kInt4Block weights along the last axis, which
  /// is a float16, and has the sign that gives the block's largest weight the level that has no opposite.
  DType storage = DType::Int8;
  size_t axis = 0;
  /// Otherwise int8's scales are all the same.
  bool perChannel = true;
  /// Tries other scales, which may clip the largest weights, for the least squared error.
  bool leastSquares = false;
  /// For int4: how much that error counts at each position in a filter. Empty if all count alike.
  Floats importance;
};

/// In int8, a filter of zeros gets the scale zero.
Floats chooseScales(std::span<const float> weights, const Shape& shape, const WeightFormat& format);
/// Raises scales that are too small to be stored.
ElementType weightType(Floats scales, const Shape& shape, const WeightFormat& format);
Tensor roundToNearest(std::span<const float> weights, const Shape& shape, const ElementType& type);

}  // namespace netfold::quant
