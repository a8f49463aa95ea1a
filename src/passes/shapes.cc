// Folds arithmetic on shapes. Inference follows the elements of small integer tensors as expressions in the inputs'
// sizes. Where all are numbers, the tensor is a constant. Where a Reshape's target is not, it can often be said with
// constants all the same: 0 keeps a size, and one -1 takes what is left, since the count of elements is fixed.
#include "base/encoding.h"
#include "ir/constants.h"
#include "ops/shaping.h"
#include "passes/passes.h"
#include "passes/support/facts.h"
#include "passes/support/reshape_target.h"
#include "rewrite/rule.h"

namespace netfold::passes {
namespace {

Verdict knownElements(const Match& match) {
  std::vector<Tensor> tensors;
  for (size_t i = 0; i < match.root()->resultCount(); ++i) {
    const Value* result = match.root()->result(i);
    const std::optional<Ints> numbers = knownInts(result);
    const std::optional<Shape> shape = numbers ? result->type().staticShape() : std::nullopt;
    if (!numbers || !shape) return noMatch();
    tensors.push_back(fromInts(result->dtype(), *shape, *numbers));
  }
  return replaceBy(std::move(tensors));
}

Verdict constantTarget(const Match& match) {
  const Node& node = *match.root();
  const std::optional<Dims>& dims = node.result()->type().dims;
  if (match["target"]->constant() != nullptr || !dims) return noMatch();

  uint32_t copied = 0;
  if (const std::optional<Dims>& entries = match["target"]->info().elements) {
    const std::optional<Dims>& source = match["x"]->type().dims;
    for (size_t axis = 0; axis < entries->size(); ++axis) {
      const Dim& entry = (*entries)[axis];
      const bool saysCopy = entry == 0 && !node.attrs(ops::Reshape).allowZero;
      if (saysCopy || (source && axis < source->size() && entry == (*source)[axis])) copied |= 1U << axis;
    }
  }
  const std::optional<Ints> target = reshapeTarget(match["x"]->type(), *dims, copied);
  if (!target) return decline("its target ", *dims, " has more than one size that only a run tells");
  return replaceBy([x = match["x"], sizes = *target, encoding = node.encoding()](Rewriter& rewriter) {
    return rewriter.add(ops::Reshape(), {x, rewriter.ints(sizes)}, encoding);
  });
}

}  // namespace

Pass shapes() {
  return rulePass("fold-shapes", "Replaces arithmetic on shapes by constants, under dynamic sizes too", {},
                  {
                      {"known-elements", "became a constant, as the shapes settle it", "_(...) {...}", knownElements,
                       Encodings::Checked},
                      {"constant-target", "now has a constant target", "Reshape(%x, %target) {...}", constantTarget,
                       Encodings::Checked},
                  });
}

}  // namespace netfold::passes
