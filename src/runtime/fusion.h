#pragma once

#include "runtime/engine.h"
#include "runtime/graph.h"

namespace netfold::runtime {

/// Puts each node in a group. A node that is the only user of a float32 result joins the group that gives it, as a part
/// of its epilogue or as the next convolution of an inverted residual.
std::vector<Group> groupNodes(std::vector<Node> nodes, size_t valueCount, const Engine& engine);

}  // namespace netfold::runtime
