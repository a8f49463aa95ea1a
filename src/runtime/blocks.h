// Finds the inverted residual blocks of a graph, and makes each one task.
#pragma once

#include "runtime/draft.h"

namespace netfold::runtime {

/// Makes the later nodes of each block the followers of its first. A hint that applies keeps a node out.
void gatherBlocks(std::vector<Draft>& drafts, std::span<const Program::Value> values, std::span<const size_t> uses,
                  Engine& engine);

/// Gives a draft that has followers its step, and makes those its task's links.
void lowerBlock(Draft& draft, DraftViewer& view);

}  // namespace netfold::runtime
