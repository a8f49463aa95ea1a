// A batch norm that has not been folded holds the mean and the variance that its input had in training. Data that is
// prepared as the training data was gives nearly the same ones.
#pragma once

#include "measure/runner.h"

namespace netfold {

/// How far the samples' statistics at the model's first batch norms are from the stored ones: the mean over the
/// channels of the Kullback-Leibler divergence between the two Gaussians. The model is run no further than those.
/// Nothing if no batch norm holds statistics, or if the samples give too few values to have a variance.
std::optional<double> batchNormMismatch(const Model& model, std::span<const Feeds> samples);

}  // namespace netfold
