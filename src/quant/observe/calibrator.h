#pragma once

#include "measure/runner.h"
#include "quant/observe/calibration.h"
#include "quant/transform/equalize.h"

namespace netfold::quant {

/// Streams samples through the float model and records its activations. Memory does not grow with their number.
class Calibrator {
 public:
  explicit Calibrator(const Network& network);

  void add(const Feeds& feeds);
  /// Nothing can be added afterwards.
  Calibration finish();

 private:
  const Network& network_;
  std::vector<ChannelGroup> groups_;
  Runner runner_;
  std::unordered_map<const Value*, Recorder> recorders_;
  /// Of the layers that read each value.
  std::unordered_map<const Value*, std::vector<std::pair<const Node*, InputCorrelations>>> correlations_;
  size_t samples_ = 0;
};

}  // namespace netfold::quant
