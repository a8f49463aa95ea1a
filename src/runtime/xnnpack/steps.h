// The steps that run on XNNPACK's operators. Each maker gives null for a node that it does not suit.
#pragma once

#include "runtime/engine.h"
#include "runtime/graph.h"

namespace netfold::runtime::xnnpack {

/// These three take float32, and int8 with symmetric weights.
StepPointer makeConv(const Node& node, Engine& engine);
StepPointer makeConvTranspose(const Node& node, Engine& engine);
StepPointer makeLinear(const Node& node, Engine& engine);

StepPointer makeMaxPool(const Node& node, Engine& engine);
StepPointer makeAveragePool(const Node& node, Engine& engine);
StepPointer makeResize(const Node& node, Engine& engine);
/// Transpose, DepthToSpace and SpaceToDepth.
StepPointer makeTranspose(const Node& node, Engine& engine);
StepPointer makePad(const Node& node, Engine& engine);

}  // namespace netfold::runtime::xnnpack
