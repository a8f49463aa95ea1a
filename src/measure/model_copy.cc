#include "measure/model_copy.h"

#include <algorithm>

#include "base/text.h"

namespace netfold {
namespace {

/// An input cannot be declared with an expression for a size.
TensorType withoutSymbols(TensorType type) {
  if (!type.dims) return type;
  for (Dim& dim : *type.dims) {
    if (!dim.isStatic()) dim = Dim::unknown();
  }
  return type;
}

}  // namespace

ModelCopy::ModelCopy(const Model& original) : model(original.clone()) {
  for (size_t i = 0; i < model.methods.size(); ++i) pair(*original.methods[i].graph, *model.methods[i].graph);
}

ModelCopy::ModelCopy(std::span<Node* const> nodes, const Values& inputs) {
  model.methods.push_back({std::string(Model::kDefaultMethod), std::make_unique<Graph>()});
  for (size_t i = 0; i < inputs.size(); ++i) {
    values_[inputs[i]] = graph().addInput(concat(i), withoutSymbols(inputs[i]->type()));
  }
  for (const Node* node : nodes) {
    Values operands;
    for (const Value* operand : node->operands()) {
      operands.push_back(operand->constant() != nullptr ? graph().addConstant(*operand->constant()) : of(operand));
    }
    NodeOptions options{.encoding = node->encoding(), .sources = node->sources};
    for (const auto& region : node->regions()) options.regions.push_back(region->clone());
    pair(*node, *graph().insert(nullptr, node->op(), operands, std::move(options)));
  }
}

void ModelCopy::tap(const Values& originals) {
  std::vector<std::string>& names = model.methods[0].outputNames;
  for (const Value* original : originals) {
    std::string name = concat("tap:", names.size());
    while (std::find(names.begin(), names.end(), name) != names.end()) name += '\'';
    graph().addOutput(of(original));
    names.push_back(std::move(name));
  }
}

void ModelCopy::pair(const Graph& original, const Graph& copy) {
  const Values inputs = original.inputs();
  const Values copiedInputs = copy.inputs();
  for (size_t i = 0; i < inputs.size(); ++i) values_[inputs[i]] = copiedInputs[i];
  Node* copied = copy.firstNode();
  for (const Node* node = original.firstNode(); node != nullptr; node = node->next(), copied = copied->next()) {
    pair(*node, *copied);
  }
}

void ModelCopy::pair(const Node& original, Node& copy) {
  nodes_[&original] = &copy;
  for (size_t i = 0; i < original.resultCount(); ++i) values_[original.result(i)] = copy.result(i);
  for (size_t i = 0; i < original.regions().size(); ++i) pair(*original.regions()[i], *copy.regions()[i]);
}

}  // namespace netfold
