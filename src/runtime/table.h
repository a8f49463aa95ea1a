// Functions of one byte, as tables.
#pragma once

#include <array>

#include "ops/apply.h"
#include "runtime/graph.h"

namespace netfold::runtime {

using ByteTable = std::array<uint8_t, 256>;

/// What the reference kernel of an elementwise operator gives for each stored byte of `operands[varying]`, of which
/// only the type counts. The other operands are scalars.
ByteTable tabulate(const Op& op, std::vector<TensorView> operands, size_t varying, const ElementType& resultType);

/// The operand that alone decides each byte of an elementwise node's result, if there is one.
std::optional<size_t> tabulatedOperandOf(const Node& node);
/// For a node that has such an operand.
ByteTable tabulate(const Node& node);

}  // namespace netfold::runtime
