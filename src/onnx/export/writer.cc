#include "onnx/export/writer.h"

#include <algorithm>

#include "ir/op_facts.h"
#include "onnx/declared_rank.h"
#include "onnx/export/blocks.h"
#include "onnx/export/operators.h"
#include "ops/convert.h"

namespace netfold::onnx::out {
namespace {

/// Whether the model takes, gives and stores only halves, and so was made to compute in them.
bool isFloat16Throughout(const Graph& graph) {
  bool hasHalves = false;
  for (const Values& values : {graph.inputs(), graph.outputs(), graph.constants()}) {
    for (const Value* value : values) {
      if (value->dtype() == DType::Float32 || value->type().element.isQuantized()) return false;
      hasHalves = hasHalves || value->dtype() == DType::Float16;
    }
  }
  const std::vector<Node*> nodes = graph.nodes();
  return hasHalves && std::all_of(nodes.begin(), nodes.end(), [](const Node* node) {
           return (node->has(kMovesData) || node->has(kSafeInFloat16)) && !node->result()->type().element.isQuantized();
         });
}

/// On x86 processors without VNNI, onnxruntime's products with signed weights saturate, which costs points of accuracy.
/// With unsigned ones they are exact. Values stay signed where their codes are seen, by the caller or by a node.
void chooseSigns(Graph& root, ModelState& state) {
  const auto isSigned = [](const Value* value) {
    return value->type().element.isQuantized() && value->dtype() == DType::Int8;
  };
  bool showsCodes = false;
  for (const Values& ports : {root.inputs(), root.outputs()}) {
    showsCodes = showsCodes || std::any_of(ports.begin(), ports.end(), isSigned);
  }
  for (const Graph* graph : nestedGraphs(root)) {
    for (const Node* node : graph->nodes()) {
      if (node->has(kWeighted) && node->operand(0)->type().element.isQuantized()) state.hasUnsignedWeights = true;
      if (node->is(ops::Reinterpret) && (isSigned(node->operand(0)) || isSigned(node->result()))) showsCodes = true;
    }
  }
  state.hasUnsignedValues = state.hasUnsignedWeights && !showsCodes;
}

std::optional<Dims> declaredDims(const std::map<std::string, std::string>& metadata, std::string_view output) {
  const auto entry = metadata.find(declaredRankKey(output));
  if (entry == metadata.end()) return std::nullopt;
  for (size_t rank = 0; rank <= kMaxRank; ++rank) {
    if (entry->second == concat(rank)) return Dims(rank, Dim::unknown());
  }
  return std::nullopt;
}

/// ONNX needs unique names, so an output that is named like an input is renamed, unless it is that input.
Names outputNamesOf(const Method& method, std::unordered_set<std::string>& taken) {
  Names names = method.outputNames;
  for (const Value* input : method.graph->inputs()) {
    for (size_t i = 0; i < names.size(); ++i) {
      if (names[i] != input->name || method.graph->outputs()[i] == input) continue;
      while (!taken.insert(names[i]).second) names[i] += "_out";
    }
  }
  return names;
}

}  // namespace

Buffer writeOnnx(const Method& method, const std::map<std::string, std::string>& metadata) {
  const Graph& graph = *method.graph;
  ModelState state{.floatType = isFloat16Throughout(graph) ? DType::Float16 : DType::Float32};
  chooseSigns(*method.graph, state);
  state.multipliesInt4 = std::ranges::any_of(nestedGraphs(*method.graph), [](const Graph* nested) {
    return std::ranges::any_of(nested->nodes(), [](const Node* node) { return multipliesInt4(*node); });
  });
  state.valueNames.insert(method.outputNames.begin(), method.outputNames.end());
  for (const Value* input : graph.inputs()) state.valueNames.insert(input->name);
  const Names outputNames = outputNamesOf(method, state.valueNames);

  GraphWriter writer(state, method.name);
  for (const Value* input : graph.inputs()) writer.addInput(*input, input->name);
  writeNodes(graph, writer);
  GraphMessage message = writer.finish(graph.outputs(), outputNames);
  for (auto& [name, type] : message.outputs) {
    if (!type.dims) type.dims = declaredDims(metadata, name);
  }
  return serialize(message, metadata);
}

}  // namespace netfold::onnx::out
