#pragma once

#include "runtime/engine.h"
#include "runtime/graph.h"

namespace netfold::runtime {

/// Infers types, evaluates what is constant and groups the other nodes, which have no steps yet.
/// Takes the source's constants and nodes.
Graph buildGraph(format::Graph& source, Engine& engine);

}  // namespace netfold::runtime
