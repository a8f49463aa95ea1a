#include "onnx/import/known_values.h"

#include <algorithm>

#include "base/encoding.h"
#include "ops/shaping.h"
#include "ops/transposed.h"

namespace netfold::onnx::importer {
namespace {

/// The data of a value whose elements were all followed symbolically to numbers.
std::optional<Tensor> followedData(const Value* value) {
  const std::optional<Shape> shape = value->type().staticShape();
  if (!shape || !value->info().elements) return std::nullopt;
  Ints numbers;
  for (const Dim& element : *value->info().elements) {
    if (!element.isStatic()) return std::nullopt;
    numbers.push_back(element.value());
  }
  return fromInts(value->type().element, *shape, numbers);
}

}  // namespace

void KnownValues::noteNode(const Node& node) {
  if (node.op().has(kControlFlow) || node.op().has(kRandom)) return;
  const bool hasKnownOperands =
      std::all_of(node.operands().begin(), node.operands().end(), [&](const Value* value) { return isKnown(value); });
  for (const Value* result : node.results()) {
    if (hasKnownOperands || followedData(result)) computable_.insert(result);
  }
}

void KnownValues::noteCapture(Value* inner, Value* outer) {
  if (!isKnown(outer)) return;
  computable_.insert(inner);
  captured_.emplace(inner, outer);
}

Values KnownValues::ingredientsOf(const Value* value) const {
  if (const auto capture = captured_.find(value); capture != captured_.end()) return {capture->second};
  const Node* node = value->producer();
  if (node == nullptr || ((node->is(ops::ShapeOf) || node->is(ops::Size)) && followedData(value))) return {};
  Values known = node->operands();
  std::erase_if(known, [&](const Value* operand) { return !isKnown(operand); });
  return known;
}

void KnownValues::compute(Value* value) {
  if (value->constant() != nullptr) {
    value->overridable = false;
    baked_.emplace(value, *value->constant());
  } else if (value->isInput()) {
    baked_.emplace(value, baked_.at(captured_.at(value)));
  } else if (const std::optional<Tensor> data = followedData(value)) {
    baked_.emplace(value, *data);
  } else {
    const Node& node = *value->producer();
    std::vector<Tensor> operands;
    for (const Value* operand : node.operands()) operands.push_back(baked_.at(operand));
    const std::vector<Tensor> results = evaluate(node.op(), operands, node.encoding());
    for (size_t i = 0; i < results.size(); ++i) baked_.emplace(node.result(i), results[i]);
  }
}

std::optional<Tensor> KnownValues::bake(Value* value) {
  if (!isKnown(value)) return std::nullopt;
  for (Values stack{value}; !stack.empty();) {
    Value* top = stack.back();
    const size_t height = stack.size();
    if (!baked_.contains(top)) {
      for (Value* ingredient : ingredientsOf(top)) {
        if (!baked_.contains(ingredient)) stack.push_back(ingredient);
      }
      if (stack.size() > height) continue;
      compute(top);
    }
    stack.pop_back();
  }
  return baked_.at(value);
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

}  // namespace netfold::onnx::importer
