#include "quant/transform/lane_limit.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/kernels/short_sums.h"

namespace netfold::quant {
namespace {

using kernels::kLaneLimit;

constexpr int kScaleCandidates = 12;
/// The errors of one lane all have one sign, so they add up where inputs are alike. Compensation cancels that.
constexpr float kCautionWithoutData = 3;
/// As a share of the mean. An input that was silent in calibration may not stay so.
constexpr float kLeastImportance = 0.05F;

template <class Number>
struct Sums {
  Number positive = 0;
  Number negative = 0;

  Number ofSign(int sign) const { return sign > 0 ? positive : negative; }
};

template <class Weight>
auto sumsOf(const Weight* filter, std::span<const size_t> lane) {
  using Number = decltype(+Weight());
  Number sum = 0;
  Number magnitudes = 0;
  for (const size_t position : lane) {
    sum += filter[position];
    magnitudes += std::abs(Number{filter[position]});
  }
  return Sums<Number>{(magnitudes + sum) / 2, (magnitudes - sum) / 2};
}

}  // namespace

void LevelBounds::clamp(const Tensor& rounded) const {
  auto* const levels = rounded.view().data<int8_t>();
  const int8_t* const low = lowest.data();
  const int8_t* const high = highest.data();
  for (size_t i = 0, count = lowest.size(); i < count; ++i) levels[i] = std::clamp(levels[i], low[i], high[i]);
}

LaneLimiter::LaneLimiter(size_t filterSize, Floats importance)
    : filterSize_(filterSize), importance_(std::move(importance)) {
  for (size_t position = 0; position < filterSize; ++position) {
    lanes_.resize(std::max(lanes_.size(), kernels::laneOf(position) + 1));
    lanes_[kernels::laneOf(position)].push_back(position);
  }
  const float mean = std::accumulate(importance_.begin(), importance_.end(), 0.0F) / static_cast<float>(filterSize);
  const bool isKnown = std::isnormal(mean);
  caution_ = isKnown ? 1 : kCautionWithoutData;
  importance_.resize(filterSize);
  for (float& each : importance_) each = isKnown ? std::max(each / mean, kLeastImportance) : 1;
}

void LaneLimiter::coarsen(std::span<const float> weights, Floats& scales) const {
  /// Taking `excess` levels off such a sum, as cheaply as can be, costs excess^2 / give.
  struct Offender {
    float levels;
    float give;
  };
  const float roundingCost = std::accumulate(importance_.begin(), importance_.end(), 0.0F) / 12;
  std::vector<Offender> offenders;
  for (size_t output = 0; output < scales.size(); ++output) {
    const float* const filter = &weights[output * filterSize_];
    const float finest = scales[output];
    if (!std::isnormal(finest)) continue;
    offenders.clear();
    for (const Lane& lane : lanes_) {
      const auto sums = sumsOf(filter, lane);
      for (const int sign : {1, -1}) {
        if (sums.ofSign(sign) <= kLaneLimit * finest) continue;
        float give = 0;
        for (const size_t i : lane) give += filter[i] * static_cast<float>(sign) > 0 ? 1 / importance_[i] : 0;
        offenders.push_back({sums.ofSign(sign) / finest, give});
      }
    }
    if (offenders.empty()) continue;

    const float enough = std::ranges::max(offenders, {}, &Offender::levels).levels / kLaneLimit;
    float leastCost = INFINITY;
    for (int candidate = 0; candidate <= kScaleCandidates; ++candidate) {
      const float factor = std::lerp(1.0F, enough, static_cast<float>(candidate) / kScaleCandidates);
      float cost = roundingCost * factor * factor;
      for (const auto [levels, give] : offenders) {
        const float excess = std::max(levels - kLaneLimit * factor, 0.0F);
        cost += caution_ * excess * excess / give;
      }
      if (cost >= leastCost) continue;
      leastCost = cost;
      scales[output] = finest * factor;
    }
  }
}

void LaneLimiter::limit(std::span<const float> weights, const Tensor& rounded) const {
  const Floats& scales = rounded.type().quantization()->scales;
  for (size_t output = 0; output * filterSize_ < weights.size(); ++output) {
    const float* const filter = &weights[output * filterSize_];
    int8_t* const levels = rounded.view().data<int8_t>() + output * filterSize_;
    const float scale = scales[output % scales.size()];
    for (const Lane& lane : lanes_) {
      const auto sums = sumsOf(levels, lane);
      for (const int sign : {1, -1}) {
        const auto costOfStep = [&](size_t i) {
          const float shortfall = (filter[i] / scale - static_cast<float>(levels[i])) * static_cast<float>(sign);
          return levels[i] * sign > 0 ? importance_[i] * (2 * shortfall + 1) : INFINITY;
        };
        for (int excess = sums.ofSign(sign) - kLaneLimit; excess > 0; --excess) {
          int8_t& level = levels[std::ranges::min(lane, {}, costOfStep)];
          level = static_cast<int8_t>(level - sign);
        }
      }
    }
  }
}

LevelBounds LaneLimiter::boundsAround(const Tensor& limited) const {
  LevelBounds bounds{std::vector<int8_t>(limited.count()), std::vector<int8_t>(limited.count())};
  for (size_t first = 0; first < limited.count(); first += filterSize_) {
    const int8_t* const levels = limited.view().data<const int8_t>() + first;
    for (const Lane& lane : lanes_) {
      const auto sums = sumsOf(levels, lane);
      const int above = (kLaneLimit - sums.positive) / static_cast<int>(lane.size());
      const int below = (kLaneLimit - sums.negative) / static_cast<int>(lane.size());
      for (const size_t i : lane) {
        bounds.highest[first + i] = static_cast<int8_t>(std::min(std::max<int>(levels[i], 0) + above, +INT8_MAX));
        bounds.lowest[first + i] = static_cast<int8_t>(std::max(std::min<int>(levels[i], 0) - below, -INT8_MAX));
      }
    }
  }
  return bounds;
}

}  // namespace netfold::quant
