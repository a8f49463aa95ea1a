#pragma once

#include <algorithm>
#include <bitset>

#include "ops/op.h"
#include "ops/tensor_type.h"
#include "runtime/engine.h"
#include "runtime/epilogue.h"
#include "runtime/step.h"

namespace netfold::runtime {

/// All that a step is made from. Element types are final, but shapes, and even ranks, may be unknown.
/// Nothing in it outlives the making, except the engine.
struct NodeInfo {
  const Op& op;
  std::span<const ValueInfo* const> operands;
  std::span<const ValueInfo* const> results;
  const Epilogue& epilogue;
  Engine& engine;
  /// The kernel that measured fastest on a device like this one, or empty.
  std::string_view kernelHint;
  /// The first few operands whose constants nothing else reads, so that a step may pack them where they lie.
  std::bitset<3> expendable;

  bool has(size_t operand) const { return operand < operands.size(); }
  const ElementType& type(size_t operand) const { return operands[operand]->type.element; }
  const ElementType& resultType() const { return results[0]->type.element; }
  /// Null unless the operand is there and is a constant.
  const Tensor* constant(size_t operand) const {
    return has(operand) && operands[operand]->constant ? &*operands[operand]->constant : nullptr;
  }
  /// Whether the result is float32, and no operand or result is encoded.
  bool isAllFloat32() const { return resultType() == DType::Float32 && !hasEncodedTensors(); }
  bool hasEncodedTensors() const {
    const auto isEncoded = [](const ValueInfo* info) { return info->type.element.isEncoded(); };
    return std::any_of(operands.begin(), operands.end(), isEncoded) ||
           std::any_of(results.begin(), results.end(), isEncoded);
  }
  /// Whether the result has the first operand's type, and that has no scales along an axis.
  bool keepsStoredElements() const {
    return type(0) == resultType() && (!type(0).isQuantized() || type(0).quantization()->isPerTensor());
  }
  /// Whether, besides, no two elements share a byte.
  bool movesWholeBytes() const { return keepsStoredElements() && resultType().storage() != DType::Int4; }
  bool isConstantOrAbsent(size_t operand) const { return !has(operand) || constant(operand) != nullptr; }
};

using StepPointer = std::unique_ptr<Step>;

}  // namespace netfold::runtime
