#pragma once

#include "quant/network.h"
#include "quant/observe/recorder.h"
#include "quant/transform/compensation.h"

namespace netfold::quant {

/// A tensor with a gain on each channel.
struct Amplified {
  /// Empty if it cannot have any, or would not be the better for them.
  Floats gains;
  Distribution values;
};

struct TensorStatistics {
  bool finite = true;
  float elementsPerSample = 0;
  Distribution values;
  ChannelStatistics channels;
  /// With the others of its group: see transform/equalize.h.
  Amplified equalized;
  /// For its dense readers alone: see transform/smooth.h.
  Amplified smoothed;
  /// The saved calibration does not tell of this tensor. It then counts as not finite, and so stays float.
  bool missing = false;

  /// Makes the statistics those of the amplified tensor.
  void apply(const Amplified& amplified);
};

/// All that the quantizer takes from the samples. No setting affects it, so a saved one works with any settings.
struct Calibration {
  size_t samples = 0;
  /// For each of the network's activations.
  std::unordered_map<const Value*, TensorStatistics> tensors;
  /// For rounding to int8, by the layer's node.
  std::unordered_map<const Node*, Correlations> correlations;
  /// Release 0.1 recorded no correlations, and smoothed no tensor.
  bool isFromFirstRelease = false;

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
