#include "runtime/kernels/rows.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/kernels/math.h"

namespace netfold::kernels {
namespace {

constexpr float kInfinity = ops::Clamp::kInfinity;

struct Sum {
  static constexpr float kIdentity = 0;
  NETFOLD_INLINE F32x4 operator()(F32x4 a, F32x4 b) const { return a + b; }
};
struct Max {
  static constexpr float kIdentity = -kInfinity;
  NETFOLD_INLINE F32x4 operator()(F32x4 a, F32x4 b) const { return as<F32x4>(wasm_f32x4_max(raw(a), raw(b))); }
};

/// Combines `at(i)` for i below `count` by way of subtotals, so that the rounding of a long sum stays small.
template <class Combine, class At>
NETFOLD_INLINE F32x4 fold(size_t count, At at) {
  constexpr size_t kTermsInSubtotal = 512;
  const Combine combine;
  F32x4 total = splat(Combine::kIdentity);
  for (size_t i = 0; i < count;) {
    F32x4 subtotal = splat(Combine::kIdentity);
    for (const size_t end = std::min(count, i + kTermsInSubtotal); i < end; ++i) subtotal = combine(subtotal, at(i));
    total = combine(total, subtotal);
  }
  return total;
}

/// Combines all the lanes that `at(offset, lanes)` gives for a row.
template <class Combine, class At>
NETFOLD_INLINE float foldRow(size_t count, At at) {
  const Combine combine;
  F32x4 total = fold<Combine>(count / 4, [&](size_t i) { return at(4 * i, 4); });
  if (const size_t rest = count % 4; rest > 0) {
    total = combine(total, select(firstLanes(rest), at(count - rest, rest), splat(Combine::kIdentity)));
  }
  total = combine(total, __builtin_shufflevector(total, total, 2, 3, 0, 1));
  return combine(total, __builtin_shufflevector(total, total, 1, 0, 3, 2))[0];
}

template <class Combine>
void reduceColumnsWith(const float* x, size_t rows, size_t stride, float factor, float* y, size_t columns) {
  // Bands of rows stay in the cache while their columns are taken four at a time.
  constexpr size_t kBand = 32;
  constexpr size_t kColumns = 64;
  constexpr size_t kBandsInSubtotal = 32;
  const Combine combine;
  for (size_t first = 0; first < columns; first += kColumns) {
    const size_t vectors = (std::min(kColumns, columns - first) + 3) / 4;
    F32x4 totals[kColumns / 4];
    F32x4 subtotals[kColumns / 4];
    for (size_t v = 0; v < vectors; ++v) totals[v] = subtotals[v] = splat(Combine::kIdentity);
    for (size_t row = 0, band = 1; row < rows; row += kBand, ++band) {
      for (size_t v = 0; v < vectors; ++v) {
        const float* from = x + row * stride + first + 4 * v;
        subtotals[v] = combine(subtotals[v], fold<Combine>(std::min(kBand, rows - row),
                                                           [&](size_t i) { return load(from + i * stride); }));
        if (band % kBandsInSubtotal == 0)
          totals[v] = combine(totals[v], std::exchange(subtotals[v], splat(Combine::kIdentity)));
      }
    }
    for (size_t v = 0; v < vectors; ++v) {
      storeUpTo(y + first + 4 * v, combine(totals[v], subtotals[v]) * factor, columns - first - 4 * v);
    }
  }
}

}  // namespace

void normalize(const Normalization& normalization, const float* x, float* y, size_t count) {
  const auto meanOf = [&](auto term) {
    return foldRow<Sum>(count, [&](size_t i, size_t) { return term(load(x + i)); }) / static_cast<float>(count);
  };
  // Measured from the first element, a large common offset costs the mean no precision.
  const float origin = normalization.isCentered ? x[0] : 0;
  const float shift = normalization.isCentered ? meanOf([&](F32x4 v) { return v - origin; }) : 0;
  const float mean = origin + shift;
  const float variance = meanOf([&](F32x4 v) { return (v - mean) * (v - mean); });
  const float factor = 1 / std::sqrt(variance + normalization.epsilon);
  const float* scale = normalization.scale;
  const float* bias = normalization.bias;
  for (size_t i = 0; i < count; i += 4) {
    F32x4 value = (load(x + i) - mean) * factor;
    if (scale != nullptr) value *= load(scale + i);
    if (bias != nullptr) value += load(bias + i);
    storeUpTo(y + i, value, count - i);
  }
}

float reduceRow(Reduction reduction, const float* x, size_t count) {
  const auto at = [&](size_t i, size_t) { return load(x + i); };
  return reduction == Reduction::Sum ? foldRow<Sum>(count, at) : foldRow<Max>(count, at);
}

void reduceColumns(Reduction reduction, const float* x, size_t rows, size_t stride, float factor, float* y,
                   size_t columns) {
  (reduction == Reduction::Sum ? reduceColumnsWith<Sum> : reduceColumnsWith<Max>)(x, rows, stride, factor, y, columns);
}

}  // namespace netfold::kernels
