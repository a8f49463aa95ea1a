// Reshape, Flatten, Squeeze and Unsqueeze keep the elements in their order, and so does a Transpose that only moves
// axes of size 1. A chain of them is settled by its last shape alone.
#include "ops/movement.h"
#include "ops/shaping.h"
#include "passes/layout/transposes.h"
#include "passes/passes.h"
#include "passes/support/facts.h"
#include "passes/support/reshape_target.h"
#include "rewrite/rule.h"

namespace netfold::passes {
namespace {

bool keepsOrder(const Node& node) {
  if (!node.is(ops::Transpose)) return true;
  const TensorType& type = node.operand(0)->type();
  return type.dims && layout::keepsOrder(type, layout::permutationOf(node));
}

/// The two must have as many elements. So if only one size cannot be compared, it is equal too.
bool hasSameShape(const TensorType& a, const TensorType& b) {
  if (!a.dims || !b.hasRank(a.dims->size())) return false;
  size_t doubtful = 0;
  bool mayBeEmpty = false;
  for (size_t axis = 0; axis < a.dims->size(); ++axis) {
    const Dim& size = (*a.dims)[axis];
    if (size != (*b.dims)[axis]) {
      ++doubtful;
    } else if (!size.isAtLeast(1)) {
      mayBeEmpty = true;
    }
  }
  return doubtful <= (mayBeEmpty ? 0 : 1);
}

Verdict idleReshape(const Match& match) {
  const Value* result = match.root()->result();
  Value* x = match["x"];
  return hasSameShape(result->type(), x->type()) && hasSameElements(result, x) ? replaceBy(x) : noMatch();
}

/// Holds whatever the sizes, and even if the rank is unknown.
Verdict squeezePair(const Match& match) {
  const Node& inner = *match.node("inner");
  const bool isUndone =
      !inner.is(match.root()->op().def()) && movesExactly(inner) && hasSameElements(match.root()->result(), match["x"]);
  return isUndone ? replaceBy(match["x"]) : noMatch();
}

Verdict reshapeChain(const Match& match) {
  const Node& outer = *match.root();
  const Node& inner = *match.node("inner");
  if (!keepsOrder(outer) || !keepsOrder(inner) || (outer.is(ops::Transpose) && inner.is(ops::Transpose)))
    return noMatch();
  if (!movesExactly(inner)) return decline(describe(inner), " rounds its result");
  if (Verdict idle = idleReshape(match); idle.replacement) return idle;

  const std::optional<Dims>& dims = outer.result()->type().dims;
  const std::optional<Ints> target = dims ? reshapeTarget(match["x"]->type(), *dims) : std::nullopt;
  if (!target) return decline("no constant target gives the last shape from the first");
  return replaceBy([x = match["x"], sizes = *target, encoding = outer.encoding()](Rewriter& rewriter) {
    return rewriter.add(ops::Reshape(), {x, rewriter.ints(sizes)}, encoding);
  });
}

}  // namespace

Pass reshapes() {
  return rulePass("simplify-reshapes", "Joins and cancels Reshape, Flatten, Squeeze and Unsqueeze", {"fold-shapes"},
                  {
                      {"idle-reshape", "removed, as the shape stays the same", "Reshape|Flatten|Squeeze(%x, ...) {...}",
                       idleReshape, Encodings::Checked},
                      {"squeeze-pair", "removed with the node that it undoes",
                       R"(%inner = shared Squeeze|Unsqueeze(%x, %axes)
              Squeeze|Unsqueeze(%inner, %axes))",
                       squeezePair, Encodings::Checked},
                      {"reshape-chain", "joined two changes of shape",
                       R"(%inner = shared Reshape|Flatten|Squeeze|Unsqueeze|Transpose(%x, ...) {...}
              Reshape|Flatten|Squeeze|Unsqueeze|Transpose(%inner, ...) {...})",
                       reshapeChain, Encodings::Checked},
                  });
}

}  // namespace netfold::passes
