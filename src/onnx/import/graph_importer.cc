#include "onnx/import/graph_importer.h"

#include <algorithm>
#include <set>

#include "onnx/import/doubles.h"
#include "onnx/import/input_types.h"
#include "onnx/import/old_opsets.h"
#include "onnx/import/ordering.h"
#include "onnx/import/wide_types.h"
#include "onnx/mappings/mapping.h"
#include "ops/convert.h"

namespace netfold::onnx::importer {
namespace {

int64_t checkedOpset(const Opsets& opsets, int64_t otherwise) {
  const auto found = opsets.find("");
  if (found == opsets.end()) return otherwise;
  const int64_t opset = found->second;
  if (opset < kOldestOpset || opset > kNewestOpset) {
    refuse("the model uses ONNX opset ", opset, ", and netfold reads opsets ", kOldestOpset, " to ", kNewestOpset,
           "; export it for one of those, or convert it with onnx.version_converter");
  }
  return opset;
}

/// Quoted only where a file could otherwise put words in our mouth.
std::string printable(const std::string& type) {
  const bool isPlain = !type.empty() && std::all_of(type.begin(), type.end(), [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '.' || c == ':' || c == '-';
  });
  return isPlain ? type : quote(type);
}

/// A result has the declared type of the first input that is computed in the same type.
DataType inferDeclared(const Value* result, const Bindings& inputs) {
  if (result->dtype() == DType::Float16) return DataType::Float16;
  for (const Binding& input : inputs) {
    if (input.value != nullptr && computedType(input.value) == computedType(result)) return input.declared;
  }
  return dataTypeOf(computedType(result));
}

/// Gives a result its name. One that has another already is copied, so that both names stay.
Value* named(Context& c, Value* value, std::string name) {
  if (!value->name.empty() || value->isInput()) {
    value = fixedData(value) != nullptr ? c.constant(*value->constant()) : c.add(ops::Identity(), {value});
  }
  value->name = std::move(name);
  return value;
}

void defineOutputs(Context& c, Bindings results) {
  results.resize(c.outputCount());
  for (size_t index = 0; index < results.size(); ++index) {
    const std::string_view name = c.node().outputs[index];
    Binding& result = results[index];
    if (name.empty()) continue;
    if (result.value != nullptr) {
      if (result.declared == DataType::Undefined) result.declared = inferDeclared(result.value, c.bindings());
      result.value = named(c, result.value, concat(c.scope().frame().prefix, name));
    } else if (!result.sequence && c.wants(index)) {
      refuse("its output ", index, " (", quote(name), ") is not supported");
    }
    c.scope().define(name, std::move(result));
  }
}

/// Drops the plain views of quantized values that only other quantized operators went on to read.
void eraseUnreadViews(Graph& root) {
  for (Graph* graph : nestedGraphs(root)) {
    for (Node* node : graph->nodes()) {
      if (!node->is(ops::Reinterpret) || node->hasUses()) continue;
      if (node->operand(0)->name.empty()) node->operand(0)->name = node->result()->name;
      graph->erase(node);
    }
  }
}

/// `subject` names the value in errors.
Value* conformToType(Emitter& emit, Value* value, DType dtype, std::string_view subject) {
  if (ElementType(dtype).decoded() != computedType(value)) {
    failInvalid(subject, " is declared as ", dtype, ", but is computed as ", computedType(value));
  }
  if (value->type().element == dtype) return value;
  emit.setSources(value->producer() != nullptr ? value->producer()->sources : Sources(value->name));
  Value* converted = emit.decode(value);
  if (dtype == DType::Float16) converted = emit.add(ops::Cast({dtype}), {converted});
  if (value->producer() != nullptr) std::swap(value->name, converted->name);
  return converted;
}

}  // namespace

GraphImporter::GraphImporter(ModelProto& model, Files files) : model_(model), files_(files) {
  for (FunctionProto& function : model.functions) {
    functions_[{function.domain, function.name, function.overload}] = &function;
  }
}

FunctionProto* GraphImporter::functionFor(const NodeProto& node) const {
  const auto found = functions_.find({node.domain, node.opType, node.overload});
  return found == functions_.end() || findMapping(node) != nullptr ? nullptr : found->second;
}

void GraphImporter::checkOperators() {
  std::set<std::string> missing;
  std::string firstNode;
  std::set<const FunctionProto*> called;
  for (std::vector<GraphProto*> waiting{&model_.graph}; !waiting.empty();) {
    GraphProto* body = waiting.back();
    waiting.pop_back();
    forEachGraph(*body, [&](const GraphProto& graph) {
      for (const NodeProto& node : graph.nodes) {
        if (FunctionProto* function = functionFor(node)) {
          if (called.insert(function).second) waiting.push_back(&function->body);
        } else if (findMapping(node) == nullptr) {
          if (missing.empty()) firstNode = node.label();
          missing.insert(printable(node.qualifiedType()));
        }
      }
    });
  }
  if (missing.empty()) return;
  const std::string count = missing.size() == 1 ? "an operator" : concat(missing.size(), " operators");
  throw Error(ErrorCode::UnsupportedOperator,
              concat("the model needs ", count, " that netfold lacks: ", join(missing),
                     ". Export it without them; docs/operators.md lists those that netfold has"),
              firstNode);
}

Method GraphImporter::importMethod() {
  forEachGraph(model_, [&](const GraphProto& graph) {
    for (const NodeProto& node : graph.nodes) read_.insert(node.inputs.begin(), node.inputs.end());
    for (const ValueInfoProto& output : graph.outputs) read_.insert(output.name);
  });
  read_.erase("");
  if (model_.opsets.empty()) failInvalid("the model names no opset; the file may be cut short");
  if (model_.graph.outputs.empty()) failInvalid("the model has no outputs");

  Method method{std::string(Model::kDefaultMethod), std::make_unique<Graph>()};
  const Frame frame{.opset = checkedOpset(model_.opsets, kNewestOpset)};
  Scope scope(*method.graph, frame, 0);
  importInputs(scope);
  const Bindings results = importBody(model_.graph, scope);

  Emitter emit(*method.graph, known_);
  std::set<std::string_view> seen;
  for (size_t index = 0; index < results.size(); ++index) {
    const ValueInfoProto& output = model_.graph.outputs[index];
    if (!seen.insert(output.name).second) continue;
    method.graph->addOutput(importOutput(emit, results[index], output));
    method.outputNames.emplace_back(output.name);
  }
  eraseUnreadViews(*method.graph);
  method.graph->collectGarbage();
  return method;
}

void GraphImporter::importInputs(Scope& scope) {
  const GraphProto& graph = model_.graph;
  std::map<std::string_view, const TensorProto*> initializers;
  for (const TensorProto& initializer : graph.initializers) initializers[initializer.name] = &initializer;

  InputTypes types(graph.inputs);
  for (const ValueInfoProto& input : graph.inputs) {
    if (input.name.empty()) failInvalid("an input has no name");
    if (scope.defines(input.name)) failInvalid("two inputs are named ", quote(input.name));
    const auto initializer = initializers.find(input.name);
    if (initializer == initializers.end()) {
      scope.define(input.name, {scope.graph().addInput(std::string(input.name), types.typeOf(input)), input.type});
    } else if (isRead(input.name)) {
      const Binding constant = importTensor(*initializer->second, scope.graph());
      constant.value->name = input.name;
      constant.value->overridable = !isForeign(constant.declared);
      scope.define(input.name, constant);
    }
  }
}

Value* GraphImporter::importOutput(Emitter& emit, const Binding& binding, const ValueInfoProto& output) {
  const std::string subject = concat("the output ", quote(output.name));
  if (binding.value == nullptr) refuse(subject, " is not a tensor");
  DataType declared =
      output.type == DataType::Undefined || isForeign(binding.declared) ? binding.declared : output.type;
  if (binding.declared == DataType::Double) {
    try {
      checkFitsFloat32(binding);
    } catch (const Error& error) {
      refuse(subject, ": ", error.what());
    }
    departures_.noteDoubleOutput(output.name);
    declared = DataType::Float;
  } else if (binding.declared == DataType::String) {
    departures_.noteStringOutput(output.name);
    declared = DataType::Int64;
  }
  return conformToType(emit, binding.value, supportedType(declared, subject), subject);
}

Binding GraphImporter::importTensor(const TensorProto& proto, Graph& graph) {
  if (proto.type == DataType::String) {
    const Names strings = stringsOf(proto);
    departures_.noteStrings(strings);
    return {graph.addConstant(Tensor::of(Shape(proto.dims), countingUp(0, strings.size()))), DataType::String};
  }
  TensorData data = decodeTensor(proto, files_);
  if (data.declared == DataType::Double) return doubleConstant(graph, data.tensor.shape(), std::move(data.doubles));
  return {graph.addConstant(data.tensor), data.declared};
}

Bindings GraphImporter::importBody(const GraphProto& graph, Scope& scope) {
  for (const TensorProto& initializer : graph.initializers) {
    if (!isRead(initializer.name) || scope.defines(initializer.name)) continue;
    const Binding constant = importTensor(initializer, scope.graph());
    constant.value->name = concat(scope.frame().prefix, initializer.name);
    scope.define(initializer.name, constant);
  }
  for (const NodeProto* node : sortedNodes(graph)) importNode(*node, scope);

  Bindings outputs;
  for (const ValueInfoProto& output : graph.outputs) {
    const Binding& result = outputs.emplace_back(scope.find(output.name));
    if (!output.otherKind.empty() && !result.standsForMaps) {
      refuse("the output ", quote(output.name), " is ", output.otherKind, ", not a tensor");
    }
  }
  return outputs;
}

void GraphImporter::importNode(const NodeProto& node, Scope& scope) {
  if (++importedNodes_ > kMaxNodes) {
    fail(ErrorCode::LimitExceeded, "with its functions inlined, the model has more than ", kMaxNodes, " nodes");
  }
  try {
    Context context(*this, scope, node);
    if (const FunctionProto* function = functionFor(node)) {
      return defineOutputs(context, inlineCall(*function, context).items);
    }
    const Mapping* mapping = findMapping(node);
    if (mapping == nullptr) fail(ErrorCode::UnsupportedOperator, "netfold lacks this operator");
    if (context.opset() < kOldestMappedOpset) upgradeNode(context);
    Results results = lowerWithWideTypes(context, *mapping);
    context.refuseWhatWasNotAsked();
    defineOutputs(context, std::move(results.items));
  } catch (const Error& error) {
    // Whatever is evaluated here is the model's own data, so a bad index in it is no fault of an input.
    const Error blamed = error.code() == ErrorCode::InvalidInput ? error.withCode(ErrorCode::InvalidModel) : error;
    throw blamed.at(printable(node.qualifiedType()), concat(scope.frame().prefix, node.label()));
  }
}

Results GraphImporter::inlineCall(const FunctionProto& function, Context& call) {
  const std::vector<ValueInfoProto>& parameters = function.body.inputs;
  if (call.inputCount() > parameters.size()) {
    failInvalid("it has ", call.inputCount(), " inputs, but its function takes ", parameters.size());
  }
  Frame frame{concat(call.sources().first(), '/'), checkedOpset(function.opsets, call.opset()), call.attributes()};
  for (const AttributeProto& fallback : function.defaults) frame.attributes.emplace(fallback.name, &fallback);
  Scope scope(call.graph(), frame, call.scope().depth() + 1);
  for (size_t index = 0; index < parameters.size(); ++index) {
    scope.define(parameters[index].name, index < call.inputCount() ? call.bindings()[index] : Binding());
  }
  Bindings results = importBody(function.body, scope);
  // What the body computed takes the caller's name for it.
  for (size_t index = 0; index < results.size(); ++index) {
    Value* value = results[index].value;
    const bool isOwn = value != nullptr && value->name == concat(frame.prefix, function.body.outputs[index].name);
    if (isOwn && !value->isInput()) value->name.clear();
  }
  return results;
}

size_t GraphImporter::namesakesBefore(const std::string& name, const NodeProto& node) {
  std::vector<const NodeProto*>& nodes = namesakes_[name];
  const auto before = static_cast<size_t>(std::find(nodes.begin(), nodes.end(), &node) - nodes.begin());
  if (before == nodes.size()) nodes.push_back(&node);
  return before;
}

void GraphImporter::discard(Regions regions) {
  for (std::unique_ptr<Graph>& region : regions) discarded_.push_back(std::move(region));
}

}  // namespace netfold::onnx::importer
