#pragma once

#include "measure/resumable.h"
#include "quant/observe/samples.h"
#include "quant/transform/plan.h"
#include "quant/transform/weights.h"

namespace netfold::quant {

/// Fills a store with each layer's weights at the plan's precision. If there are samples, rounding is compensated.
///
/// The float model is run one segment at a time, on all the samples. So only one segment's weights are packed at once,
/// and only its layers' correlations are held.
Resumable<WeightStore> roundWeights(WeightStore store, const Network& network, const Plan& plan, Samples samples);

}  // namespace netfold::quant
