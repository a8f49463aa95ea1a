#include "rewrite/scalar_affine.h"

#include "ir/constants.h"
#include "ops/binary.h"
#include "ops/unary.h"

namespace netfold {

std::optional<ScalarAffine> scalarAffineOf(const Node& node) {
  if (!node.isAnyOf(ops::Add, ops::Sub, ops::Mul, ops::Div, ops::Neg) ||
      !isFloat(node.result()->type().element.decoded()))
    return std::nullopt;
  if (node.is(ops::Neg)) return ScalarAffine{node.operand(0), -1};

  const bool isOnRight = node.operand(1)->constant() != nullptr;
  const Value* constant = node.operand(isOnRight ? 1 : 0);
  ScalarAffine affine{.operand = node.operand(isOnRight ? 0 : 1), .constant = constant};
  const std::optional<float> number = constantScalar(constant);
  const std::optional<Dims>& dims = affine.operand->type().dims;
  if (!number || constant->constant()->shape().rank() > (dims ? dims->size() : 0)) return std::nullopt;

  if (node.is(ops::Mul)) {
    affine.scale = *number;
  } else if (node.is(ops::Div)) {
    if (!isOnRight) return std::nullopt;
    affine.scale = 1.0 / *number;
  } else {
    const bool subtracts = node.is(ops::Sub);
    affine.scale = subtracts && !isOnRight ? -1 : 1;
    affine.shift = subtracts && isOnRight ? -*number : *number;
  }
  return affine;
}

}  // namespace netfold
