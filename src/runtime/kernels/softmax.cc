// Attention takes a softmax of every score, so this is written for speed: no step waits for the one before it.
#include <algorithm>

#include "runtime/kernels/math.h"
#include "runtime/kernels/rows.h"

namespace netfold::kernels {
namespace {

constexpr float kLowest = -ops::Clamp::kInfinity;

template <class Combine>
NETFOLD_INLINE float acrossLanes(WideFloats wide, F32x4 rest, Combine combine) {
#pragma unroll
  for (size_t i = 0; i < kWideLanes / 4; ++i) rest = combine(rest, partOf(wide, i));
  rest = combine(rest, __builtin_shufflevector(rest, rest, 2, 3, 0, 1));
  return combine(rest, __builtin_shufflevector(rest, rest, 1, 0, 3, 2))[0];
}

/// Writes the logits, and gives the largest that is a number.
float writeLogits(const float* x, float scale, const float* mask, float* y, size_t count) {
  const auto larger = [](F32x4 peak, F32x4 logit) { return atLeast(peak, logit); };
  WideFloats peaks = WideFloats{} + kLowest;
  size_t i = 0;
  for (; i + kWideLanes <= count; i += kWideLanes) {
    WideFloats logits = loadWide(x + i) * scale;
    if (mask != nullptr) logits += loadWide(mask + i);
    store(y + i, logits);
    peaks = inParts(larger, peaks, logits);
  }
  F32x4 rest = splat(kLowest);
  for (; i < count; i += 4) {
    F32x4 logits = load(x + i) * scale;
    if (mask != nullptr) logits += load(mask + i);
    storeUpTo(y + i, logits, count - i);
    rest = larger(rest, select(firstLanes(count - i), logits, rest));
  }
  return acrossLanes(peaks, rest, larger);
}

/// exp(x) for x up to 0, in two thirds of the operations of `expOfNonPositive`. Its relative error grows with the
/// magnitude of x as that of x itself does, so it suits only an x that is a rounded difference.
template <class Floats>
NETFOLD_INLINE Floats weightOf(Floats x) {
  // At the lowest x the exponent's bits are all zero, so that what would be subnormal is 0.
  constexpr float kBias = kRoundingBias + 126;
  const Floats near = atLeast(x, held<-87.3F>());
  const F32x4 bias = held<kBias>();
  const Floats biased = multiplyAdd(near, held<1.44269504F>(), bias);
  const Floats r = multiplyAdd(minus(biased, bias), held<-0.693147181F>(), near);
  const Floats twice = polynomial<2.0F, 1.99999941F, 0.999982923F, 0.333352801F, 0.0837967837F, 0.0165804591F>(r);
  return twice * as<Floats>(as<IntegersOf<Floats>>(biased) << 23);
}

}  // namespace

float softmaxNumerators(const float* x, float scale, const float* mask, float* y, size_t count) {
  // Subtotals keep the rounding of a long sum small.
  constexpr size_t kTermsInSubtotal = 128 * kWideLanes;
  const float peak = writeLogits(x, scale, mask, y, count);
  const size_t whole = count / kWideLanes * kWideLanes;
  WideFloats sums{};
  size_t i = 0;
  while (i < whole) {
    WideFloats subtotals{};
    for (const size_t end = std::min(whole, i + kTermsInSubtotal); i < end; i += kWideLanes) {
      const WideFloats weights = weightOf(loadWide(y + i) - peak);
      store(y + i, weights);
      subtotals += weights;
    }
    sums += subtotals;
  }
  F32x4 rest{};
  for (; i < count; i += 4) {
    const F32x4 weights = weightOf(select(firstLanes(count - i), load(y + i) - peak, splat(kLowest)));
    storeUpTo(y + i, weights, count - i);
    rest += weights;
  }
  return acrossLanes(sums, rest, [](F32x4 a, F32x4 b) { return a + b; });
}

void softmax(const float* x, float scale, const float* mask, float* y, size_t count) {
  const float factor = 1 / softmaxNumerators(x, scale, mask, y, count);
  size_t i = 0;
  for (; i + kWideLanes <= count; i += kWideLanes) store(y + i, loadWide(y + i) * factor);
  for (; i < count; i += 4) storeUpTo(y + i, load(y + i) * factor, count - i);
}

}  // namespace netfold::kernels
