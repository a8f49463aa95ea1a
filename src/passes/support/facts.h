// What several passes ask about values and nodes. A true answer holds in every run.
#pragma once

#include "ir/op_facts.h"

namespace netfold::passes {

/// Whether operators see it as float32, however it is stored.
inline bool isReal(const Value* value) { return value->type().element.decoded() == DType::Float32; }
inline bool hasSameElements(const Value* a, const Value* b) { return a->type().element == b->type().element; }
/// Of a node that moves its first operand's data: whether the numbers come through unrounded.
bool movesExactly(const Node& node);

/// Whether the value is an unquantized constant whose elements all equal `number`.
bool isFilledWith(const Value* value, double number);

/// Whether broadcasting these sizes against `type` gives the shape of `type`, in any run that does not fail.
bool fitsWithin(const Dims& dims, const TensorType& type);
bool fitsWithin(const Value* value, const TensorType& type);
std::optional<size_t> rankOf(const Value* value);
/// Whether an axis, which may count from the end, is the value's last.
bool isLastAxis(int64_t axis, const Value* value);

/// The operator, which must be able to fuse one, with that clamp.
Op withClamp(const Op& op, const ops::Clamp& clamp);
/// The Relu or Clip that does the clamp.
Op clampOp(const ops::Clamp& clamp);

}  // namespace netfold::passes
