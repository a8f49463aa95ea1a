#include "quant/observe/recorder.h"

#include <cmath>
#include <numeric>

namespace netfold::quant {
namespace {

constexpr size_t kTensorBins = 8192;
constexpr size_t kChannelBins = 128;
/// The moving average is a plain mean until a sample's share of it would fall below this.
constexpr float kLeastSampleWeight = 0.02F;
/// Between these, ranges and their squares can be computed in float.
constexpr float kSmallest = 1e-15F;
constexpr float kLargest = 1e15F;

}  // namespace

Recorder::Recorder(size_t channels, bool perChannel)
    : bins_(perChannel ? kChannelBins : kTensorBins),
      min_(channels, INFINITY),
      max_(channels, -INFINITY),
      sums_(channels),
      squares_(channels),
      peaks_(channels),
      resolutions_(perChannel ? channels : 1),
      counts_(resolutions_.size() * bins_) {}

void Recorder::add(std::span<const float> values) {
  if (!finite_ || values.empty()) return;
  const size_t channels = sums_.size();
  Floats low(channels, INFINITY);
  Floats high(channels, -INFINITY);
  Floats sums(channels);
  Floats squares(channels);
  for (const float* row = values.data(); row != values.data() + values.size(); row += channels) {
    for (size_t c = 0; c < channels; ++c) {
      low[c] = row[c] < low[c] ? row[c] : low[c];
      high[c] = high[c] < row[c] ? row[c] : high[c];
      sums[c] += row[c];
      squares[c] += row[c] * row[c];
    }
  }
  const Range sample{*std::min_element(low.begin(), low.end()), *std::max_element(high.begin(), high.end())};
  finite_ = std::isfinite(std::accumulate(sums.begin(), sums.end(), 0.0)) && sample.magnitude() < kLargest;
  if (!finite_) return;

  for (size_t c = 0; c < channels; ++c) {
    min_[c] = std::min(min_[c], low[c]);
    max_[c] = std::max(max_[c], high[c]);
    sums_[c] += sums[c];
    squares_[c] += squares[c];
    peaks_[c] += std::max(-low[c], high[c]);
  }
  const float weight = std::max(1 / static_cast<float>(++samples_), kLeastSampleWeight);
  typical_ = {std::lerp(typical_.min, sample.min, weight), std::lerp(typical_.max, sample.max, weight)};
  elements_ += static_cast<double>(values.size());
  for (size_t histogram = 0; histogram < resolutions_.size(); ++histogram) {
    widen(histogram, rangeOf(histogram).magnitude());
  }
  // Billions of values have settled the shape, and more could overflow a bin.
  if (elements_ < UINT32_MAX) count(values);
}

Range Recorder::rangeOf(size_t histogram) const {
  if (resolutions_.size() > 1) return {min_[histogram], max_[histogram]};
  return {*std::min_element(min_.begin(), min_.end()), *std::max_element(max_.begin(), max_.end())};
}

void Recorder::widen(size_t histogram, float magnitude) {
  const size_t half = bins_ / 2;
  // The limit stops half a bin early, so that rounding cannot carry a value past the last bin.
  const float limit = static_cast<float>(half) - 0.5F;
  float& resolution = resolutions_[histogram];
  if (resolution == 0) resolution = std::exp2(std::ceil(std::log2(limit / std::max(magnitude, kSmallest))));
  uint32_t* const middle = &counts_[histogram * bins_ + half];
  while (magnitude * resolution > limit) {
    resolution /= 2;
    uint32_t* const below = middle - 1;
    for (size_t i = 0; i < half; ++i) {
      const bool merges = 2 * i < half;
      middle[i] = merges ? middle[2 * i] + middle[2 * i + 1] : 0;
      *(below - i) = merges ? *(below - 2 * i) + *(below - 2 * i - 1) : 0;
    }
  }
}

void Recorder::count(std::span<const float> values) {
  counted_ += static_cast<double>(values.size());
  const size_t bins = bins_;
  const float middle = static_cast<float>(bins) / 2;
  const auto tally = [middle](uint32_t* counts, float value, float resolution) {
    counts[static_cast<int32_t>(value * resolution + middle)] += value != 0 ? 1 : 0;
  };
  uint32_t* const counts = counts_.data();
  const float* const resolutions = resolutions_.data();
  const size_t histograms = resolutions_.size();
  if (histograms == 1) {
    for (const float value : values) tally(counts, value, *resolutions);
    return;
  }
  for (const float* row = values.data(); row != values.data() + values.size(); row += histograms) {
    for (size_t c = 0; c < histograms; ++c) tally(counts + c * bins, row[c], resolutions[c]);
  }
}

float Recorder::elementsPerSample() const {
  return samples_ == 0 ? 0 : static_cast<float>(elements_ / static_cast<double>(samples_));
}

ChannelStatistics Recorder::channels() const {
  const Floats zeros(sums_.size());
  if (samples_ == 0) return {zeros, zeros, zeros, zeros, zeros};
  ChannelStatistics statistics{min_, max_};
  const double rows = elements_ / static_cast<double>(sums_.size());
  for (const double sum : sums_) statistics.mean.push_back(static_cast<float>(sum / rows));
  for (const double sum : squares_) statistics.meanSquares.push_back(static_cast<float>(sum / rows));
  for (const double sum : peaks_)
    statistics.meanPeaks.push_back(static_cast<float>(sum / static_cast<double>(samples_)));
  return statistics;
}

Distribution Recorder::distribution(const Floats& gains) const {
  Distribution result;
  if (samples_ == 0) return result;
  const auto gainOf = [&](size_t histogram) { return gains.empty() ? 1 : gains[histogram]; };
  Range plain;
  for (size_t histogram = 0; histogram < resolutions_.size(); ++histogram) {
    const Range seen = rangeOf(histogram);
    plain = {std::min(plain.min, seen.min), std::max(plain.max, seen.max)};
    result.range = {std::min(result.range.min, seen.min * gainOf(histogram)),
                    std::max(result.range.max, seen.max * gainOf(histogram))};
  }
  if (plain.magnitude() < kSmallest) result.range = {};
  // With gains, each end of the moving average keeps its share of the whole range.
  if (typical_.min < 0) result.typical.min = typical_.min / plain.min * result.range.min;
  if (typical_.max > 0) result.typical.max = typical_.max / plain.max * result.range.max;

  double zeros = counted_;
  for (size_t histogram = 0; histogram < resolutions_.size(); ++histogram) {
    const Range seen = rangeOf(histogram);
    const auto edge = [&](size_t bin) {
      const float fromMiddle = static_cast<float>(bin) - static_cast<float>(bins_) / 2;
      return seen.clamp(fromMiddle / resolutions_[histogram]) * gainOf(histogram);
    };
    for (size_t bin = 0; bin < bins_; ++bin) {
      const uint32_t count = counts_[histogram * bins_ + bin];
      if (count > 0) result.add({edge(bin), edge(bin + 1)}, static_cast<float>(count));
      zeros -= count;
    }
  }
  result.zeros += static_cast<float>(zeros);
  return result;
}

}  // namespace netfold::quant
