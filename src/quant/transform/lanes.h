// Eight floats that are computed on at once.
#pragma once

#include <cstring>

#include "runtime/kernels/gemm.h"

namespace netfold::quant {

/// As many as a panel of a product has columns, so an array of these is a panel.
inline constexpr size_t kLanes = kernels::kPanel;
using Lanes = float __attribute__((vector_size(kLanes * sizeof(float))));

inline Lanes loadLanes(const float* from) {
  Lanes lanes;
  std::memcpy(&lanes, from, sizeof(lanes));
  return lanes;
}

inline float sumOf(Lanes lanes) {
  return ((lanes[0] + lanes[4]) + (lanes[1] + lanes[5])) + ((lanes[2] + lanes[6]) + (lanes[3] + lanes[7]));
}

}  // namespace netfold::quant
