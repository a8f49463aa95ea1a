// Recognizes attention to keys and values that are each a past with new entries appended, which is what CachedAttention
// means. On their way there, the heads may be repeated for the queries that share them, or be merged with the batch,
// and the keys may be scaled: CachedAttention does the first by itself, the second keeps every element in its place,
// and the third is a factor of the scores. Sizes that are named alike but differ make it fail, and never mislead it.
#include <set>

#include "ir/constants.h"
#include "ops/binary.h"
#include "ops/heads.h"
#include "ops/matrix.h"
#include "ops/movement.h"
#include "ops/shaping.h"
#include "passes/passes.h"
#include "passes/support/declared.h"
#include "rewrite/rule.h"

namespace netfold::passes {
namespace {

/// Null unless the value is float32, and a node with that trait gives it.
Node* producerWith(const Value* value, Trait trait) {
  Node* node = value->producer();
  return node != nullptr && node->has(trait) && value->type().element == DType::Float32 ? node : nullptr;
}

/// What the value is a multiple of. The factor goes into `scale`.
Value* unscaled(Value* value, float& scale) {
  const Node* product = value->producer(ops::Mul);
  if (product == nullptr || product->encoding() || !product->attrs(ops::Mul).isNone()) return value;
  for (size_t side = 0; side < 2; ++side) {
    Value* other = product->operand(1 - side);
    const std::optional<float> factor = constantScalar(product->operand(side));
    if (!factor || rankOf(other) != rankOf(value)) continue;
    scale *= *factor;
    return other;
  }
  return value;
}

/// The heads [B, H, T, D] that the value repeats to [B, H * G, T, D], or merges to [B * H, T, D]. Else the value.
Value* distinctHeads(Value* value) {
  const Node* reshape = producerWith(value, kReshapes);
  if (reshape == nullptr) return value;
  const Dims result = declaredDimsOf(value);
  const Dims from = declaredDimsOf(reshape->operand(0));
  if (from.size() == 4 && result == Dims{from[0] * from[1], from[2], from[3]}) return reshape->operand(0);

  const Node* expand = reshape->operand(0)->producer(ops::Expand);
  const Node* unsqueeze =
      expand != nullptr && !expand->encoding() ? producerWith(expand->operand(0), kReshapes) : nullptr;
  if (unsqueeze == nullptr || from.size() != 5) return value;
  const bool repeats = result == Dims{from[0], from[1] * from[2], from[3], from[4]} &&
                       declaredDimsOf(expand->operand(0)) == Dims{from[0], from[1], 1, from[3], from[4]} &&
                       declaredDimsOf(unsqueeze->operand(0)) == Dims{from[0], from[1], from[3], from[4]};
  return repeats ? unsqueeze->operand(0) : value;
}

/// The Concat that gives these heads from an input and new entries, or null.
Node* appendOf(Value* heads) {
  Node* concat = heads->producer(ops::Concat);
  const bool appends = concat != nullptr && heads->type().hasRank(4) && concat->operands().size() == 2 &&
                       resolveAxis(concat->attrs(ops::Concat).axis, 4) == ops::cached::kPositionAxis &&
                       concat->operand(0)->isInput() && !concat->encoding();
  return appends ? concat : nullptr;
}

/// Exporters cut the mask to the length of each layer's keys, which it has already. Uncut, one mask serves all layers.
Value* uncutMask(Value* mask, Rewriter& rewriter) {
  if (const Node* choice = mask->producer(ops::Where); choice != nullptr && !choice->encoding() &&
                                                       constantScalar(choice->operand(1)) &&
                                                       constantScalar(choice->operand(2))) {
    Value* condition = choice->operand(0);
    Value* uncut = condition->producer(ops::Slice) != nullptr ? uncutMask(condition, rewriter) : condition;
    return uncut == condition ? mask : rewriter.add(ops::Where(), {uncut, choice->operand(1), choice->operand(2)});
  }
  const Node* slice = mask->producer(ops::Slice);
  const bool isIdle = slice != nullptr && !slice->encoding() && mask->type().dims &&
                      knownInts(slice->operand(1)) == Ints{0} && knownInts(slice->operand(4)) == Ints{1} &&
                      declaredDimsOf(mask) == declaredDimsOf(slice->operand(0));
  return isIdle ? slice->operand(0) : mask;
}

/// The Shape of a Concat, from those of its two parts.
Value* shapeFromParts(const Node& shape, const Node& append, Rewriter& rewriter) {
  const auto& [start, end] = shape.attrs(ops::ShapeOf);
  Value* isJoined = rewriter.add(ops::Slice(), {rewriter.ints({0, 0, 1, 0}), rewriter.ints({start}),
                                                rewriter.ints({end}), rewriter.ints({0}), rewriter.ints({1})});
  Value* past = rewriter.add(ops::Mul(), {rewriter.add(shape.op(), {append.operand(0)}), isJoined});
  return rewriter.add(ops::Add(), {past, rewriter.add(shape.op(), {append.operand(1)})});
}

/// Points the readers of the Concat at `present`. Those that stand before it can do without, if they want only a shape.
void takeOver(Node* append, Value* present, Rewriter& rewriter) {
  if (append->isErased()) return;
  std::set<const Node*> earlier;
  for (const Node* node = append; node != present->producer(); node = node->next()) earlier.insert(node);
  const std::span<const Use> current = append->result()->uses();
  for (const Use use : std::vector(current.begin(), current.end())) {
    if (!earlier.contains(use.user)) {
      rewriter.redirect(use, present);
    } else if (use.user->is(ops::ShapeOf)) {
      rewriter.startAt(use.user);
      rewriter.replace(use.user, shapeFromParts(*use.user, *append, rewriter));
    }
  }
}

Verdict recognize(const Match& match) {
  Node* root = match.root();
  const auto& [givenScale, zeroNanRows] = root->attrs(ops::Attention);
  float scale = givenScale;
  Node* keys = appendOf(distinctHeads(unscaled(match["k"], scale)));
  Node* values = appendOf(distinctHeads(match["v"]));
  if (keys == nullptr || values == nullptr) return noMatch();

  const Dims q = declaredDimsOf(match["q"]);
  const Dims k = declaredDimsOf(match["k"]);
  const Dims v = declaredDimsOf(match["v"]);
  const Dims newKeys = declaredDimsOf(keys->operand(1));
  const Dims newValues = declaredDimsOf(values->operand(1));
  const auto startAlike = [](const Dims& a, const Dims& b, size_t rest) {
    return a.size() == b.size() && a.size() > rest && std::equal(a.begin(), a.end() - rest, b.begin());
  };
  const bool isPlain = startAlike(q, k, 2) && startAlike(k, v, 1) && startAlike(newKeys, newValues, 1) &&
                       newKeys[1].isStatic() && newKeys[1].isAtLeast(1) && newKeys[3] != 0 && newValues[3] != 0;
  if (!isPlain) return decline("the queries, keys and values are not known to have the same heads");
  const bool isMerged = q.size() == 3;
  Value* mask = match["mask"];
  // A mask may be as long as the keys under another name, and there is no use for one that is longer.
  const Dim keyCount = mask != nullptr && !declaredDimsOf(mask).empty() && !k[k.size() - 2].isStatic()
                           ? declaredDimsOf(mask).back()
                           : k[k.size() - 2];
  if (mask != nullptr && seemsToWiden(mask, isMerged ? Dims{q[1], keyCount} : Dims{q[0], q[1], q[2], keyCount})) {
    return decline("the mask may widen the scores");
  }

  const Op op = ops::CachedAttention({scale, zeroNanRows});
  return {[=, given = match["q"]](Rewriter& rewriter) {
    const auto reshaped = [&](Value* x, Value* front, Value* back, int64_t backStart) {
      const Values sizes{rewriter.add(ops::ShapeOf({0, 2}), {front}), rewriter.add(ops::ShapeOf({backStart}), {back})};
      return rewriter.add(ops::Reshape({.allowZero = true}), {x, rewriter.add(ops::Concat({0}), sizes)});
    };
    Values operands{isMerged ? reshaped(given, keys->operand(1), given, 1) : given, keys->operand(1),
                    values->operand(1), keys->operand(0), values->operand(0)};
    if (mask != nullptr) operands.push_back(uncutMask(mask, rewriter));
    const Values results = rewriter.addNode(op, operands)->results();
    rewriter.replace(root, isMerged ? reshaped(results[0], given, values->operand(1), 3) : results[0]);
    takeOver(keys, results[1], rewriter);
    takeOver(values, results[2], rewriter);
    return Values();
  }};
}

}  // namespace

Pass cache() {
  return rulePass(
      "recognize-cache", "Recognizes attention to a cache of past keys and values", {},
      {{"cached-attention", "recognized attention to a cache", "Attention(%q, %k, %v, %mask?) {...}", recognize}});
}

}  // namespace netfold::passes
