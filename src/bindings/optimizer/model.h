// Describing a model, and optimizing it.
#pragma once

#include "base/encoding.h"
#include "bindings/tensors.h"
#include "ir/text/printer.h"
#include "pipeline/optimize.h"
#include "pipeline/signature.h"
#include "pipeline/summary.h"

namespace netfold::js {

inline std::vector<Port> inputPortsOf(const Method& method) {
  std::vector<Port> ports;
  for (const Value* input : method.graph->inputs()) {
    ports.push_back({input->name, input->type(), input->defaultValue.has_value()});
  }
  ports.resize(ports.size() - method.hiddenCount());
  return ports;
}

inline std::vector<Port> outputPortsOf(const Method& method) {
  std::vector<Port> ports;
  for (const Value* output : method.graph->outputs())
    ports.push_back({method.outputNames[ports.size()], output->type()});
  ports.resize(ports.size() - method.hiddenCount());
  return ports;
}

struct ModelInfo : Info {
  std::vector<std::string> passes;
  std::vector<std::string> warnings;

  void fields(auto& field) {
    Info::fields(field);
    field("passes", passes);
    field("warnings", warnings);
  }
};

inline ModelInfo infoOf(const Model& model) {
  Info info{.inputs = inputPortsOf(model.method()),
            .outputs = outputPortsOf(model.method()),
            .metadata = model.metadata,
            .state = model.method().state};
  for (const Method& method : model.methods) info.methods.push_back(method.name);
  return {std::move(info), model.passes, model.warnings};
}

enum class ValueKind : uint8_t { Input, Constant, Result };
inline std::span<const std::string_view> namesOf(ValueKind) {
  static constexpr std::string_view kNames[] = {"input", "constant", "result"};
  return kNames;
}

struct ValueSummary {
  ValueKind kind;
  std::string name;
  TensorType type;
  std::optional<size_t> bytes;
  std::optional<std::variant<Floats, Ints>> elements;

  void fields(auto& field) {
    field("kind", kind);
    field("name", name);
    field("type", type.dtype());
    listType(type, field);
    field("bytes", bytes);
    field("elements", elements);
  }
};

inline ValueSummary summaryOfValue(const Value& value) {
  constexpr size_t kMaxListedElements = 8;
  const Tensor* constant = value.constant();
  if (constant == nullptr) return {value.isInput() ? ValueKind::Input : ValueKind::Result, value.name, value.type()};
  ValueSummary summary{ValueKind::Constant, value.name, value.type(), constant->view().byteSize()};
  if (constant->count() > kMaxListedElements) return summary;
  if (constant->type().decoded() == DType::Float32) {
    summary.elements = toFloats(*constant);
  } else {
    summary.elements = toInts(*constant);
  }
  return summary;
}

struct PortSummary : PortInfo {
  size_t value;

  void fields(auto& field) {
    PortInfo::fields(field);
    field("value", value);
  }
};

struct MethodSummary {
  std::string method;
  std::vector<NodeSummary> nodes;
  Totals totals;
  std::vector<PortSummary> inputs;
  std::vector<PortSummary> outputs;
  std::vector<ValueSummary> values;

  void fields(auto& field) {
    field("method", method);
    field("inputs", inputs);
    field("outputs", outputs);
    field("nodes", nodes);
    field("values", values);
    field("totals", totals);
  }
};

inline MethodSummary summaryOf(const Model& model, std::string methodName) {
  const Method& method = model.method(methodName);
  auto [graph, values, nodes, totals] = summarize(*method.graph);
  MethodSummary summary{method.name, std::move(nodes), std::move(totals)};
  for (const Port& port : inputPortsOf(method)) summary.inputs.push_back({{port}, graph.inputs[summary.inputs.size()]});
  for (const Port& port : outputPortsOf(method)) {
    summary.outputs.push_back({{port}, graph.outputs[summary.outputs.size()]});
  }
  for (const Value* value : values) summary.values.push_back(summaryOfValue(*value));
  return summary;
}

inline std::string textOf(const Model& model, size_t maxElements) { return print(model, {.maxElements = maxElements}); }

inline Model withMetadata(const Model& model, std::vector<std::pair<std::string, std::string>> entries) {
  Model copy = model.clone();
  for (auto& [key, value] : entries) copy.metadata[key] = std::move(value);
  return copy;
}

inline Model withState(const Model& model, GivenPairs given) {
  std::vector<StatePair> pairs;
  for (auto& [input, output] : given) pairs.push_back({std::move(input), std::move(output)});
  Model copy = model.clone();
  declareState(copy, std::move(pairs));
  return copy;
}

inline Optimized optimizeModel(const Model& model, OptimizeOptions options) { return optimize(model, options); }

}  // namespace netfold::js
