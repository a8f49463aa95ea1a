#include "runtime/kernels/row_rounding.h"

#include <algorithm>
#include <limits>

#include "runtime/kernels/short_sums.h"
#include "runtime/kernels/simd.h"

namespace netfold::kernels {
namespace {

/// How far a row goes to one side of zero.
struct Extent {
  float peak;
  /// What the row reaches even without its outliers.
  float bulk;
};

/// The largest magnitudes in each of eight interleaved parts of a row, as their bits. As integers, magnitudes keep
/// their order, and NaN is above them all.
struct Peaks {
  v128_t parts[2];

  Extent extent() const {
    // The least of the parts' peaks ignores a few huge elements. In a bell curve, this many times it is past the peak.
    constexpr float kReach = 2.25F;
    const v128_t most = wasm_i32x4_max(parts[0], parts[1]);
    const v128_t least = wasm_i32x4_min(parts[0], parts[1]);
    const auto peak = std::bit_cast<float>(std::max({most[0], most[1], most[2], most[3]}));
    return {peak, std::min(peak, kReach * std::bit_cast<float>(std::min({least[0], least[1], least[2], least[3]})))};
  }
};

struct Range {
  Extent above;
  Extent below;

  /// The least scale with which no integer is past `largest`.
  float finestScale(int32_t largest) const {
    const auto peak = std::max(std::bit_cast<int32_t>(above.peak), std::bit_cast<int32_t>(below.peak));
    return std::max(std::bit_cast<float>(peak) / static_cast<float>(largest), std::numeric_limits<float>::min());
  }
};

Range rangeOf(const float* x, size_t count) {
  const v128_t sign = wasm_i32x4_splat(INT32_MIN);
  Peaks above{};
  Peaks below{{sign, sign}};
  const auto add = [&](size_t part, v128_t bits) {
    above.parts[part] = wasm_i32x4_max(above.parts[part], bits);
    below.parts[part] = wasm_u32x4_max(below.parts[part], bits);
  };
  size_t i = 0;
  for (; i + 8 <= count; i += 8) {
    add(0, wasm_v128_load(x + i));
    add(1, wasm_v128_load(x + i + 4));
  }
  for (; i < count; i += 4) add(0, wasm_v128_load(x + i) & firstLanes(count - i));
  return {above.extent(), Peaks{{below.parts[0] ^ sign, below.parts[1] ^ sign}}.extent()};
}

NETFOLD_INLINE I32x4 nearest(F32x4 steps) {
  // Apart, so that no compiler fuses the sum with the product before it.
  const F32x4 biased = pinned(steps) + kRoundingBias;
  return wasm_i32x4_sub(raw(biased), wasm_i32x4_splat(kRoundingBiasBits));
}

void roundWith(float scale, const float* x, size_t count, int16_t* y) {
  const F32x4 factor = splat(1 / scale);
  const auto at = [&](size_t i) { return nearest(load(x + i) * factor); };
  size_t i = 0;
  for (; i + 8 <= count; i += 8) store(y + i, wasm_i16x8_narrow_i32x4(at(i), at(i + 4)));
  for (; i < count; i += 4) wasm_v128_store64_lane(y + i, wasm_i16x8_narrow_i32x4(at(i), v128_t{}), 0);
}

}  // namespace

float roundRow(const float* x, size_t count, int32_t largest, int16_t* y) {
  const float scale = rangeOf(x, count).finestScale(largest);
  roundWith(scale, x, count, y);
  return scale;
}

RoundedRow roundRowToWindow(const float* x, size_t count, int32_t largest, int16_t* y) {
  // Rounding either end of the bulk can add half a level.
  constexpr float kLevels = kWindowLevels - 2;
  const Range range = rangeOf(x, count);
  // An outlier's distance from the window must fit 16 bits too.
  const float finest = range.finestScale(std::min(largest, INT16_MAX - kWindowLevels));
  const float scale = std::max(finest, range.above.bulk / kLevels + range.below.bulk / kLevels);
  roundWith(scale, x, count, y);
  return {scale, -std::clamp(nearest(splat(range.below.bulk / scale))[0], 0, kWindowLevels)};
}

}  // namespace netfold::kernels
