// Simplifies cutting and joining. Each rule picks the same elements in the same order with fewer nodes: cuts of
// different axes are independent, two cuts of one axis compose once its size is known, and joining is associative.
#include <algorithm>

#include "ir/constants.h"
#include "ops/indexing.h"
#include "ops/movement.h"
#include "passes/passes.h"
#include "passes/support/facts.h"
#include "rewrite/rule.h"

namespace netfold::passes {
namespace {

/// An end that no axis reaches, as exporters write "to the end".
constexpr int64_t kFarEnd = INT32_MAX;
/// Flattening a long chain of Concats one by one would take quadratic time.
constexpr size_t kMaxConcatOperands = 64;

/// What a Slice does to one axis.
struct Cut {
  size_t axis;
  int64_t start;
  int64_t end;
  int64_t step;

  /// With its bounds within an axis of that size. Only for a positive step.
  Cut within(int64_t size) const {
    const auto clamped = [&](int64_t bound) { return std::clamp<int64_t>(bound < 0 ? bound + size : bound, 0, size); };
    return {axis, clamped(start), std::max(clamped(start), clamped(end)), std::min(step, std::max<int64_t>(size, 1))};
  }
  int64_t count() const { return (end - start + step - 1) / step; }
};

std::optional<std::vector<Cut>> cutsOf(const Node& slice) {
  const std::optional<Ints> starts = knownInts(slice.operand(1));
  const std::optional<Ints> ends = knownInts(slice.operand(2));
  const std::optional<Ints> axes = knownInts(slice.operand(3));
  const std::optional<Ints> steps = knownInts(slice.operand(4));
  const std::optional<size_t> rank = rankOf(slice.operand(0));
  if (!starts || !ends || !axes || !steps || !rank) return std::nullopt;
  std::vector<Cut> cuts;
  for (size_t i = 0; i < axes->size(); ++i) {
    cuts.push_back({resolveAxis((*axes)[i], *rank), (*starts)[i], (*ends)[i], (*steps)[i]});
  }
  return cuts;
}

Dim sizeOf(const Value* value, size_t axis) {
  const std::optional<Dims>& dims = value->type().dims;
  return dims ? (*dims)[axis] : Dim::unknown();
}

/// The axis of a Concat or a Split, counted from the start where the rank is known.
int64_t axisOf(const Node& node) {
  const int64_t axis = node.is(ops::Concat) ? node.attrs(ops::Concat).axis : node.attrs(ops::Split).axis;
  return axis < 0 ? axis + static_cast<int64_t>(rankOf(node.result()).value_or(0)) : axis;
}

Verdict idleSlice(const Match& match) {
  const Value* result = match.root()->result();
  Value* x = match["x"];
  const std::optional<std::vector<Cut>> cuts = cutsOf(*match.root());
  const auto takesAll = [&](const Cut& cut) {
    return (cut.step == 1 && cut.start == 0 && cut.end >= kFarEnd) ||
           (cut.step > 0 && sizeOf(result, cut.axis) == sizeOf(x, cut.axis));
  };
  const bool isIdle = cuts && std::all_of(cuts->begin(), cuts->end(), takesAll) && hasSameElements(result, x);
  return isIdle ? replaceBy(x) : noMatch();
}

Verdict sliceChain(const Match& match) {
  Value* x = match["x"];
  std::optional<std::vector<Cut>> cuts = cutsOf(*match.node("inner"));
  const std::optional<std::vector<Cut>> outer = cutsOf(*match.root());
  if (!cuts || !outer || !movesExactly(*match.node("inner"))) return noMatch();
  for (const Cut& cut : *outer) {
    const auto same = std::find_if(cuts->begin(), cuts->end(), [&](const Cut& each) { return each.axis == cut.axis; });
    if (same == cuts->end()) {
      cuts->push_back(cut);
      continue;
    }
    const Dim size = sizeOf(x, cut.axis);
    if (!size.isStatic()) return decline("both cut axis ", cut.axis, ", whose size is dynamic");
    if (same->step < 0 || cut.step < 0) return decline("both cut axis ", cut.axis, ", and one runs backwards");
    const Cut first = same->within(size.value());
    const Cut second = cut.within(first.count());
    *same = {cut.axis, first.start + second.start * first.step, first.start + second.end * first.step,
             first.step * second.step};
  }
  return replaceBy([x, cuts = std::move(*cuts), encoding = match.root()->encoding()](Rewriter& rewriter) {
    Ints starts;
    Ints ends;
    Ints axes;
    Ints steps;
    for (const Cut& cut : cuts) {
      starts.push_back(cut.start);
      ends.push_back(cut.end);
      axes.push_back(static_cast<int64_t>(cut.axis));
      steps.push_back(cut.step);
    }
    return rewriter.add(ops::Slice(),
                        {x, rewriter.ints(starts), rewriter.ints(ends), rewriter.ints(axes), rewriter.ints(steps)},
                        encoding);
  });
}

Verdict sliceOfConcat(const Match& match) {
  const Node& concat = *match.node("joined");
  const std::optional<std::vector<Cut>> cuts = cutsOf(*match.root());
  if (!cuts || cuts->size() != 1 || cuts->front().step != 1) return noMatch();
  const size_t axis = cuts->front().axis;
  const Dim size = sizeOf(concat.result(), axis);
  if (static_cast<int64_t>(axis) != axisOf(concat) || !size.isStatic()) return noMatch();

  const Cut cut = cuts->front().within(size.value());
  Dim start = 0;
  for (Value* part : concat.operands()) {
    const Dim end = start + sizeOf(part, axis);
    const bool isUnrounded = hasSameElements(part, concat.result()) && hasSameElements(part, match.root()->result());
    if (start == cut.start && end == cut.end && isUnrounded) return replaceBy(part);
    start = end;
  }
  return noMatch();
}

Verdict concatOfSplit(const Match& match) {
  const Node& concat = *match.root();
  const Node& split = *match.node("first");
  if (concat.operands().size() != split.resultCount() || concat.operands() != split.results()) return noMatch();
  const bool isUndone =
      axisOf(concat) == axisOf(split) && movesExactly(split) && hasSameElements(concat.result(), match["x"]);
  return isUndone ? replaceBy(match["x"]) : noMatch();
}

Verdict flatConcat(const Match& match) {
  const Node& concat = *match.root();
  const int64_t axis = axisOf(concat);
  Values parts;
  std::vector<const Node*> absorbed;
  for (Value* operand : concat.operands()) {
    const Node* inner = operand->producer(ops::Concat);
    if (inner != nullptr && operand->onlyUser() != nullptr && axisOf(*inner) == axis &&
        (!inner->encoding() || inner->encoding() == concat.encoding()) &&
        concat.operands().size() + inner->operands().size() <= kMaxConcatOperands) {
      parts.insert(parts.end(), inner->operands().begin(), inner->operands().end());
      absorbed.push_back(inner);
    } else if (axis < 0 || sizeOf(operand, static_cast<size_t>(axis)) != 0) {
      parts.push_back(operand);
    }
  }
  if (parts.empty() || parts == concat.operands()) return noMatch();
  return replaceBy([root = match.root(), parts, absorbed](Rewriter& rewriter) {
    rewriter.startAt(root, absorbed);
    return rewriter.add(root->op(), parts, root->encoding());
  });
}

/// Picking from a picked list is picking from the first. Shapes of transposed tensors are read this way.
Verdict gatherChain(const Match& match) {
  const std::optional<Ints> picks = knownInts(match["second"]);
  const Tensor& first = *match["first"]->constant();
  const auto count = static_cast<int64_t>(first.count());
  const auto isInRange = [&](int64_t pick) { return pick >= -count && pick < count; };
  if (!picks || !std::all_of(picks->begin(), picks->end(), isInRange)) return noMatch();
  const Tensor indices = evaluate(ops::Gather(), std::array{first, *match["second"]->constant()})[0];
  return replaceBy([x = match["x"], indices](Rewriter& rewriter) {
    return rewriter.add(ops::Gather(), {x, rewriter.constant(indices)});
  });
}

}  // namespace

Pass slices() {
  return rulePass(
      "simplify-slices", "Joins and cancels Slice, Gather, Concat and Split", {"fold-shapes"},
      {
          {"idle-slice", "removed a slice that takes everything", "Slice(%x, ...)", idleSlice, Encodings::Checked},
          {"slice-chain", "joined two slices", "Slice(%inner = shared Slice(%x, ...), ...)", sliceChain,
           Encodings::Checked},
          {"slice-of-concat", "replaced by the part that it cuts out", "Slice(%joined = shared Concat(...) {...}, ...)",
           sliceOfConcat, Encodings::Checked},
          {"concat-of-split", "removed with the split that it undoes",
           "Concat(%first = shared Split(%x, ...) {...}, ...) {...}", concatOfSplit, Encodings::Checked},
          {"gather-chain", "joined two gathers",
           "Gather(shared Gather(%x, const %first), const %second) where rank(%first) == 1", gatherChain},
          {"flat-concat", "joined with the Concats that it reads, and dropped empty parts", "Concat(...) {...}",
           flatConcat, Encodings::Checked},
      });
}

}  // namespace netfold::passes
