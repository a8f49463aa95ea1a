#include "runtime/table.h"

#include <numeric>

#include "runtime/codec.h"

namespace netfold::runtime {

ByteTable tabulate(const Op& op, std::vector<TensorView> operands, size_t varying, const ElementType& resultType) {
  ByteTable bytes{};
  ByteTable table{};
  std::iota(bytes.begin(), bytes.end(), 0);
  operands[varying].shape = {std::ssize(bytes)};
  operands[varying].bytes = bytes.data();
  const TensorView result{resultType, operands[varying].shape, table.data()};
  Scratch scratch;
  runReference(op, operands, {&result, 1}, scratch);
  return table;
}

std::optional<size_t> tabulatedOperandOf(const Node& node) {
  if (!node.op.has(kElementwise) || !byteCodingOf(node.resultType())) return std::nullopt;
  std::optional<size_t> varying;
  for (size_t i = 0; i < node.operands.size(); ++i) {
    const Tensor* constant = node.constant(i);
    const bool hasOneScale = !node.type(i).isQuantized() || node.type(i).quantization()->isPerTensor();
    if (constant != nullptr && constant->count() == 1 && hasOneScale) continue;
    if (varying || !byteCodingOf(node.type(i))) return std::nullopt;
    varying = i;
  }
  return varying;
}

ByteTable tabulate(const Node& node) {
  std::vector<TensorView> operands(node.operands.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    operands[i].type = node.type(i);
    if (const Tensor* constant = node.constant(i)) operands[i].bytes = constant->view().bytes;
  }
  return tabulate(node.op, operands, *tabulatedOperandOf(node), node.resultType());
}

}  // namespace netfold::runtime
