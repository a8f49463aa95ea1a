#pragma once

#include <tuple>

#include "onnx/import/context.h"
#include "onnx/import/departures.h"
#include "onnx/import/tensors.h"

namespace netfold::onnx::importer {

inline constexpr int64_t kOldestOpset = 1;
inline constexpr int64_t kNewestOpset = 29;

/// Walks a model's graphs, hands each node to its mapping and inlines local functions.
class GraphImporter {
 public:
  GraphImporter(ModelProto& model, Files files);

  /// Throws ErrorCode::UnsupportedOperator, listing every operator that the model would run and we lack.
  void checkOperators();
  Method importMethod();

  /// Imports a graph whose inputs are defined in `scope`, and gives its outputs.
  Bindings importBody(const GraphProto& graph, Scope& scope);
  Binding importTensor(const TensorProto& proto, Graph& graph);

  bool isRead(std::string_view name) const { return read_.contains(name); }
  KnownValues& known() { return known_; }
  Departures& departures() { return departures_; }
  /// How many other nodes have asked with this name before this one first did.
  size_t namesakesBefore(const std::string& name, const NodeProto& node);
  /// Keeps regions that turned out not to be needed, whose values `known` still points at.
  void discard(Regions regions);

 private:
  /// Null if there is none, or if we have a mapping for it.
  FunctionProto* functionFor(const NodeProto& node) const;
  void importInputs(Scope& scope);
  /// The value of one of the model's outputs, in the type that the model declares or in ours for it.
  Value* importOutput(Emitter& emit, const Binding& binding, const ValueInfoProto& output);
  void importNode(const NodeProto& node, Scope& scope);
  Results inlineCall(const FunctionProto& function, Context& call);

  ModelProto& model_;
  Files files_;
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, FunctionProto*> functions_;
  /// The names that a node or an output reads, in any graph.
  std::unordered_set<std::string_view> read_;
  KnownValues known_;
  Departures departures_;
  std::map<std::string, std::vector<const NodeProto*>> namesakes_;
  Regions discarded_;
  size_t importedNodes_ = 0;
};

}  // namespace netfold::onnx::importer
