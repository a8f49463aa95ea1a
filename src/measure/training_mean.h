// A batch norm takes the training data's mean off the layer before it. Once it is folded, that layer's bias holds
// minus the mean input times the sum of its weights, plus a learned shift. A regression over the channels finds the
// mean.
#pragma once

#include <optional>

#include "ir/model.h"

namespace netfold {

/// The mean of the values that the model was trained on, if its first convolution plainly shows one above zero.
std::optional<double> trainingMeanOf(const Model& model);

}  // namespace netfold
