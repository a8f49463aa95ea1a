#pragma once

#include "runtime/draft.h"

namespace netfold::runtime {

/// Moves each float elementwise node into the epilogue of the node whose only user it is, unless it would broadcast
/// that node's result. Lowers `uses` for the constants that epilogues copy.
void fuseEpilogues(std::vector<Draft>& drafts, std::span<const Program::Value> values, std::span<size_t> uses);

}  // namespace netfold::runtime
