// Rounds a row of floats to 16-bit integers with a scale of its own, for dynamic int8.
#pragma once

#include <cstddef>
#include <cstdint>

namespace netfold::kernels {

struct RoundedRow {
  float scale;
  /// The lowest integer of the window that holds all but the outliers: see short_sums.h.
  int32_t windowStart;
};

/// Both keep every integer within `largest`, and write up to a multiple of 4 elements. A row with a NaN or an infinity
/// gets a scale that is not finite. Every build gives the same integers.
float roundRow(const float* x, size_t count, int32_t largest, int16_t* y);
/// Keeps only as many bits as let the bulk of the row fit a window. Nothing is clipped.
RoundedRow roundRowToWindow(const float* x, size_t count, int32_t largest, int16_t* y);

}  // namespace netfold::kernels
