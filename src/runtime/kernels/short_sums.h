// When products of bytes can be summed in 16 bits, which is twice as fast as float. The quantizer aims for these
// conditions, and the runtime checks them, so no file can make a sum overflow.
//
// One operand of the instruction must lie in 0..127. That is the activation, counted from the start of a window of 128
// levels. An activation outside the window is an outlier, and the part of it that does not fit is added on its own.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace netfold::kernels {

/// Each run of this many weights of a filter, in the order in which they are stored, is summed in two lanes of 16 bits.
inline constexpr size_t kLaneRun = 16;

/// The lane of a filter's weight. Lanes are counted through the whole filter.
constexpr size_t laneOf(size_t weight) { return weight / kLaneRun * 2 + weight / 2 % 2; }

/// The most that the positive weights of a lane may add up to, and likewise the magnitudes of the negative ones.
inline constexpr int32_t kLaneLimit = INT16_MAX / INT8_MAX;

inline constexpr int32_t kWindowLevels = 128;

/// The lowest level of an int8 activation that is no outlier. The window is centred on zero, as far as it can be.
constexpr int32_t windowStartOf(int32_t zeroPoint) {
  return std::clamp(zeroPoint - kWindowLevels / 2, INT8_MIN, INT8_MAX + 1 - kWindowLevels);
}

/// An outlier takes about as long as this many other activations.
inline constexpr size_t kOutlierCost = 12;
/// Where more than one in this many activations is an outlier, products on 16-bit operands are faster.
inline constexpr size_t kFewestPerOutlier = 20;

}  // namespace netfold::kernels
