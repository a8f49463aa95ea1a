#pragma once

#include "base/tensor.h"
#include "quant/observe/distribution.h"

namespace netfold::quant {

/// For each index along a tensor's last axis.
struct ChannelStatistics {
  Floats min;
  Floats max;
  Floats mean;
  /// Only choosing gains needs this and the next, so a saved calibration has neither.
  Floats meanSquares;
  /// The mean of each sample's largest magnitude.
  Floats meanPeaks;

  size_t size() const { return mean.size(); }
  Range rangeOf(size_t channel) const { return {min[channel], max[channel]}; }
};

/// Watches one float tensor over any number of samples, in fixed memory.
///
/// A histogram spans plus and minus a power of two. When a value outgrows it, the span doubles and bins merge in pairs,
/// so one pass over the samples is enough, and nothing is ever interpolated.
class Recorder {
 public:
  /// `channels` divides every sample's size. With `perChannel` each has a coarser histogram of its own.
  Recorder(size_t channels, bool perChannel);

  void add(std::span<const float> values);

  /// Once a NaN or an infinity was seen, nothing else is recorded.
  bool isFinite() const { return finite_; }
  float elementsPerSample() const;
  ChannelStatistics channels() const;
  /// Of the values times their channels' gains, if any are given. That needs `perChannel`.
  Distribution distribution(const Floats& gains = {}) const;

 private:
  void widen(size_t histogram, float magnitude);
  void count(std::span<const float> values);
  Range rangeOf(size_t histogram) const;

  size_t bins_;
  Floats min_;
  Floats max_;
  std::vector<double> sums_;
  std::vector<double> squares_;
  std::vector<double> peaks_;
  /// For each histogram: bins per unit, or zero until it has seen more than zeros.
  Floats resolutions_;
  std::vector<uint32_t> counts_;
  Range typical_;
  size_t samples_ = 0;
  double elements_ = 0;
  double counted_ = 0;
  bool finite_ = true;
};

}  // namespace netfold::quant
