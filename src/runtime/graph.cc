#include "runtime/graph.h"

#include <algorithm>

#include "ops/convert.h"

namespace netfold::runtime {

void Value::release() {
  if (!isConstant || --uses > 0) return;
  constant.reset();
  const Quantization* quantization = type.element.quantization();
  if (quantization != nullptr && quantization->blockSize > 0) type.element = ElementType::perTensor(type.dtype(), 1, 0);
}

bool Node::hasEncodedTensors() const {
  const auto isEncoded = [](const Value* value) { return value->type.element.isEncoded(); };
  return std::any_of(operands.begin(), operands.end(), isEncoded) ||
         std::any_of(results.begin(), results.end(), isEncoded);
}

bool Node::keepsStoredElements() const {
  return type(0) == resultType() && (!type(0).isQuantized() || type(0).quantization()->isPerTensor());
}

bool Node::isAlias() const {
  if (op.is(ops::Reinterpret)) return type(0).storage() == resultType().storage();
  return op.has(kReshapes) && results.size() == 1 && keepsStoredElements();
}

bool givesConstants(const Op& op, Infos operands) {
  const auto isConstant = [](const ValueInfo* operand) { return operand->constant.has_value(); };
  return !op.has(kRandom) && std::all_of(operands.begin(), operands.end(), isConstant);
}

std::vector<ValueInfo> inferGroup(const Group& group, Infos operands) {
  const Node& first = group.first();
  std::vector<ValueInfo> results = inferResults(first.op, operands.first(first.operands.size()), first.encoding);
  for (const Node& node : std::span(group.nodes).subspan(1)) {
    // An epilogue keeps the shape. Any other node has constants for all operands but its first.
    if (node.isInEpilogue) {
      results[0].type.element = node.resultType();
      continue;
    }
    std::vector<const ValueInfo*> chained(node.operands.begin(), node.operands.end());
    chained[0] = results.data();
    try {
      results = inferResults(node.op, chained, node.encoding);
    } catch (const Error& error) {
      throw node.blame(error);
    }
  }
  return results;
}

}  // namespace netfold::runtime
