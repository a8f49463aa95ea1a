// Runs nodes whose operands are all constant, on the reference kernels that the runtime falls back to.
//
// Float16 and quantized constants stay as compact as they are. Moving one moves its stored numbers, and float
// operators read it directly, because they decode their operands just as a Cast or a Dequantize would.
#include <algorithm>

#include "base/error.h"
#include "ops/convert.h"
#include "ops/cost.h"
#include "passes/passes.h"
#include "passes/support/facts.h"
#include "passes/support/fold_budget.h"
#include "passes/support/stored_moves.h"
#include "rewrite/rule.h"

namespace netfold::passes {
namespace {

bool readsOnlyConstants(const Node& node) {
  return !node.op().has(kControlFlow) && !node.op().has(kRandom) &&
         std::all_of(node.operands().begin(), node.operands().end(),
                     [](const Value* operand) { return operand->constant() != nullptr; });
}

bool decodes(const Use& use) {
  return use.user != nullptr && !use.user->op().has(kSeesStorage) && !use.user->op().has(kControlFlow);
}

Verdict readEncoded(const Match& match) {
  Value* stored = match["stored"];
  const Value* result = match.root()->result();
  if (!stored->type().element.isEncoded() || result->dtype() != DType::Float32) return noMatch();
  std::vector<Use> uses;
  std::copy_if(result->uses().begin(), result->uses().end(), std::back_inserter(uses), decodes);
  if (uses.empty()) return noMatch();
  return {[stored, uses](Rewriter& rewriter) {
    for (const Use& use : uses) rewriter.redirect(use, stored);
    return Values{};
  }};
}

/// A node that fails is left to fail when it runs, which one in a branch may never do.
template <class Fold>
Verdict unlessItFails(Fold fold) {
  try {
    return fold();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::InvalidInput && error.code() != ErrorCode::InvalidModel) throw;
    return decline("running it fails: ", error.what());
  }
}

Verdict moveEncoded(const Match& match, FoldBudget& budget) {
  const Node& node = *match.root();
  const ElementType& type = match["stored"]->type().element;
  if (!type.isEncoded() || !node.op().has(kMovesData) || !readsOnlyConstants(node) || node.encoding()) return noMatch();
  if (!budget.growthProblem(node, type.storage()).empty()) return noMatch();
  return unlessItFails([&]() -> Verdict {
    std::optional<std::vector<Tensor>> moved = moveStored(node);
    if (!moved) return noMatch();
    budget.spendRoom(node, type.storage());
    const Op decode = type.isQuantized() ? ops::Dequantize() : ops::Cast({DType::Float32});
    return {[decode, moved = std::move(*moved)](Rewriter& rewriter) {
      Values results;
      for (const Tensor& tensor : moved) results.push_back(rewriter.add(decode, {rewriter.constant(tensor)}));
      return results;
    }};
  });
}

Verdict evaluateNode(const Match& match, FoldBudget& budget) {
  const Node& node = *match.root();
  if (!readsOnlyConstants(node)) return noMatch();
  std::vector<Tensor> operands;
  for (const Value* operand : node.operands()) {
    const Tensor& tensor = operands.emplace_back(*operand->constant());
    if (tensor.type().isQuantized() && isFloat(node.result()->dtype())) {
      return decline("it would expand quantized numbers to ", node.result()->dtype());
    }
  }
  if (const std::string problem = budget.growthProblem(node); !problem.empty()) return decline(problem);
  const std::optional<Shape> shape = node.result()->type().staticShape();
  if (node.op().has(kReshapes) && shape && !operands[0].type().isEncoded() && !node.encoding()) {
    return replaceBy(std::vector{operands[0].reshaped(*shape)});
  }
  return unlessItFails([&] {
    // The fixed cost of a node is not counted, so that a long graph of small ones is folded to its end.
    if (!budget.spendWork(estimateWork(node.op(), operands, node.encoding()) - kWorkOfANode)) {
      return decline("it would take more work than folding may do on a model of this size");
    }
    std::vector<Tensor> results = evaluate(node.op(), operands, node.encoding());
    budget.spendRoom(node);
    return replaceBy(std::move(results));
  });
}

}  // namespace

Pass constants(Folding folding) {
  // The rules are made for each run, since two of them draw on the budget of the model at hand.
  const auto rulesFor = [](FoldBudget* budget) {
    return std::vector<Rule>{
        {"read-encoded", "its readers now take the stored constant", "Cast|Dequantize(const %stored) {...}",
         readEncoded, Encodings::Checked},
        {"move-encoded", "became a constant in its operand's encoding", "_(const %stored, ...) {...}",
         [budget](const Match& match) { return moveEncoded(match, *budget); }, Encodings::Checked},
        {"evaluate", "became a constant", "_(const, ...) {...}",
         [budget](const Match& match) { return evaluateNode(match, *budget); }, Encodings::Checked},
    };
  };
  Pass pass =
      rulePass("fold-constants", "Computes what depends only on constants, unless that makes the file much larger", {},
               rulesFor(nullptr));
  pass.run = [rulesFor, folding](PassContext& context) {
    if (!context.state.has_value()) context.state = FoldBudget(context.model(), folding);
    applyRules(context, rulesFor(std::any_cast<FoldBudget>(&context.state)));
  };
  return pass;
}

}  // namespace netfold::passes
