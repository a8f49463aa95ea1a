#pragma once

#include "ir/graph.h"
#include "quant/options.h"

namespace netfold {

/// How a session computes a layer with weights, and how those are stored, whoever quantized it. Nothing for any other
/// node. Tests hold this to the kernels that sessions choose.
std::optional<quant::Precision> precisionOf(const Node& node);

}  // namespace netfold
