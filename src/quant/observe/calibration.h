#pragma once

#include "quant/network.h"
#include "quant/observe/recorder.h"
#include "quant/transform/compensation.h"

namespace netfold::quant {

struct TensorStatistics {
  bool finite = true;
  float elementsPerSample = 0;
  Distribution values;
  ChannelStatistics channels;
  /// What equalizing would multiply each channel by. Empty if it cannot.
  Floats gains;
  /// The values after that.
  Distribution equalized;
  /// The saved calibration does not tell of this tensor. It then counts as not finite, and so stays float.
  bool missing = false;

  /// Makes the statistics those of the equalized tensor.
  void applyGains();
};

/// All that the quantizer takes from the samples. No setting affects it, so a saved one works with any settings.
struct Calibration {
  size_t samples = 0;
  /// For each of the network's activations.
  std::unordered_map<const Value*, TensorStatistics> tensors;
  /// For rounding to int8, by the layer's node. A calibration from release 0.1 has none.
  std::unordered_map<const Node*, Correlations> correlations;

  const TensorStatistics& of(const Value* activation) const { return tensors.at(activation); }
};

/// Saving and loading both take the network as it is before equalizing.
Buffer saveCalibration(const Calibration& calibration, const Network& network);
/// Throws ErrorCode::InvalidArgument if the file is damaged or was made for another model.
Calibration loadCalibration(const Buffer& file, const Network& network);

/// The model in the form that the saved calibration was made on. Release 0.1 folded more, and took sizes of one name to
/// be equal, so that may be the model optimized further in its way. If no form fits, `loadCalibration` will say so.
Model modelAsCalibrated(const Model& model, const Buffer& file);

}  // namespace netfold::quant
