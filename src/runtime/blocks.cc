#include "runtime/blocks.h"

#include <utility>

#include "runtime/hints.h"
#include "runtime/steps/inverted_residual.h"

namespace netfold::runtime {

void gatherBlocks(std::vector<Draft>& drafts, std::span<const Program::Value> values, std::span<const size_t> uses,
                  Engine& engine) {
  /// A block so far, which the one user of its result may join.
  struct Open {
    size_t draft = 0;
    BlockPart wanted = BlockPart::None;
  };
  std::vector<Open> open(values.size());
  for (size_t index = 0; index < drafts.size(); ++index) {
    Draft& draft = drafts[index];
    const bool hasOwnKernel = draft.kernelHint == kGemmHint || draft.kernelHint == kXnnpackHint;
    if (draft.task.control || !draft.fitsOperands || hasOwnKernel) continue;
    const BlockPart part = blockPartOf(DraftViewer(values, engine)(draft));
    if (part == BlockPart::None) continue;
    const Open before = open[draft.task.operands[0]];
    const ValueId result = draft.task.results[0];
    const bool projects = part == BlockPart::Pointwise && before.wanted == part;
    if (!projects && uses[result] == 1 && draft.task.operands.size() == draft.task.ownOperands) {
      open[result] = {index, part == BlockPart::Pointwise ? BlockPart::Depthwise : BlockPart::Pointwise};
    }
    if (before.wanted != part) continue;
    // The block runs where its last node did, when all that any of them reads is there.
    Draft block = std::move(drafts[before.draft]);
    drafts[before.draft].task.operands.clear();
    block.followers.push_back(std::move(draft));
    draft = std::move(block);
  }
  std::erase_if(drafts, [](const Draft& draft) { return draft.task.operands.empty(); });
}

void lowerBlock(Draft& draft, DraftViewer& view) {
  std::vector<NodeInfo> nodes{view(draft)};
  for (const Draft& follower : draft.followers) nodes.push_back(view(follower));
  Task& task = draft.task;
  task.step = makeInvertedResidualStep(nodes);
  for (const Draft& follower : std::exchange(draft.followers, {})) {
    const Task& next = follower.task;
    task.links.push_back({next.op, next.firstSource(), next.ownOperands - 1});
    task.operands.insert(task.operands.end(), next.operands.begin() + 1, next.operands.end());
    task.ownOperands += next.ownOperands - 1;
    task.results = next.results;
    task.fusedNames += concat('+', next.op.name(), next.fusedNames);
    task.sources.insert(task.sources.end(), next.sources.begin(), next.sources.end());
  }
}

}  // namespace netfold::runtime
