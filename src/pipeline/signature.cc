#include "pipeline/signature.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "ir/text/printer.h"
#include "ir/verifier.h"
#include "pipeline/inputs/roles.h"
#include "rewrite/rewriter.h"

namespace netfold {
namespace {

constexpr auto kInvalid = ErrorCode::InvalidArgument;

/// The numbers that were given for the sizes of each name.
using PinnedSizes = std::map<std::string, std::set<int64_t>>;

void pinInput(Graph& graph, Value* input, const Ints& sizes, PinnedSizes& pinned) {
  const Shape shape(sizes);
  const Dims declared = input->type().dims.value_or(Dims(sizes.size(), Dim::unknown()));
  const auto fits = [](int64_t size, const Dim& dim) { return size >= 0 && (!dim.isStatic() || dim == size); };
  if (!std::equal(sizes.begin(), sizes.end(), declared.begin(), declared.end(), fits)) {
    fail(kInvalid, "the input ", quote(input->name), " of type ", input->type(), " cannot have the shape ", shape);
  }
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (declared[axis].symbolName()) pinned[inputs::sizeGroupOf(*input, axis)].insert(sizes[axis]);
  }
  graph.setInputType(input, {input->type().element, dimsOf(shape)});
}

void pinNamedSizes(Graph& graph, const PinnedSizes& pinned) {
  for (Value* input : graph.inputs()) {
    TensorType type = input->type();
    if (!type.dims) continue;
    for (size_t axis = 0; axis < type.dims->size(); ++axis) {
      Dim& dim = (*type.dims)[axis];
      const auto given = dim.symbolName() ? pinned.find(inputs::sizeGroupOf(*input, axis)) : pinned.end();
      if (given != pinned.end() && given->second.size() == 1) dim = *given->second.begin();
    }
    graph.setInputType(input, type);
  }
}

Value* findValue(const Graph& graph, const std::string& name) {
  Values values = graph.inputs();
  for (Value* constant : graph.constants()) values.push_back(constant);
  for (const Node* node : graph.nodes()) {
    for (Value* result : node->results()) values.push_back(result);
  }
  const auto found =
      std::find_if(values.begin(), values.end(), [&](const Value* value) { return value->name == name; });
  return found == values.end() ? nullptr : *found;
}

void makeOptionalInput(Graph& graph, Value* constant) {
  Value* input = graph.addInput(constant->name, constant->type());
  input->defaultValue = *constant->constant();
  Rewriter(graph).replaceUses(constant, input);
}

/// It goes before the outputs of hidden state, which stay the last.
void addOutput(Method& method, Value* value, const std::string& name) {
  Graph& graph = *method.graph;
  const size_t place = graph.outputs().size() - method.hiddenCount();
  graph.addOutput(value);
  for (size_t i = graph.outputs().size() - 1; i > place; --i) graph.redirect({nullptr, i}, graph.outputs()[i - 1]);
  graph.redirect({nullptr, place}, value);
  method.outputNames.insert(method.outputNames.begin() + static_cast<ptrdiff_t>(place), name);
}

/// Tells whether the method has anything of that name.
bool keepName(Method& method, const std::string& name) {
  const auto& outputs = method.outputNames;
  if (method.name == name || std::find(outputs.begin(), outputs.end(), name) != outputs.end()) return true;
  Value* value = findValue(*method.graph, name);
  for (const Graph* graph : nestedGraphs(*method.graph)) {
    const Value* inner = graph->parent() != nullptr ? findValue(*graph, name) : nullptr;
    if (inner != nullptr && (value == nullptr || (value->overridable && !inner->isInput()))) {
      fail(kInvalid, quote(name), " cannot be kept, because it is inside a branch or a loop");
    }
  }
  if (value == nullptr) return false;
  if (value->overridable) {
    makeOptionalInput(*method.graph, value);
  } else if (!value->isInput()) {
    addOutput(method, value, name);
  }
  return true;
}

}  // namespace

void pinShapes(Model& model, const std::map<std::string, Ints>& shapes) {
  if (shapes.empty()) return;
  std::set<std::string> inputNames;
  for (const Method& method : model.methods) {
    PinnedSizes pinned;
    for (Value* input : method.graph->inputs()) {
      inputNames.insert(quote(input->name));
      if (shapes.contains(input->name)) pinInput(*method.graph, input, shapes.at(input->name), pinned);
    }
    pinNamedSizes(*method.graph, pinned);
    try {
      method.graph->inferTypes();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::InvalidModel) throw;
      throw Error(kInvalid, concat("the model does not work with the given shapes: ", error.what()), error.node());
    }
  }
  for (const auto& entry : shapes) {
    if (inputNames.contains(quote(entry.first))) continue;
    fail(kInvalid, "a shape is given for ", quote(entry.first), ", but the model's inputs are ", join(inputNames));
  }
}

void declareState(Model& model, std::vector<StatePair> pairs) {
  std::vector<StatePair>& state = model.methods[0].state;
  std::ranges::copy_if(state, std::back_inserter(pairs), &StatePair::hidden);
  state = std::move(pairs);
  try {
    verify(model);
  } catch (const Error& error) {
    throw error.code() == ErrorCode::InvalidModel ? error.withCode(kInvalid) : error;
  }
}

void keepNames(Model& model, const std::vector<std::string>& names) {
  std::erase_if(model.methods,
                [&](const Method& method) { return method.onRequest && std::ranges::count(names, method.name) == 0; });
  for (Method& method : model.methods) method.onRequest = false;
  for (const std::string& name : names) {
    if (const auto unread = model.unreadMethods.find(name); unread != model.unreadMethods.end()) {
      fail(kInvalid, "the method ", quote(name), " cannot be kept: ", unread->second);
    }
    bool found = false;
    for (Method& method : model.methods) found = (!name.empty() && keepName(method, name)) || found;
    if (!found) fail(kInvalid, quote(name), " cannot be kept: the model has no value or method of that name");
  }
}

}  // namespace netfold
