// A depthwise convolution with the pointwise ones before and after it, a row at a time, so that the wide images
// between them never leave the cache.
#pragma once

#include "runtime/node_info.h"

namespace netfold::runtime {

/// What a node can be in such a block.
enum class BlockPart : uint8_t { None, Pointwise, Depthwise };
BlockPart blockPartOf(const NodeInfo& node);

/// Of a depthwise node and a pointwise one before it, after it, or both. The step's operands are the first node's
/// input, each node's weights and bias, and then those of the last one's epilogue; the other epilogues have none.
StepPointer makeInvertedResidualStep(std::span<const NodeInfo> nodes);

}  // namespace netfold::runtime
