#include "onnx/export/narrow_types.h"

#include <unordered_set>

#include "ir/builder.h"
#include "ops/binary.h"
#include "ops/convert.h"

namespace netfold::onnx::out {
namespace {

const std::unordered_set<std::string_view> kLackBools = {"ArgMax", "ArgMin",      "Greater", "GreaterOrEqual",
                                                         "Less",   "LessOrEqual", "TopK",    "Where"};
const std::unordered_set<std::string_view> kLackBytes = {"CumSum", "MatMul",     "Neg",        "NonZero",   "Pow",
                                                         "Range",  "ReduceMean", "ReduceProd", "ReduceSum", "Relu"};

/// Where's condition stays as it is.
size_t firstDataOperand(const Node& node) { return node.is(ops::Where) ? 1 : 0; }

bool needsWidening(const Node& node) {
  const Value* data = node.operand(firstDataOperand(node));
  if (data == nullptr) return false;
  const ElementType& type = data->type().element;
  if (type == DType::Bool) return kLackBools.contains(node.op().name());
  return (type == DType::Int8 || type == DType::UInt8) && kLackBytes.contains(node.op().name());
}

void widen(Graph& graph, Node* node) {
  Builder builder(graph);
  builder.insertBefore(node);
  builder.setSources(node->sources);
  const auto cast = [&](Value* value, DType to) {
    return value->dtype() == to ? value : builder.add(ops::Cast({to}), {value});
  };
  Values operands = node->operands();
  const DType narrow = operands[firstDataOperand(*node)]->dtype();
  for (size_t i = firstDataOperand(*node); i < operands.size(); ++i) {
    if (operands[i]->dtype() == narrow) operands[i] = cast(operands[i], DType::Int32);
  }
  const Node* wide = builder.addNode(node->op(), operands);
  for (size_t i = 0; i < node->resultCount(); ++i) {
    Value* result = cast(wide->result(i), node->result(i)->dtype());
    while (!node->result(i)->uses().empty()) graph.redirect(node->result(i)->uses().back(), result);
  }
  graph.erase(node);
}

}  // namespace

void widenNarrowTypes(Graph& graph) {
  for (Graph* nested : nestedGraphs(graph)) {
    for (Node* node : nested->nodes()) {
      if (needsWidening(*node)) widen(*nested, node);
    }
  }
}

}  // namespace netfold::onnx::out
