// Cross-layer equalization.
//
// All the channels of an activation share one scale, so a quiet channel beside a loud one keeps few levels. Weights
// have a scale for each output channel, so the layers that write the activation can amplify a channel for free, and
// those that read it divide by as much. The model's function stays, since whatever lies between commutes with a
// positive gain. The one exception is an upper clamp, as in ReLU6: gains stop well before a calibrated value would
// reach it.
#pragma once

#include "measure/comparison.h"
#include "quant/observe/calibration.h"

namespace netfold::quant {

/// Activations whose channels must take the same gains, and the weighted layers around them.
struct ChannelGroup {
  Values members;
  std::vector<const Layer*> writers;
  std::vector<const Layer*> readers;
  /// The lowest upper clamp.
  float ceiling;
};

std::vector<ChannelGroup> findChannelGroups(const Network& network);
/// Empty if the channels are even enough already.
Floats chooseGains(const ChannelGroup& group, const Calibration& calibration);

/// Applies the calibration's gains to the network's weights and to the calibration itself, for the groups with a reader
/// that must be int8 and no layer that must stay float. Tells whether any weights changed.
bool equalize(const Network& network, Calibration& calibration, const Options& options);

}  // namespace netfold::quant
