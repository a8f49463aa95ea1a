// Resolves control flow as far as constants allow. An If whose condition is known is its one branch. A region that
// captures a constant may as well hold it, and then its nodes fold and its weights are packed like any others.
#include "ir/constants.h"
#include "passes/passes.h"
#include "passes/support/facts.h"
#include "passes/support/regions.h"
#include "rewrite/rule.h"

namespace netfold::passes {
namespace {

Verdict constantIf(const Match& match) {
  const Node* node = match.root();
  const std::optional<Ints> condition = knownInts(match["condition"]);
  if (!condition) return noMatch();
  return {[node, branch = node->regions()[condition->front() != 0 ? 0 : 1].get()](Rewriter& rewriter) {
    return rewriter.inlineGraph(*branch, Values(node->operands().begin() + 1, node->operands().end()));
  }};
}

Verdict constantCaptures(const Match& match) {
  Node* node = match.root();
  std::vector<size_t> constants;
  for (size_t i = firstCapture(*node); i < node->operands().size(); ++i) {
    if (node->operand(i)->constant() != nullptr) constants.push_back(i);
  }
  if (constants.empty()) return noMatch();
  return {[node, constants](Rewriter& rewriter) {
    return withoutCaptures(rewriter, node, constants, [&](Graph& region, size_t operand) {
      return region.addConstant(*node->operand(operand)->constant(), node->operand(operand)->name);
    });
  }};
}

}  // namespace

Pass branches() {
  return rulePass("resolve-branches", "Inlines an If whose condition is known, and moves constants into regions",
                  {"fold-constants"},
                  {
                      {"constant-if", "replaced by the branch that it always takes", "If(%condition, ...)", constantIf,
                       Encodings::Checked},
                      {"constant-capture", "its regions now hold the constants that they captured",
                       "If|Loop(...) {...}", constantCaptures, Encodings::Checked},
                  });
}

}  // namespace netfold::passes
