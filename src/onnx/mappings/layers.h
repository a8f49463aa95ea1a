// Lowerings that the quantized and the fused operators share with the plain ones.
#pragma once

#include "onnx/mappings/mapping.h"
#include "ops/axis.h"
#include "ops/pooling.h"

namespace netfold::onnx::importer {

/// Strides, dilations and pads, from the node's attributes.
ops::Window readWindow(Context& c);
ops::PoolAttrs readPool(Context& c);

/// ONNX's Conv, with the node's attributes. The bias may be null.
Value* convolve(Context& c, Value* x, Value* weights, Value* bias, const Encoding& encoding = {});

/// A matrix product whose weights [I, O] are the same in every run can be a Linear.
bool suitsLinear(Context& c, const Value* weights);
/// ONNX's Gemm, with the node's alpha, transA and transB. The bias may be null.
Value* gemm(Context& c, Value* a, Value* b, Value* bias, float beta, const Encoding& encoding = {});

/// A list with an entry for every axis: those of `given` at `axes`, and those of `defaults` elsewhere. With two groups,
/// both lists hold two such lists end to end, as pads do.
Value* spreadOverAxes(Context& c, Value* given, const Ints& axes, Value* defaults, size_t rank, size_t groups = 1);

/// Softmax or LogSoftmax as opsets before 13 have it: over all the axes from `axis` on.
Value* softmaxOfTrailingAxes(Context& c, const OpKind<ops::AxisAttrs>& kind, Value* x, int64_t axis,
                             const Encoding& encoding = {});

}  // namespace netfold::onnx::importer
