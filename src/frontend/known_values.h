#pragma once

#include <map>
#include <unordered_map>
#include <unordered_set>

#include "ir/graph.h"

namespace netfold::frontend {

/// The values that are the same in every run. A model may compute a bound, a scale or an axis with nodes, where the IR
/// wants an attribute. Those are evaluated on demand, and the rest is left to constant folding.
class KnownValues {
 public:
  void noteNode(const Node& node);
  /// A region's input that stands for a value outside it.
  void noteCapture(Value* inner, Value* outer);

  bool isKnown(const Value* value) const { return value->constant() != nullptr || computable_.contains(value); }
  /// The data of a known value. The overridable constants that went into it cease to be so.
  std::optional<Tensor> evaluate(Value* value);

  /// Keeps the encoding, and is done once for a tensor that several nodes share.
  Tensor transposed(const Tensor& tensor, const Ints& perm);

 private:
  /// What must be evaluated first.
  Values dependenciesOf(const Value* value) const;
  void compute(Value* value);

  std::unordered_set<const Value*> computable_;
  std::unordered_map<const Value*, Value*> captured_;
  std::unordered_map<const Value*, Tensor> data_;
  std::map<std::pair<const uint8_t*, Ints>, std::pair<Tensor, Tensor>> transposed_;
};

}  // namespace netfold::frontend
