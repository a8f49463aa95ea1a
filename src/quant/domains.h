// A logarithm, a root and a division are defined for some numbers only, and models keep to those by construction: a
// sum of squares, weights that are never negative, a tiny offset. Rounding must not undo that, for any input.
#pragma once

#include <unordered_map>

#include "ir/graph.h"

namespace netfold::quant {

/// What a node must forgo, so that such an operator after it stays within its domain. Each includes the one before.
enum class Guard : uint8_t {
  None,
  /// Its result is not rounded.
  FloatResult,
  /// Nor is its operand or its bias. Its weights go to the nearest level, which keeps their signs.
  FloatArithmetic,
  /// Nor are its weights.
  FloatWeights,
};

struct Guards {
  /// Whether any operator has such a domain, and an operand that is computed.
  bool anyDomain = false;
  std::unordered_map<const Node*, Guard> byNode;

  /// Adds those of a graph and its regions.
  void find(const Graph& graph);
  Guard of(const Node* node) const;
};

}  // namespace netfold::quant
