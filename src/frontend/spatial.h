// Convolution and pooling for formats whose tensors and weights are channels-first.
#pragma once

#include "frontend/emitter.h"
#include "ops/convolution.h"
#include "ops/pooling.h"

namespace netfold::frontend {

/// The weights are [O, C / groups, kernel...], and have the rank of `x`. The bias may be null.
Value* convolved(Emitter& emit, const ops::ConvAttrs& attrs, size_t rank, Value* x, Value* weights, Value* bias,
                 const Encoding& encoding = {});
/// The weights are [C, O / groups, kernel...].
Value* convolvedTransposed(Emitter& emit, const ops::ConvTransposeAttrs& attrs, size_t rank, Value* x, Value* weights,
                           Value* bias);

/// By MaxPool or AveragePool.
Value* pooled(Emitter& emit, const Op& pool, Value* x);
/// [N, C, windows]: where in its plane of `x` the first maximum of each window lies.
Value* positionsOfMaxima(Emitter& emit, const ops::PoolAttrs& attrs, Value* x, Value* maxima, bool columnMajor = false);

}  // namespace netfold::frontend
