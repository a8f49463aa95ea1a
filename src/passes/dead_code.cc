// Removes what no output depends on. Operators have no effect but their results, so nobody can tell.
#include "passes/passes.h"
#include "passes/support/regions.h"
#include "rewrite/rule.h"

namespace netfold::passes {
namespace {

constexpr const char* kUnusedNode = "unused-node";

void removeUnusedNodes(PassContext& context, Graph& graph) {
  const std::vector<Node*> nodes = graph.nodes();
  // Readers stand later, so going backwards finds a dead chain in one sweep, and tells of each of its nodes.
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if ((*node)->hasUses()) continue;
    context.changed(kUnusedNode, "removed, as no output depends on it", (*node)->sources);
    graph.erase(*node);
  }
}

Verdict unusedResults(const Match& match) {
  Node* node = match.root();
  // A loop's next trip reads what it carries, so that is never dead. Its region's first output is the condition.
  const size_t first = node->is(ops::Loop) ? static_cast<size_t>(node->attrs(ops::Loop).carried) : 0;
  const size_t offset = node->is(ops::Loop) ? 1 : 0;
  const auto isDropped = [=](size_t i) { return i >= first && node->result(i)->uses().empty(); };
  size_t dropped = 0;
  for (size_t i = 0; i < node->resultCount(); ++i) dropped += isDropped(i) ? 1 : 0;
  if (dropped == 0 || !node->hasUses()) return noMatch();

  return {[=](Rewriter& rewriter) {
    Regions regions = Graph::takeRegions(node);
    for (const auto& region : regions) {
      for (size_t i = node->resultCount(); i-- > 0;) {
        if (isDropped(i)) region->eraseOutput(i + offset);
      }
    }
    const Node* rebuilt = rewriter.addNode(node->op(), node->operands(), {}, std::move(regions));
    Values results = node->results();
    for (size_t i = 0, kept = 0; i < results.size(); ++i) {
      if (!isDropped(i)) results[i] = rebuilt->result(kept++);
    }
    return results;
  }};
}

Verdict unusedCaptures(const Match& match) {
  Node* node = match.root();
  std::vector<bool> isUsed(node->operands().size());
  for (const auto& region : node->regions()) {
    const Values inputs = region->inputs();
    for (size_t i = firstCapture(*node); i < isUsed.size(); ++i) {
      if (!inputs[regionInputFor(*node, i)]->uses().empty()) isUsed[i] = true;
    }
  }
  std::vector<size_t> unused;
  for (size_t i = firstCapture(*node); i < isUsed.size(); ++i) {
    if (!isUsed[i]) unused.push_back(i);
  }
  if (unused.empty()) return noMatch();
  return {[node, unused](Rewriter& rewriter) { return withoutCaptures(rewriter, node, unused); }};
}

}  // namespace

Pass deadCode() {
  Pass pass =
      rulePass("remove-dead-code", "Removes nodes, and results and captures of regions, that no output depends on", {},
               {
                   {"unused-result", "dropped results that nothing reads", "If|Loop(...) {...}", unusedResults,
                    Encodings::Checked},
                   {"unused-capture", "dropped captures that no region reads", "If|Loop(...) {...}", unusedCaptures,
                    Encodings::Checked},
               });
  pass.rules.emplace_back(kUnusedNode);
  pass.run = [trimRegions = std::move(pass.run)](PassContext& context) {
    context.forEachGraph([&](Graph& graph) { removeUnusedNodes(context, graph); });
    trimRegions(context);
  };
  return pass;
}

}  // namespace netfold::passes
