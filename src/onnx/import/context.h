#pragma once

#include <list>

#include "frontend/emitter.h"
#include "onnx/import/scope.h"

namespace netfold::onnx::importer {

class GraphImporter;

/// What a node's outputs become, in order. Those that nothing reads may be null or left off.
struct Results {
  Results(Value* only) : items{only} {}                                   // NOLINT(google-explicit-constructor)
  Results(Binding only) : items{std::move(only)} {}                       // NOLINT(google-explicit-constructor)
  Results(const Values& values) : items(values.begin(), values.end()) {}  // NOLINT(google-explicit-constructor)
  Results(Bindings bindings) : items(std::move(bindings)) {}              // NOLINT(google-explicit-constructor)

  Bindings items;
};

/// One ONNX node, and the means to lower it. It keeps track of the inputs and attributes that the lowering asked for:
/// a node that has any other is refused, so nothing that could change its meaning is passed over.
class Context : public Emitter {
 public:
  Context(GraphImporter& importer, Scope& scope, const NodeProto& node);

  GraphImporter& importer() const { return importer_; }
  Scope& scope() const { return scope_; }
  const NodeProto& node() const { return node_; }
  int64_t opset() const { return scope_.frame().opset; }
  /// With references resolved.
  const std::map<std::string_view, const AttributeProto*>& attributes() const { return attributes_; }

  size_t inputCount() const { return inputs_.size(); }
  /// Does not count as asking for them.
  const Bindings& bindings() const { return inputs_; }
  const Binding& binding(size_t index);
  Value* input(size_t index);
  /// Null if it is absent.
  Value* optionalInput(size_t index);
  /// Adds that input to `x`, if it is present.
  Value* plusOptional(Value* x, size_t index);
  /// Appends that input, if it is present.
  Values withOptional(Values operands, size_t index);
  /// From `first` to the last, all present.
  Values inputs(size_t first = 0);
  /// As int64, which shapes, axes and bounds are in the IR.
  Value* indexInput(size_t index) { return cast(input(index), DType::Int64); }
  /// The data of an input that has to be the same in every run. `role` names it in the refusal.
  Tensor constantInput(size_t index, std::string_view role);
  int64_t constantInteger(size_t index, std::string_view role);
  /// A list that early opsets give as an attribute and later ones as an input. Null if there is neither.
  Value* listFrom(std::string_view attribute, size_t index);

  size_t outputCount() const { return node_.outputs.size(); }
  /// Whether anything reads that output.
  bool wants(size_t output) const;

  bool has(std::string_view name) const { return attributes_.contains(name); }
  /// Null if it is absent.
  const AttributeProto* attribute(std::string_view name, AttributeType type);
  const AttributeProto& required(std::string_view name, AttributeType type);
  int64_t integer(std::string_view name) { return required(name, AttributeType::Int).integer; }
  int64_t integer(std::string_view name, int64_t otherwise);
  bool flag(std::string_view name, bool otherwise = false) { return integer(name, otherwise ? 1 : 0) != 0; }
  float real(std::string_view name, float otherwise);
  std::string_view text(std::string_view name, std::string_view otherwise);
  /// Empty if it is absent.
  Ints integers(std::string_view name);
  const GraphProto& subgraph(std::string_view name);
  /// The meaning of a string attribute. The first choice is the default.
  template <class T>
  T choice(std::string_view name, std::initializer_list<std::pair<std::string_view, T>> choices) {
    Names spellings;
    for (const auto& entry : choices) spellings.push_back(entry.first);
    return choices.begin()[indexOfChoice(name, spellings)].second;
  }
  size_t indexOfChoice(std::string_view name, const Names& spellings);
  /// Refuses any other value of an integer attribute.
  void expect(std::string_view name, int64_t only);
  /// For attributes that cannot change the result of inference.
  void ignore(std::initializer_list<std::string_view> names) { asked_.insert(asked_.end(), names); }
  void refuseWhatWasNotAsked() const;

  /// These two change what the mapping will see. An input keeps its declared type.
  void setInput(size_t index, Value* value);
  void setAttribute(AttributeProto attribute);

 private:
  GraphImporter& importer_;
  Scope& scope_;
  const NodeProto& node_;
  Bindings inputs_;
  std::vector<bool> askedInputs_;
  std::map<std::string_view, const AttributeProto*> attributes_;
  Names asked_;
  std::list<AttributeProto> ownAttributes_;
};

}  // namespace netfold::onnx::importer
