#pragma once

#include "ir/graph.h"

namespace netfold::onnx::out {

/// Where ONNX or onnxruntime lacks an operator on bools or plain bytes, has it compute in int32 between two casts.
void widenNarrowTypes(Graph& graph);

}  // namespace netfold::onnx::out
