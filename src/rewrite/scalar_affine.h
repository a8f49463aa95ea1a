#pragma once

#include "ir/graph.h"

namespace netfold {

/// What a node computes, but for its fused clamp, if that is operand * scale + shift for two numbers.
struct ScalarAffine {
  Value* operand;
  double scale = 1;
  double shift = 0;
  /// The number that the node reads, if any.
  const Value* constant = nullptr;
};

/// Of a float Neg, or an Add, Sub, Mul or Div with a one-element constant that leaves the operand's shape as it is.
std::optional<ScalarAffine> scalarAffineOf(const Node& node);

}  // namespace netfold
