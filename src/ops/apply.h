// Applying an operator: to what is known of its operands, or to their data.
//
// One rule gives every operator its meaning on encoded (float16 or quantized) tensors: operands are decoded to
// float32, the operator runs, and if it declares an `encoding`, its results are rounded into that. So an int8
// convolution is just a Conv with quantized operands and a declared encoding, and a kernel for it is a faster way to
// the same numbers. Operators with the trait kSeesStorage alone are exempt.
#pragma once

#include <optional>

#include "ops/op.h"
#include "ops/scratch.h"
#include "ops/tensor_type.h"

namespace netfold {

/// The encoded type that a node's float results are stored in, if any.
using Encoding = std::optional<ElementType>;

/// The types of the results, and their elements where those can be followed symbolically. Never their `constant`.
/// It checks everything that the kernel relies on, and throws ErrorCode::InvalidModel, or UnsupportedFeature for a
/// type that the kernel lacks. Given the data of every operand, it gives static shapes. Not for control flow.
std::vector<ValueInfo> inferResults(const Op& op, std::span<const ValueInfo* const> operands,
                                    const Encoding& encoding = {});

/// Runs the reference kernel into results that have the types which `inferResults` gave for these very operands.
/// Throws ErrorCode::InvalidInput for data that is wrong, such as an index out of range. No result may overlap an
/// operand, except that of a reshape. What it takes from the scratch, it gives back.
void runReference(const Op& op, std::span<const TensorView> operands, std::span<const TensorView> results,
                  Scratch& scratch);

/// Whether the operator only copies elements or pads them, and so can work on encoded ones as they are stored.
bool copiesElements(const Op& op);
/// Of such an operator: how many of its leading operands hold those elements.
size_t dataOperandCount(const Op& op, size_t operandCount);

/// Infers, allocates and runs.
std::vector<Tensor> evaluate(const Op& op, std::span<const Tensor> operands, const Encoding& encoding = {});

}  // namespace netfold
