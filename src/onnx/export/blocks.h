// Layers that multiply 4-bit weights on integers. ONNX itself has no such operator, so a model with one is written with
// onnxruntime's MatMulNBits and GatherBlockQuantized, which keep its other quantized weights packed too.
#pragma once

#include "onnx/export/graph_writer.h"

namespace netfold::onnx::out {

bool multipliesInt4(const Node& node);
/// The result's real numbers, or nothing if those operators do not suit the node.
std::optional<std::string> spellOnBlocks(const Node& node, GraphWriter& writer);

}  // namespace netfold::onnx::out
