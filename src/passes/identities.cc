// Removes nodes that give back their operand: the same elements, in the same shape and the same encoding.
// Adding zero may turn -0 into 0, which compares equal.
#include <algorithm>

#include "ops/movement.h"
#include "ops/pooling.h"
#include "ops/sampling.h"
#include "passes/passes.h"
#include "passes/support/facts.h"
#include "rewrite/rule.h"

namespace netfold::passes {
namespace {

Verdict forward(const Match& match, Value* value) {
  return hasSameElements(match.root()->result(), value) ? replaceBy(value) : noMatch();
}

Verdict forwardOperand(const Match& match) { return forward(match, match["x"]); }

bool keepsShape(const Match& match) { return match.root()->result()->type().hasShapeOf(match["x"]->type()); }

bool allEqual(const Ints& numbers, int64_t wanted) {
  return std::all_of(numbers.begin(), numbers.end(), [&](int64_t number) { return number == wanted; });
}

Verdict idleMove(const Match& match) {
  const Node& node = *match.root();
  bool isIdle = node.resultCount() == 1;
  if (node.is(ops::Concat)) isIdle = node.operands().size() == 1;
  if (node.is(ops::Pad)) isIdle = isFilledWith(node.operand(1), 0);
  if (node.is(ops::Tile)) isIdle = isFilledWith(node.operand(1), 1);
  if (node.is(ops::Expand)) {
    const std::optional<Dims>& sizes = node.operand(1)->info().elements;
    isIdle = keepsShape(match) || (sizes && fitsWithin(*sizes, match["x"]->type()));
  }
  return isIdle ? forwardOperand(match) : noMatch();
}

Verdict idleWindow(const Match& match) {
  const Node& node = *match.root();
  if (node.is(ops::Resize)) {
    // These coordinates shift by half a pixel even at a scale of 1.
    if (node.attrs(ops::Resize).coordinates == ops::Coordinates::TfHalfPixelForNn) return noMatch();
    const Value* target = node.operand(1);
    return (isReal(target) ? isFilledWith(target, 1) : keepsShape(match)) ? forwardOperand(match) : noMatch();
  }
  const ops::PoolAttrs& pool = node.attrs(ops::MaxPool);
  const bool isIdle = allEqual(pool.kernel, 1) && allEqual(pool.window.strides, 1) && allEqual(pool.window.pads, 0);
  return isIdle ? forwardOperand(match) : noMatch();
}

Verdict neutralOperand(const Match& match) {
  const Value* neutral = match["zero"] != nullptr ? match["zero"] : match["one"];
  if (!fitsWithin(neutral, match["x"]->type())) return decline("the constant widens the shape");
  return forwardOperand(match);
}

Verdict constantCondition(const Match& match) {
  const bool isTrue = isFilledWith(match["condition"], 1);
  if (!isTrue && !isFilledWith(match["condition"], 0)) return noMatch();
  Value* chosen = match[isTrue ? "a" : "b"];
  if (!match.root()->result()->type().hasShapeOf(chosen->type())) return decline("the other operands widen the shape");
  return forward(match, chosen);
}

}  // namespace

Pass identities() {
  return rulePass(
      "remove-identities", "Removes dropout and whatever else gives back its operand", {},
      {
          {"dropout", "removed, as it does nothing in inference", "Dropout(%x)", forwardOperand, Encodings::Checked},
          {"identity", "removed an identity", "Identity(%x)", forwardOperand, Encodings::Checked},
          {"idle-move", "removed, as it moves nothing", "Concat|Split|Pad|Tile|Expand(%x, ...) {...}", idleMove,
           Encodings::Checked},
          {"idle-window", "removed, as it takes each element as it is", "pool|Resize(%x, ...) {...}", idleWindow,
           Encodings::Checked},
          {"neutral-operand", "removed, as its constant changes nothing",
           "Add|Sub|Or(%x, %zero = 0) | Mul|Div|Pow|And(%x, %one = 1)", neutralOperand},
          {"constant-condition", "replaced by the operand that it always picks", "Where(const %condition, %a, %b)",
           constantCondition},
          {"double-negation", "removed two negations", "Not(shared Not(%x)) | Neg(shared Neg(%x))", forwardOperand},
      });
}

}  // namespace netfold::passes
