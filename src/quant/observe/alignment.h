// Fits a saved calibration to a model whose attention was still spelled out when it was calibrated.
//
// A file lists the statistics of each activation in order, without names. Recognizing attention drops some activations
// and keeps the order of the others, so those must be found again. A Linear proves where its two are: the mean of its
// result is the Linear of its input's mean. That also proves that the weights are the same.
#pragma once

#include "quant/observe/calibration.h"

namespace netfold::quant {

/// Empty unless the network has attention, and each Linear that does not border on it is found. Between two Linears,
/// activations are taken in order if there are as many as before, and are otherwise marked as missing.
std::optional<Calibration> alignCalibration(std::span<const TensorStatistics> saved, const Network& network);

}  // namespace netfold::quant
