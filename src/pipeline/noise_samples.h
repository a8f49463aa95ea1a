#pragma once

#include "quant/observe/samples.h"

namespace netfold {

/// Up to `count` generated inputs for the first method: what a model is judged on when it is quantized without data.
/// Throws ErrorCode::InvalidInput, with the reason, if there are none.
quant::Samples generateNoiseSamples(const Model& model, size_t count);

}  // namespace netfold
