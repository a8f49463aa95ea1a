// The ways in which eight neighbouring sums reach a Destination. `count` says how many columns are left.
#pragma once

#include "runtime/kernels/bytes.h"
#include "runtime/kernels/gemm.h"

namespace netfold::kernels {

NETFOLD_INLINE void storePanelRow(const Destination& to, size_t row, size_t column, size_t count, F32x4 low,
                                  F32x4 high) {
  float* out = static_cast<float*>(to.data) + row * to.stride + column;
  if (count >= kPanel) [[likely]] {
    store(out, low);
    store(out + 4, high);
  } else {
    storeUpTo(out, low, count);
    if (count > 4) storeUpTo(out + 4, high, count - 4);
  }
}

/// What a finisher needs for one panel, loaded once for all its rows.
struct PanelVectors {
  NETFOLD_INLINE PanelVectors(const float* numbers, size_t column)
      : low(load(numbers + column)), high(load(numbers + column + 4)) {}
  F32x4 low;
  F32x4 high;
};

/// Stores the sums' bits as they are.
template <class SumVector>
struct FinishRaw {
  using Sum = SumVector;
  Destination to;

  NETFOLD_INLINE auto panel(size_t column, size_t count) const {
    return [=, to = to](size_t row, Sum low, Sum high) {
      storePanelRow(to, row, column, count, as<F32x4>(low), as<F32x4>(high));
    };
  }
};

struct FinishFloats {
  using Sum = F32x4;
  Destination to;
  Bounds bounds{to.clamp};

  NETFOLD_INLINE auto panel(size_t column, size_t count) const {
    return [=, *this, bias = PanelVectors(to.bias, column)](size_t row, Sum low, Sum high) {
      storePanelRow(to, row, column, count, bounds(low + bias.low), bounds(high + bias.high));
    };
  }
};

template <bool MayScaleRows>
struct FinishScaledFloats {
  using Sum = I32x4;
  Destination to;
  Bounds bounds{to.clamp};

  NETFOLD_INLINE auto panel(size_t column, size_t count) const {
    return [=, *this, bias = PanelVectors(to.bias, column), scales = PanelVectors(to.scales, column)](
               size_t row, Sum low, Sum high) {
      const float factor = MayScaleRows && to.rowScales != nullptr ? to.rowScales[row] : 1;
      storePanelRow(to, row, column, count, bounds(multiplyAdd(toFloat(low) * factor, scales.low, bias.low)),
                    bounds(multiplyAdd(toFloat(high) * factor, scales.high, bias.high)));
    };
  }
};

struct FinishBytes {
  using Sum = I32x4;
  Destination to;
  ByteWriter write{*to.coding, to.clamp};

  NETFOLD_INLINE auto panel(size_t column, size_t count) const {
    return [=, *this, bias = PanelVectors(to.bias, column), scales = PanelVectors(to.scales, column)](
               size_t row, Sum low, Sum high) {
      write(static_cast<uint8_t*>(to.data) + row * to.stride + column, (toFloat(low) + bias.low) * scales.low,
            (toFloat(high) + bias.high) * scales.high, count);
    };
  }
};

}  // namespace netfold::kernels
