#include "pipeline/layer_precision.h"

#include "ops/convert.h"
#include "ops/indexing.h"
#include "ops/matrix.h"
#include "quant/network.h"
#include "quant/transform/rounding.h"

namespace netfold {
namespace {

using quant::Precision;

/// The constant that a value is a conversion or a rearrangement of, or null.
const Tensor* storedAs(const Value* value) {
  while (value != nullptr && value->producer() != nullptr) {
    const Node& node = *value->producer();
    const bool converts = node.isAnyOf(ops::Quantize, ops::Dequantize, ops::Cast, ops::Reinterpret);
    if (!converts && !copiesFirstOperand(node)) return nullptr;
    value = node.operand(0);
  }
  return value != nullptr ? value->constant() : nullptr;
}

/// Null if the node has no weights.
const Tensor* weightsOf(const Node& node) {
  if (node.resultCount() == 0 || node.result()->type().element.decoded() != DType::Float32) return nullptr;
  const Tensor* first = storedAs(node.operand(0));
  if (node.is(ops::Gather)) {
    return first != nullptr && quant::isEmbeddingTable(*first) && !holdsAngles(node.result()) ? first : nullptr;
  }
  if (node.is(ops::MatMul) && first != nullptr) return first;
  return node.has(kWeighted) || node.has(kRecurrent) || node.is(ops::MatMul) ? storedAs(node.operand(1)) : nullptr;
}

/// Whether the type holds bytes with one scale, or with one for each index along the axis.
bool isBytes(const ElementType& type, std::optional<int32_t> axis = {}) {
  const Quantization* quantization = type.quantization();
  if (quantization == nullptr || bitsOf(type.storage()) != 8 || quantization->blockSize > 0) return false;
  return quantization->isPerTensor() || quantization->axis == axis;
}

/// Whether a Linear's weights have blocks along their rows that its kernels take.
bool isInBlocks(const ElementType& type) {
  const Quantization* quantization = type.quantization();
  return quantization != nullptr && quantization->axis == 1 && quantization->blockSize > 0 &&
         quantization->blockSize % quant::kInt4Block == 0;
}

std::optional<Precision> integerArithmeticOf(const Node& node) {
  const bool isMatrix =
      node.is(ops::MatMul) && storedAs(node.operand(1)) != nullptr && node.operand(1)->type().hasRank(2);
  if (!node.has(kWeighted) && !isMatrix) return std::nullopt;
  if (node.operand(2) != nullptr && storedAs(node.operand(2)) == nullptr) return std::nullopt;

  const ElementType& input = node.operand(0)->type().element;
  const ElementType& result = node.result()->type().element;
  const ElementType& weights = node.operand(1)->type().element;
  const bool hasByteWeights = isBytes(weights, isMatrix ? 1 : 0);
  if (hasByteWeights && isBytes(input) &&
      (isBytes(result) || (result == DType::Float32 && quant::givesFloatsFromInt8(node)))) {
    return Precision::Int8;
  }
  const bool isDynamic = node.is(ops::Linear) && node.attrs(ops::Linear).dynamicInt8;
  if (!isDynamic || input != DType::Float32 || result != DType::Float32) return std::nullopt;
  if (isInBlocks(weights)) return weights.storage() == DType::Int4 ? Precision::Int4 : Precision::Dynamic;
  return hasByteWeights ? std::optional(Precision::Dynamic) : std::nullopt;
}

}  // namespace

std::optional<Precision> precisionOf(const Node& node) {
  const Tensor* weights = weightsOf(node);
  if (weights == nullptr) return std::nullopt;
  if (const std::optional<Precision> integer = integerArithmeticOf(node)) return integer;
  switch (bitsOf(weights->dtype())) {
    case 4: return Precision::Int4Weights;
    case 8: return Precision::Int8Weights;
    case 16: return Precision::Float16;
    default: return Precision::Float;
  }
}

}  // namespace netfold
