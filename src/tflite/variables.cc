#include "tflite/variables.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "base/encoding.h"
#include "tflite/operators.h"

namespace netfold::tflite {
namespace {

std::string nameIn(const schema::VarHandleOptions* options) {
  if (options == nullptr) return "variable";
  const std::string container = textOf(options->container());
  return concat(container, container.empty() ? "" : "/", textOf(options->shared_name()));
}

/// The value of everything in a graph that has no inputs.
std::unordered_map<const Value*, Tensor> evaluateAll(const Graph& graph) {
  std::unordered_map<const Value*, Tensor> known;
  for (const Node* node : graph.nodes()) {
    if (!node->regions().empty()) unsupported("a branch or a loop that computes a variable's initial value");
    std::vector<Tensor> operands;
    for (const Value* operand : node->operands()) {
      operands.push_back(operand->constant() != nullptr ? *operand->constant() : known.at(operand));
    }
    const std::vector<Tensor> results = evaluate(node->op(), operands, node->encoding());
    for (size_t i = 0; i < results.size(); ++i) known.emplace(node->result(i), results[i]);
  }
  return known;
}

/// A variable holds bytes: LiteRT copies them whatever scales the tensors on either side declare.
Value* asStored(Builder& builder, Value* value, const ElementType& type) {
  if (value->type().element == type) return value;
  if (value->dtype() != type.storage()) failInvalid("a variable holds ", value->dtype(), " and ", type.storage());
  return convert(builder, convert(builder, value, value->dtype()), type);
}

std::string unusedName(std::string name, const std::vector<std::string>& taken) {
  while (name.empty() || std::ranges::find(taken, name) != taken.end()) name += '_';
  return name;
}

Variables& variablesOf(const Call& call) { return call.subgraph().progress().variables; }

constexpr auto kTranslations = std::to_array<Translation>({
    {"ASSIGN_VARIABLE", [](Call& call) { variablesOf(call).assign(call); }},
    {"CALL_ONCE", [](Call& call) { variablesOf(call).initialize(call); }},
    {"READ_VARIABLE", [](Call& call) { variablesOf(call).read(call); }},
    {"VAR_HANDLE", [](Call& call) { variablesOf(call).name(call); }},
});

}  // namespace

Translations variableTranslations() { return kTranslations; }

Variables::Variables(const File& file, const schema::Subgraph& source, Graph& graph) : graph_(&graph) {
  std::map<int32_t, std::string> names;
  for (const schema::Operator* op : entriesOf(source.operators())) {
    const std::string name = describe(file.codeOf(*op));
    if (name == "VAR_HANDLE") names[entryOf(op->outputs(), 0, "output")] = nameIn(op->options_as_VarHandleOptions());
    if (name == "ASSIGN_VARIABLE") changing_.insert(names[entryOf(op->inputs(), 0, "input")]);
  }
}

void Variables::initialize(Call& call) {
  if (isInitializing_ || !current_.empty()) unsupported("initializing variables that are in use already");
  Graph scratch;
  Graph* const own = std::exchange(graph_, &scratch);
  isInitializing_ = true;
  Subgraph(call.subgraph().progress(), call.options<schema::CallOnceOptions>().subgraph(), scratch).translate(Values());
  isInitializing_ = false;
  graph_ = own;

  const auto computed = evaluateAll(scratch);
  for (const auto& [variable, value] : std::exchange(current_, {})) {
    initial_.insert_or_assign(variable, value->constant() != nullptr ? *value->constant() : computed.at(value));
  }
}

void Variables::name(Call& call) {
  handles_[&call.subgraph().tensor(call.outputIndex(0))] = nameIn(call.source().options_as_VarHandleOptions());
}

const std::string& Variables::variableOf(const Call& call) const {
  const auto found = handles_.find(&call.subgraph().tensor(call.inputIndex(0)));
  if (found == handles_.end()) failInvalid("its first input is not the handle of a variable");
  return found->second;
}

void Variables::read(Call& call) {
  const std::string& variable = variableOf(call);
  const bool changes = isInitializing_ ? current_.contains(variable) : changing_.contains(variable);
  if (changes && &call.graph() != graph_) unsupported("reading a variable that changes, inside a branch or a loop,");
  const ElementType type = call.outputType();
  if (changes && current_.contains(variable)) return call.setOutput(asStored(call, current_[variable], type));

  // LiteRT for microcontrollers starts a variable that nothing initializes from zero.
  const Shape shape(intsOf(call.subgraph().tensor(call.outputIndex(0)).shape()));
  const auto given = initial_.find(variable);
  if (given == initial_.end()) initial_.emplace(variable, fromFloats(type, shape, Floats(shape.count())));
  const Tensor& initial = initial_.at(variable);
  if (initial.dtype() != type.storage()) failInvalid("a variable holds ", initial.dtype(), " and ", type.storage());
  const Tensor typed = initial.reinterpreted(type);
  call.setOutput(changes ? addState(call, variable, typed) : call.constant(typed));
}

Value* Variables::addState(const Call& call, const std::string& variable, const Tensor& initial) {
  Dims dims = dimsOf(initial.shape());
  const Ints signature = intsOf(call.subgraph().tensor(call.outputIndex(0)).shape_signature());
  for (size_t axis = 0; signature.size() == dims.size() && axis < dims.size(); ++axis) {
    if (signature[axis] < 0) dims[axis] = Dim::unknown();
  }
  std::vector<std::string> taken;
  for (const Value* input : graph_->inputs()) taken.push_back(input->name);
  Value* input = graph_->addInput(unusedName(variable, taken), {initial.type(), dims});
  input->defaultValue = initial;
  state_.emplace_back(variable, input);
  return current_[variable] = input;
}

void Variables::assign(Call& call) {
  const std::string& variable = variableOf(call);
  if (&call.graph() != graph_ || !(isInitializing_ || changing_.contains(variable))) {
    unsupported("assigning a variable inside a branch, a loop or a composite");
  }
  current_[variable] = call.subgraph().outputOf(call.inputIndex(1));
}

void Variables::declareState(Method& method) const {
  Builder builder(*graph_);
  for (const auto& [variable, input] : state_) {
    builder.setSources(Sources(variable));
    graph_->addOutput(asStored(builder, current_.at(variable), input->type().element));
    method.outputNames.push_back(unusedName(input->name + "_next", method.outputNames));
    method.state.push_back({input->name, method.outputNames.back(), true});
  }
}

}  // namespace netfold::tflite
