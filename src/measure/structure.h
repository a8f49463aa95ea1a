// What comparing and quantizing both ask about a graph.
#pragma once

#include <unordered_set>

#include "ir/op_facts.h"

namespace netfold {

/// The value that this one was copied from (see `copiesFirstOperand`), or itself.
const Value* beforeMovers(const Value* value);
/// The size of its last axis, or 1 if that is dynamic or too long to be one of channels.
size_t channelsOf(const Value& value);
/// Whether the node has weights, or a node in its regions has.
bool hasWeights(const Node& node);
/// Whether the value becomes the cosines or sines of a rotary embedding. Those are no weights, and every layer's
/// attention would share their error.
bool holdsAngles(const Value* value);
/// The nodes that the values depend on, in order.
std::vector<Node*> nodesBefore(const Values& values, const Graph& graph);
/// The nodes whose results reach a node with weights.
std::unordered_set<const Node*> nodesBeforeWeights(const Graph& graph);

}  // namespace netfold
