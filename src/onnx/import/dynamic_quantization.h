#pragma once

#include "onnx/import/messages.h"

namespace netfold::onnx::importer {

/// onnxruntime's quantize_dynamic spells a layer as five nodes:
///
///   q, scale, zero = DynamicQuantizeLinear(x)
///   y = Mul(Cast(MatMulInteger(q, w, zero, wZero)), Mul(scale, wScale))
///
/// Node by node, that would widen the weights to int32. This joins them into the one node that they stand for,
/// netfold.DynamicQuantizeMatMul(x, w, wScale, wZero), and likewise with ConvInteger. The first of the five may stand
/// outside the subgraph that has the others, as in a merged decoder.
void joinDynamicQuantization(ModelProto& model);

}  // namespace netfold::onnx::importer
