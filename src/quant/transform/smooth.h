// Gives each channel of what dense layers read a scale of its own, as SmoothQuant does (Xiao and others, 2022).
//
// The activation is multiplied by a gain for each channel before it is rounded, and its readers' weights are divided by
// as much. That moves noise from the activation to the weights, so the gains are those for which the sum is least.
// Unlike equalizing, it needs nothing of what comes before: where the writer cannot take the gains, a Mul does.
#pragma once

#include "quant/observe/calibration.h"

namespace netfold::quant {

/// The dense layers that would read the activation smoothed. Empty if it cannot be.
std::vector<const Layer*> smoothedReadersOf(const Value* activation, const Network& network);
/// Empty if no gains would remove much noise.
Floats chooseSmoothing(const Value* activation, const Network& network, const Calibration& calibration);

/// Applies the calibration's gains to the network and to the calibration itself, but for layers whose precision the
/// options settle. Tells whether anything changed.
bool smooth(Network& network, Calibration& calibration, const Options& options);

}  // namespace netfold::quant
