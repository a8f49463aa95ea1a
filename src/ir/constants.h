// Reading operands that are constant. Each takes null, an absent operand, and gives nothing for it.
#pragma once

#include "ir/graph.h"

namespace netfold {

/// The elements of an unquantized integer or bool constant.
std::optional<Ints> constantInts(const Value* value);
/// The elements of a small integer tensor, if inference has followed them all. It need not be a constant yet.
std::optional<Ints> knownInts(const Value* value);
/// The real elements of a float, float16 or quantized constant.
std::optional<Floats> constantFloats(const Value* value);
/// The real value of such a constant that has exactly one element, whatever its rank.
std::optional<float> constantScalar(const Value* value);

}  // namespace netfold
