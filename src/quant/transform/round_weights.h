#pragma once

#include "measure/resumable.h"
#include "quant/observe/samples.h"
#include "quant/transform/plan.h"
#include "quant/transform/weights.h"

namespace netfold::quant {

/// Fills a store with each layer's weights as the initial plan has them, and as they are should it get 8 bits. Rounding
/// is compensated by the calibration's correlations, if that is given and has them for int8, and else by the samples'.
///
/// For those, the float model is run one segment at a time, on all the samples. So only one segment's weights are
/// packed at once, and only its layers' correlations are held.
Resumable<WeightStore> roundWeights(WeightStore store, const Network& network, const Planner& planner,
                                    const Calibration* calibration, Samples samples);

}  // namespace netfold::quant
