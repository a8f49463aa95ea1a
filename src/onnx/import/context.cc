#include "onnx/import/context.h"

#include <algorithm>

#include "base/encoding.h"
#include "onnx/import/graph_importer.h"
#include "ops/binary.h"

namespace netfold::onnx::importer {

Context::Context(GraphImporter& importer, Scope& scope, const NodeProto& node)
    : Emitter(scope.graph(), importer.known()),
      importer_(importer),
      scope_(scope),
      node_(node),
      askedInputs_(node.inputs.size()) {
  setSources(Sources(concat(scope.frame().prefix, node.label())));
  for (const std::string_view name : node.inputs) inputs_.push_back(name.empty() ? Binding() : scope.find(name));
  const auto& given = scope.frame().attributes;
  for (const AttributeProto& attribute : node.attributes) {
    if (attribute.reference.empty()) {
      attributes_[attribute.name] = &attribute;
    } else if (const auto found = given.find(attribute.reference); found != given.end()) {
      attributes_[attribute.name] = found->second;
    }
  }
}

const Binding& Context::binding(size_t index) {
  if (index >= inputs_.size() || (inputs_[index].value == nullptr && !inputs_[index].sequence)) {
    failInvalid("its input ", index, " is missing");
  }
  askedInputs_[index] = true;
  return inputs_[index];
}

Value* Context::input(size_t index) {
  Value* value = binding(index).value;
  if (value == nullptr) refuse("its input ", index, " is a sequence, where only a tensor is supported");
  return value;
}

Value* Context::optionalInput(size_t index) {
  return index < inputs_.size() && inputs_[index].value != nullptr ? input(index) : nullptr;
}

Value* Context::plusOptional(Value* x, size_t index) {
  return optionalInput(index) != nullptr ? add(ops::Add(), {x, input(index)}) : x;
}

Values Context::withOptional(Values operands, size_t index) {
  if (Value* last = optionalInput(index)) operands.push_back(last);
  return operands;
}

Values Context::inputs(size_t first) {
  Values values;
  for (size_t index = first; index < std::max<size_t>(inputs_.size(), 1); ++index) values.push_back(input(index));
  return values;
}

Tensor Context::constantInput(size_t index, std::string_view role) {
  std::optional<Tensor> data = known().evaluate(input(index));
  if (!data) refuse(role, " must be a constant, but ", quote(node_.inputs[index]), " is only known at run time");
  return *std::move(data);
}

int64_t Context::constantInteger(size_t index, std::string_view role) {
  const Ints values = toInts(constantInput(index, role));
  if (values.size() != 1) failInvalid(role, " must be one number, not ", values.size());
  return values[0];
}

Value* Context::listFrom(std::string_view attribute, size_t index) {
  if (has(attribute)) return ints(integers(attribute));
  return optionalInput(index) != nullptr ? indexInput(index) : nullptr;
}

bool Context::wants(size_t output) const { return output < outputCount() && importer_.isRead(node_.outputs[output]); }

const AttributeProto* Context::attribute(std::string_view name, AttributeType type) {
  const auto found = attributes_.find(name);
  if (found == attributes_.end()) return nullptr;
  const AttributeProto& attribute = *found->second;
  const bool lacksMessage =
      (type == AttributeType::Tensor && !attribute.tensor) || (type == AttributeType::Graph && !attribute.graph);
  if (attribute.type != type || lacksMessage) failInvalid("its attribute ", quote(name), " has the wrong type");
  asked_.push_back(found->first);
  return &attribute;
}

const AttributeProto& Context::required(std::string_view name, AttributeType type) {
  const AttributeProto* found = attribute(name, type);
  if (found == nullptr) failInvalid("its attribute ", quote(name), " is missing");
  return *found;
}

int64_t Context::integer(std::string_view name, int64_t otherwise) { return has(name) ? integer(name) : otherwise; }

float Context::real(std::string_view name, float otherwise) {
  return has(name) ? required(name, AttributeType::Float).real : otherwise;
}

std::string_view Context::text(std::string_view name, std::string_view otherwise) {
  return has(name) ? required(name, AttributeType::String).text : otherwise;
}

Ints Context::integers(std::string_view name) {
  return has(name) ? required(name, AttributeType::Ints).integers : Ints();
}

const GraphProto& Context::subgraph(std::string_view name) { return *required(name, AttributeType::Graph).graph; }

size_t Context::indexOfChoice(std::string_view name, const Names& spellings) {
  const std::string_view given = text(name, spellings.front());
  const auto found = std::find(spellings.begin(), spellings.end(), given);
  if (found == spellings.end()) refuse(name, " = ", quote(given), " is not supported, only ", join(spellings));
  return static_cast<size_t>(found - spellings.begin());
}

void Context::expect(std::string_view name, int64_t only) {
  const int64_t given = integer(name, only);
  if (given != only) refuse(name, " = ", given, " is not supported, only ", only);
}

void Context::setInput(size_t index, Value* value) {
  inputs_.resize(std::max(inputs_.size(), index + 1));
  askedInputs_.resize(inputs_.size());
  Binding& input = inputs_[index];
  if (input.value == nullptr || computedType(input.value) != computedType(value)) {
    input = {value, dataTypeOf(computedType(value))};
  }
  input.value = value;
  askedInputs_[index] = true;
}

void Context::setAttribute(AttributeProto attribute) {
  const AttributeProto& kept = ownAttributes_.emplace_back(std::move(attribute));
  attributes_[kept.name] = &kept;
}

void Context::refuseWhatWasNotAsked() const {
  for (const auto& [name, attribute] : attributes_) {
    if (std::find(asked_.begin(), asked_.end(), name) == asked_.end()) {
      refuse("its attribute ", quote(name), " is not supported");
    }
  }
  for (size_t index = 0; index < inputs_.size(); ++index) {
    if (!askedInputs_[index] && (inputs_[index].value != nullptr || inputs_[index].sequence)) {
      refuse("its input ", index, " (", quote(node_.inputs[index]), ") is not supported");
    }
  }
}

}  // namespace netfold::onnx::importer
