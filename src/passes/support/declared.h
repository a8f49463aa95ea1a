// Sizes as the model's author named them. Sizes of one name are meant to be equal, but nothing checks that. So these
// only tell what a part of a graph is for, and a rewrite that asks them must be right, or fail, whatever the sizes are.
#pragma once

#include <algorithm>

#include "passes/support/facts.h"

namespace netfold::passes {

inline TensorType declaredTypeOf(const Value* value) {
  TensorType type = value->type();
  if (type.dims) std::ranges::transform(*type.dims, type.dims->begin(), &Dim::asDeclared);
  return type;
}

/// Empty if the rank is unknown.
inline Dims declaredDimsOf(const Value* value) { return declaredTypeOf(value).dims.value_or(Dims{}); }

/// Whether anything suggests that broadcasting `operand` against these sizes changes them.
inline bool seemsToWiden(const Value* operand, const Dims& target) {
  std::optional<Dims> dims = declaredTypeOf(operand).dims;
  if (!dims || dims->size() > target.size()) return true;
  for (size_t back = 1; back <= dims->size(); ++back) {
    Dim& size = (*dims)[dims->size() - back];
    if (size.isUnknown() && target[target.size() - back] != 1) size = 1;
  }
  return !fitsWithin(*dims, {{}, target});
}

}  // namespace netfold::passes
