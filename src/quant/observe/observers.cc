#include "quant/observe/observers.h"

#include <cmath>

#include "runtime/kernels/short_sums.h"

namespace netfold::quant {
namespace {

constexpr float kDefaultPercentile = 99.99F;
/// How many ends are tried on each side of zero.
constexpr int kCandidates = 64;
/// Rounding errors are independent and largely cancel in the next layer's sums. Clipping errors all have one sign, and
/// strike the strongest features. So, in choosing among observers, they weigh this much more.
constexpr double kClippingWeight = 16;

Range symmetricIf(bool symmetric, Range range) {
  return symmetric ? Range{-range.magnitude(), range.magnitude()} : range;
}

/// From 1 down to 1/16, by equal ratios.
float candidateShare(int index) { return std::exp2(-4.0F * static_cast<float>(index) / kCandidates); }

double roundingError(double count, Range range) {
  const double step = range.width() / kInt8Steps;
  return count * step * step / 12;
}

double clippingError(const Distribution& values, Range range) {
  double error = 0;
  for (size_t bin = 0; bin < values.counts.size(); ++bin) {
    const double excess = values.centreOf(bin) - range.clamp(values.centreOf(bin));
    error += values.counts[bin] * excess * excess;
  }
  return error;
}

Range byPercentile(const Distribution& values, float percentile) {
  const int sides = (values.range.min < 0 ? 1 : 0) + (values.range.max > 0 ? 1 : 0);
  const double allowed = (values.nonZeros() + values.zeros) * (1 - percentile / 100.0) / std::max(sides, 1);
  const auto widthDropped = [&](auto bin, auto end) {
    float bins = 0;
    double dropped = *bin;
    while (dropped <= allowed && ++bin != end) {
      dropped += *bin;
      ++bins;
    }
    return bins * values.binWidth();
  };
  return Range{values.range.min + widthDropped(values.counts.begin(), values.counts.end()),
               values.range.max - widthDropped(values.counts.rbegin(), values.counts.rend())}
      .withZero();
}

Range byLeastSquares(const Distribution& values, bool symmetric, double clippingWeight) {
  const Range whole = symmetricIf(symmetric, values.range);
  std::vector<double> below;
  std::vector<double> above;
  for (int i = 0; i < kCandidates; ++i) {
    below.push_back(clippingError(values, {whole.min * candidateShare(i), whole.max}));
    above.push_back(clippingError(values, {whole.min, whole.max * candidateShare(i)}));
  }
  const double count = values.nonZeros();
  Range best = whole;
  double least = INFINITY;
  for (int low = 0; low < kCandidates; ++low) {
    for (int high = 0; high < kCandidates; ++high) {
      if (symmetric && low != high) continue;
      const Range range{whole.min * candidateShare(low), whole.max * candidateShare(high)};
      const double error = roundingError(count, range) + clippingWeight * (below[low] + above[high]);
      if (error >= least) continue;
      least = error;
      best = range;
    }
  }
  return best;
}

/// The Kullback-Leibler divergence, but for a constant factor, from the bins [first, last) with the others' values
/// piled on their ends, to those bins as 256 levels tell them apart.
double divergence(const Floats& counts, size_t first, size_t last) {
  constexpr double kFloor = 1e-4;
  std::vector<double> piled(last - first);
  for (size_t bin = 0; bin < counts.size(); ++bin) piled[std::clamp(bin, first, last - 1) - first] += counts[bin];
  double total = 0;
  double kept = 0;
  double sum = 0;
  for (size_t level = 0; level < 256; ++level) {
    const size_t start = level * piled.size() / 256;
    const size_t end = (level + 1) * piled.size() / 256;
    double mass = 0;
    double filled = 0;
    for (size_t i = start; i < end; ++i) {
      mass += counts[first + i];
      filled += piled[i] > 0 ? 1 : 0;
    }
    kept += mass;
    for (size_t i = start; i < end; ++i) {
      total += piled[i];
      if (piled[i] > 0) sum += piled[i] * std::log(piled[i] / std::max(mass / filled, kFloor));
    }
  }
  return sum + total * std::log(std::max(kept, kFloor) / total);
}

Range byEntropy(const Distribution& values) {
  Range best = values.range;
  double least = INFINITY;
  for (int i = 0; i < kCandidates; i += 2) {
    const float limit = values.range.magnitude() * candidateShare(i);
    const Range range{values.range.clamp(-limit), values.range.clamp(limit)};
    const auto edgeAt = [&](float value) { return std::lround((value - values.range.min) / values.binWidth()); };
    // With fewer bins than this, levels would seem to lose nothing.
    if (edgeAt(range.max) - edgeAt(range.min) < 512) break;
    const double lost = divergence(values.counts, edgeAt(range.min), edgeAt(range.max));
    if (lost >= least) continue;
    least = lost;
    best = range;
  }
  return best;
}

Range observe(Observer observer, const Distribution& values, const LayerSettings& settings, double clippingWeight) {
  const bool symmetric = settings.symmetric.value_or(false);
  Range range = values.range;
  if (range.width() == 0) return range;
  if (observer == Observer::MovingAverage) range = values.typical;
  if (observer == Observer::Percentile) range = byPercentile(values, settings.percentile.value_or(kDefaultPercentile));
  if (observer == Observer::Entropy) range = byEntropy(values);
  if (observer == Observer::Mse) range = byLeastSquares(values, symmetric, clippingWeight);
  return symmetricIf(symmetric, range.width() > 0 ? range : values.range);
}

}  // namespace

ChosenRange chooseRange(const Distribution& values, const LayerSettings& settings) {
  const Observer wanted = settings.observer.value_or(Observer::Auto);
  if (wanted != Observer::Auto) return {wanted, observe(wanted, values, settings, 1)};

  ChosenRange best{Observer::MinMax, values.range};
  double least = INFINITY;
  for (const Observer observer :
       {Observer::MinMax, Observer::MovingAverage, Observer::Percentile, Observer::Entropy, Observer::Mse}) {
    const Range range = observe(observer, values, settings, kClippingWeight);
    const double error = roundingError(values.nonZeros(), range) + kClippingWeight * clippingError(values, range);
    if (error >= least) continue;
    least = error;
    best = {observer, range};
  }
  return best;
}

ElementType int8Covering(Range range, bool symmetric, int32_t steps) {
  range = range.withZero();
  // A tensor that was always zero may not stay so: give it room.
  if (!std::isnormal(range.width() / kInt8Steps)) range = {0, 1};
  const int32_t stepsEachWay = steps / 2;
  if (symmetric) return ElementType::perTensor(DType::Int8, range.magnitude() / static_cast<float>(stepsEachWay), 0);

  const auto all = static_cast<float>(steps);
  const auto scaleWith = [&](float stepsBelowZero) {
    return std::max(range.min < 0 ? -range.min / stepsBelowZero : 0,
                    range.max > 0 ? range.max / (all - stepsBelowZero) : 0);
  };
  const float exact = -range.min / range.width() * all;
  const float fewer = std::min(std::floor(exact), range.max > 0 ? all - 1 : all);
  const float below = fewer == all || scaleWith(fewer) <= scaleWith(fewer + 1) ? fewer : fewer + 1;
  const int32_t lowest = -range.min <= range.max ? INT8_MIN : INT8_MAX - steps;
  return ElementType::perTensor(DType::Int8, scaleWith(below), lowest + static_cast<int32_t>(below));
}

double outlierShareOf(const Distribution& values, const ElementType& type) {
  const float scale = type.quantization()->scales[0];
  const int32_t zeroPoint = type.quantization()->zeroPoints[0];
  const int32_t first = kernels::windowStartOf(zeroPoint);
  const int32_t last = first + kernels::kWindowLevels - 1;
  // Where the window ends with the type, all that lies beyond is clipped into it.
  return values.shareOutside({first == INT8_MIN ? -INFINITY : (static_cast<float>(first - zeroPoint) - 0.5F) * scale,
                              last == INT8_MAX ? INFINITY : (static_cast<float>(last - zeroPoint) + 0.5F) * scale});
}

Range coveredBy(const ElementType& type) {
  const float scale = type.quantization()->scales[0];
  const auto zeroPoint = static_cast<float>(type.quantization()->zeroPoints[0]);
  return {(-128 - zeroPoint) * scale, (127 - zeroPoint) * scale};
}

}  // namespace netfold::quant
