#include "passes/support/affine.h"

#include <algorithm>
#include <cmath>

#include "base/encoding.h"
#include "base/text.h"
#include "ops/binary.h"
#include "ops/unary.h"
#include "passes/support/facts.h"

namespace netfold::passes {
namespace {

Tensor apply(const Op& op, const Tensor& a, const Tensor& b) { return evaluate(op, std::array{a, b})[0]; }

template <class Holds>
bool all(const Tensor& tensor, Holds holds) {
  const std::span<const float> elements = tensor.elements<float>();
  return std::all_of(elements.begin(), elements.end(), holds);
}

bool isNear(const Tensor& tensor, float unit) {
  return all(tensor, [&](float element) { return std::abs(element - unit) <= 0x1p-23F; });
}

/// Which of the scale and the shift need a node. A neutral constant still needs one if it widens the shape.
struct Parts {
  bool scales;
  bool shifts;
  /// The scale is -1, which a Sub does along with the shift.
  bool subtracts;

  Parts(const Affine& affine, const TensorType& type) {
    const bool scaleFits = fitsWithin(dimsOf(affine.scale.shape()), type);
    shifts = !isZero(affine.shift) || !fitsWithin(dimsOf(affine.shift.shape()), type);
    subtracts = shifts && scaleFits && isNear(affine.scale, -1);
    scales = !subtracts && !(scaleFits && isOne(affine.scale));
  }
};

}  // namespace

Affine Affine::then(const Affine& next) const {
  const bool hasShift = shift.shape().rank() > 0 || !isZero(shift);
  return {apply(ops::Mul(), scale, next.scale),
          hasShift ? apply(ops::Add(), apply(ops::Mul(), shift, next.scale), next.shift) : next.shift};
}

std::string affinePattern(std::string_view inner, std::string_view attributes) {
  return concat("Add|Sub|Mul|Div(", inner, ", const) ", attributes, " | Sub(const, ", inner, ") ", attributes,
                " | Neg(", inner, ")");
}

const Value* constantOf(const Node& node) {
  if (node.is(ops::Neg)) return nullptr;
  return node.operand(node.operand(1)->constant() != nullptr ? 1 : 0);
}

Affine affineOf(const Node& node) {
  const Tensor minusOne = Tensor::scalar(-1.0F);
  const Value* operand = constantOf(node);
  if (operand == nullptr) return {.scale = minusOne};
  const Tensor constant = decoded(*operand->constant());
  if (node.is(ops::Mul)) return {.scale = constant};
  if (node.is(ops::Div)) return {.scale = apply(ops::Div(), Tensor::scalar(1.0F), constant)};
  if (node.is(ops::Add)) return {.shift = constant};
  if (operand == node.operand(1)) return {.shift = apply(ops::Mul(), constant, minusOne)};
  return {minusOne, constant};
}

bool isOne(const Tensor& scale) { return isNear(scale, 1); }

bool isZero(const Tensor& shift) {
  return all(shift, [](float element) { return element == 0; });
}

float largestMagnitude(const Tensor& tensor) {
  float largest = 0;
  for (const float element : tensor.elements<float>()) {
    largest = std::isnan(element) ? INFINITY : std::max(largest, std::abs(element));
  }
  return largest;
}

bool isModerate(const Tensor& scale) {
  return all(scale, [](float each) { return each == 0 || (std::abs(each) > 1e-18F && std::abs(each) < 1e18F); });
}

size_t nodesFor(const Affine& affine, const TensorType& type, const ops::Clamp& clamp) {
  const Parts parts(affine, type);
  return parts.scales && parts.shifts ? 2 : static_cast<size_t>(parts.scales || parts.shifts || !clamp.isNone());
}

Value* buildAffine(Rewriter& rewriter, Value* x, const Affine& affine, const ops::Clamp& clamp) {
  const Parts parts(affine, x->type());
  if (parts.subtracts) return rewriter.add(ops::Sub(clamp), {rewriter.constant(affine.shift), x});
  if (parts.scales)
    x = rewriter.add(ops::Mul(parts.shifts ? ops::Clamp{} : clamp), {x, rewriter.constant(affine.scale)});
  if (parts.shifts) return rewriter.add(ops::Add(clamp), {x, rewriter.constant(affine.shift)});
  return parts.scales || clamp.isNone() ? x : rewriter.add(clampOp(clamp), {x});
}

}  // namespace netfold::passes
