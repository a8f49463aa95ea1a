#include "format/writer/importer.h"

#include "base/error.h"
#include "format/reader/reader.h"

namespace netfold {
namespace {

std::unique_ptr<Graph> importGraph(const format::Graph& stored, std::span<const ValueInfo> inputs);

Regions importRegions(const format::Node& stored, const Values& operands) {
  Regions regions;
  for (const format::Graph& region : stored.regions) {
    // A region's inputs line up with the node's last operands.
    std::vector<ValueInfo> inputs;
    for (const Value* operand : std::span(operands).last(region.inputs.size()))
      inputs.push_back({{operand->type().element}});
    regions.push_back(importGraph(region, inputs));
  }
  return regions;
}

std::unique_ptr<Graph> importGraph(const format::Graph& stored, std::span<const ValueInfo> inputs) {
  auto graph = std::make_unique<Graph>();
  Values values;
  for (const format::Input& input : stored.inputs) {
    values.push_back(graph->addInput(input.name, inputs[values.size()].type));
    values.back()->defaultValue = input.defaultValue;
  }
  for (const format::Constant& constant : stored.constants) {
    values.push_back(graph->addConstant(constant.tensor, constant.name));
    values.back()->overridable = constant.overridable;
  }
  for (const format::Node& storedNode : stored.nodes) {
    Values operands;
    for (const format::ValueId id : storedNode.operands) operands.push_back(values[id]);
    Node* node = graph->insert(nullptr, storedNode.op, operands,
                               {storedNode.encoding, importRegions(storedNode, operands), Sources(storedNode.sources)});
    node->hints = storedNode.hints;
    if (node->resultCount() != storedNode.resultNames.size()) {
      fail(ErrorCode::InvalidModel, "a ", storedNode.op.name(), " node in the file has the wrong number of results");
    }
    for (size_t i = 0; i < node->resultCount(); ++i) {
      node->result(i)->name = storedNode.resultNames[i];
      values.push_back(node->result(i));
    }
  }
  for (const format::ValueId id : stored.outputs) graph->addOutput(values[id]);
  return graph;
}

}  // namespace

Model importNfm(const Buffer& file) {
  format::File contents = format::read(file);
  Model model{.metadata = std::move(contents.metadata), .passes = std::move(contents.passes)};
  for (const format::Method& stored : contents.methods) {
    std::vector<ValueInfo> inputs;
    for (const format::Input& input : stored.graph.inputs) inputs.push_back({input.type});
    Method method{stored.name, importGraph(stored.graph, inputs)};
    for (const format::Output& output : stored.outputs) method.outputNames.push_back(output.name);
    method.state = stored.state;
    model.methods.push_back(std::move(method));
  }
  return model;
}

}  // namespace netfold
