#include "frontend/known_values.h"

#include <algorithm>

#include "frontend/values.h"
#include "ops/shaping.h"
#include "ops/transposed.h"

namespace netfold::frontend {

void KnownValues::noteNode(const Node& node) {
  if (node.has(kControlFlow) || node.has(kRandom)) return;
  const bool hasKnownOperands =
      std::all_of(node.operands().begin(), node.operands().end(), [&](const Value* value) { return isKnown(value); });
  for (const Value* result : node.results()) {
    if (hasKnownOperands || inferredData(result)) computable_.insert(result);
  }
}

void KnownValues::noteCapture(Value* inner, Value* outer) {
  if (!isKnown(outer)) return;
  computable_.insert(inner);
  captured_.emplace(inner, outer);
}

Values KnownValues::dependenciesOf(const Value* value) const {
  if (const auto capture = captured_.find(value); capture != captured_.end()) return {capture->second};
  const Node* node = value->producer();
  if (node == nullptr || (node->isAnyOf(ops::ShapeOf, ops::Size) && inferredData(value))) return {};
  Values known = node->operands();
  std::erase_if(known, [&](const Value* operand) { return !isKnown(operand); });
  return known;
}

void KnownValues::compute(Value* value) {
  if (value->constant() != nullptr) {
    value->overridable = false;
    data_.emplace(value, *value->constant());
  } else if (value->isInput()) {
    data_.emplace(value, data_.at(captured_.at(value)));
  } else if (const std::optional<Tensor> data = inferredData(value)) {
    data_.emplace(value, *data);
  } else {
    const Node& node = *value->producer();
    std::vector<Tensor> operands;
    for (const Value* operand : node.operands()) operands.push_back(data_.at(operand));
    const std::vector<Tensor> results = netfold::evaluate(node.op(), operands, node.encoding());
    for (size_t i = 0; i < results.size(); ++i) data_.emplace(node.result(i), results[i]);
  }
}

std::optional<Tensor> KnownValues::evaluate(Value* value) {
  if (!isKnown(value)) return std::nullopt;
  Values stack{value};
  while (!stack.empty()) {
    Value* top = stack.back();
    const size_t height = stack.size();
    if (!data_.contains(top)) {
      for (Value* dependency : dependenciesOf(top)) {
        if (!data_.contains(dependency)) stack.push_back(dependency);
      }
      if (stack.size() > height) continue;
      compute(top);
    }
    stack.pop_back();
  }
  return data_.at(value);
}

Tensor KnownValues::transposed(const Tensor& tensor, const Ints& perm) {
  const std::pair key(tensor.buffer().data(), perm);
  if (const auto done = transposed_.find(key); done != transposed_.end() && done->second.first == tensor) {
    return done->second.second;
  }
  Tensor result = netfold::transposed(tensor, perm);
  transposed_.insert_or_assign(key, std::pair(tensor, result));
  return result;
}

}  // namespace netfold::frontend
