#include "passes/support/facts.h"

#include <algorithm>

#include "ops/unary.h"
#include "rewrite/pattern_tree.h"

namespace netfold::passes {

bool movesExactly(const Node& node) { return !node.encoding() || hasSameElements(node.result(), node.operand(0)); }

bool isFilledWith(const Value* value, double number) {
  return !value->type().element.isQuantized() && allElements(value, [&](double element) { return element == number; });
}

bool fitsWithin(const Dims& dims, const TensorType& type) {
  if (!type.dims) return dims.empty();
  return dims.size() <= type.dims->size() &&
         std::equal(dims.rbegin(), dims.rend(), type.dims->rbegin(), [](const Dim& size, const Dim& room) {
           return size == 1 || size == room || (room.neverEquals(1) && (room.isStatic() || !size.isStatic()));
         });
}

bool fitsWithin(const Value* value, const TensorType& type) {
  const std::optional<Dims>& dims = value->type().dims;
  return dims && fitsWithin(*dims, type);
}

std::optional<size_t> rankOf(const Value* value) {
  const std::optional<Dims>& dims = value->type().dims;
  return dims ? std::optional(dims->size()) : std::nullopt;
}

bool isLastAxis(int64_t axis, const Value* value) {
  return axis == -1 || (axis >= 0 && value->type().hasRank(static_cast<size_t>(axis) + 1));
}

Op withClamp(const Op& op, const ops::Clamp& clamp) { return op.with({{"min", clamp.min}, {"max", clamp.max}}); }

Op clampOp(const ops::Clamp& clamp) { return clamp == ops::Clamp{.min = 0} ? ops::Relu() : ops::Clip(clamp); }

}  // namespace netfold::passes
