// What equalizing and smoothing share: both multiply each channel of an activation by a gain, which its readers'
// weights then divide by.
#pragma once

#include "quant/observe/calibration.h"

namespace netfold::quant {

/// Whether it is a weighted layer whose weights can take gains. Shared ones would have to be stored once for each
/// layer.
bool canRescale(const Layer* layer);
/// Has the layer read an input that was multiplied by the gains.
void divideInput(const Layer& layer, const Floats& gains, Calibration& calibration);
void multiplyResult(const Layer& layer, const Floats& gains);
/// Multiplies a constant operand, if the node has it, along its first axis.
void multiplyOperand(Node& node, size_t index, const Floats& gains);

/// The largest gain that is at most this one, and that a comparison of two models can recognize.
float recognizableGain(float gain);

}  // namespace netfold::quant
