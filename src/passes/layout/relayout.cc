#include "passes/layout/relayout.h"

#include <algorithm>

#include "base/encoding.h"
#include "ir/constants.h"
#include "ir/encodings.h"
#include "ir/op_facts.h"
#include "ir/permutation.h"
#include "ops/indexing.h"
#include "ops/movement.h"
#include "ops/shaping.h"
#include "ops/transposed.h"
#include "passes/layout/transposes.h"

namespace netfold::layout {
namespace {

bool worksInAnyLayout(const Node& node) {
  const OpFacts& facts = factsOf(node);
  // Indices of another rank would add or drop axes.
  if (node.is(ops::Gather)) return node.operand(1)->type().hasRank(1);
  if (facts.axesIn == AxesIn::Operand) return constantInts(node.operand(facts.axesOperand)).has_value();
  return facts.axesIn != AxesIn::Nothing || node.has(kElementwise);
}

int64_t axisAttribute(const Node& node) {
  const Attributes attributes = node.op().allAttributes();
  const auto axis =
      std::find_if(attributes.begin(), attributes.end(), [](auto& field) { return field.name == "axis"; });
  return std::get<int64_t>(axis->value);
}

int64_t movedAxis(int64_t axis, const Ints& perm) { return perm[resolveAxis(axis, perm.size())]; }

/// Entry `i` of a per-axis list in the new layout is the old list's entry at index `i` of these.
Ints perAxisIndices(const Node& node, const Ints& perm) {
  Ints indices = inverse(perm);
  if (node.is(ops::Pad)) {
    for (const int64_t axis : inverse(perm)) indices.push_back(axis + std::ssize(perm));
  }
  return indices;
}

Value* gatherList(Rewriter& rewriter, Value* list, Ints indices) {
  if (const Tensor* constant = list->constant()) {
    return rewriter.constant(evaluate(ops::Gather(), std::vector{*constant, Tensor::list(indices)})[0]);
  }
  // A list that an earlier move reordered is reordered once, or not at all.
  const Node* gather = list->producer(ops::Gather);
  if (const auto earlier = gather != nullptr ? constantInts(gather->operand(1)) : std::nullopt;
      earlier && gather->operand(0)->type().staticShape() == Shape{std::ssize(indices)} &&
      earlier->size() == indices.size()) {
    list = gather->operand(0);
    indices = permuted(*earlier, indices);
  }
  return isIdentity(indices) ? list : rewriter.add(ops::Gather(), {list, rewriter.ints(indices)});
}

Value* inNewLayout(Rewriter& rewriter, Node* reader, Value* operand, const Ints& perm) {
  if (suitsAnyLayout(*operand)) return operand;
  const size_t missingAxes = perm.size() - operand->type().dims->size();
  if (const Tensor* constant = operand->constant()) {
    Ints sizes(missingAxes, 1);
    sizes.insert(sizes.end(), constant->shape().begin(), constant->shape().end());
    return rewriter.constant(transposed(constant->reshaped(Shape(sizes)), inverse(perm)));
  }
  if (missingAxes > 0) {
    rewriter.insertBefore(reader);
    operand = rewriter.add(ops::Unsqueeze(), {operand, rewriter.ints(identityPermutation(missingAxes))},
                           encodingAfterMove(operand->type().element));
  }
  return transposeEarly(rewriter, operand, inverse(perm));
}

}  // namespace

std::optional<size_t> relayoutRank(const Node& node) {
  if (!worksInAnyLayout(node) || !node.result()->type().dims || hasManyScales(node.result()->type().element))
    return std::nullopt;
  size_t rank = 0;
  for (const Value* operand : dataOperands(node)) {
    if (!operand->type().dims || hasManyScales(operand->type().element)) return std::nullopt;
    rank = std::max(rank, operand->type().dims->size());
  }
  return rank >= 2 ? std::optional(rank) : std::nullopt;
}

Values dataOperands(const Node& node) {
  return node.op().has(kElementwise) || node.is(ops::Concat) ? node.operands() : Values{node.operand(0)};
}

bool suitsAnyLayout(const Value& operand) {
  const std::optional<Dims>& dims = operand.type().dims;
  const bool isSingle = dims && std::all_of(dims->begin(), dims->end(), [](const Dim& size) { return size == 1; });
  // One of a higher rank is transposed like any other, for free, so that its transposes cancel too.
  return isSingle && (operand.constant() != nullptr || dims->size() < 2);
}

Ints resultPermutation(const Node& node, const Ints& perm) {
  if (node.result()->type().hasRank(perm.size())) return perm;
  if (node.result()->type().hasRank(0)) return {};
  Ints dropped = node.has(kReduces) ? *constantInts(node.operand(1)) : Ints{axisAttribute(node)};
  for (int64_t& axis : dropped) axis = movedAxis(axis, perm);
  Ints kept;
  for (const int64_t axis : perm) {
    if (std::find(dropped.begin(), dropped.end(), axis) != dropped.end()) continue;
    kept.push_back(axis);
  }
  Ints renumbered;
  for (const int64_t axis : kept) {
    renumbered.push_back(std::count_if(kept.begin(), kept.end(), [&](int64_t other) { return other < axis; }));
  }
  return renumbered;
}

void relayout(Rewriter& rewriter, Node* node, const Ints& perm, const Sources& transposeSources) {
  Values operands = node->operands();
  rewriter.setSources(transposeSources);
  for (size_t i = 0, count = dataOperands(*node).size(); i < count; ++i) {
    operands[i] = inNewLayout(rewriter, node, operands[i], perm);
  }

  rewriter.startAt(node);
  Op op = node->op();
  const AxesIn place = factsOf(*node).axesIn;
  const size_t index = factsOf(*node).axesOperand;
  if (place == AxesIn::Attribute) {
    op = op.with({{"axis", movedAxis(axisAttribute(*node), perm)}});
  } else if (place == AxesIn::Operand) {
    Ints axes = *constantInts(operands[index]);
    for (int64_t& axis : axes) axis = movedAxis(axis, perm);
    if (node->has(kReduces)) std::sort(axes.begin(), axes.end());
    operands[index] = rewriter.ints(axes);
  } else if (place == AxesIn::PerAxisOperand) {
    operands[index] = gatherList(rewriter, operands[index], perAxisIndices(*node, perm));
  }
  Values results = rewriter.addNode(op, operands, node->encoding())->results();

  rewriter.setSources(transposeSources);
  for (Value*& result : results) result = transposeEarly(rewriter, result, resultPermutation(*node, perm));
  rewriter.replace(node, results);
  for (const Value* result : results) rewriter.eraseIfDead(result->producer());
}

}  // namespace netfold::layout
