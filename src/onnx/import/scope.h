// What ONNX's names stand for.
#pragma once

#include <unordered_map>

#include "frontend/known_values.h"
#include "onnx/import/messages.h"
#include "onnx/import/stand_in.h"

namespace netfold::onnx::importer {

using namespace frontend;

struct Binding {
  Binding() = default;
  Binding(Value* given) : value(given) {}  // NOLINT(google-explicit-constructor)
  Binding(Value* given, DataType type) : value(given), declared(type) {}

  /// Null for a sequence, and for an optional input that is absent.
  Value* value = nullptr;
  /// The type that the model gives it: float16 where we compute in float32. A lowering may leave it to be inferred.
  DataType declared = DataType::Undefined;
  /// Of a double.
  StandIn standIn;
  /// The elements of a constant double.
  std::shared_ptr<const std::vector<double>> doubles;
  /// Sequences exist only during the import, as lists of values.
  std::optional<Values> sequence;
  /// The source has a sequence of maps here, of which the value has a row for each.
  bool standsForMaps = false;
};
using Bindings = std::vector<Binding>;

/// The regions of one control-flow node while they are built. What one of them captures, they all take as an input.
class RegionSet {
 public:
  RegionSet(size_t count, KnownValues& known);

  Graph& graph(size_t index) const { return *regions_[index]; }
  /// The value in one of the regions that stands for a value of the enclosing graph.
  Value* bringInto(Graph& region, Value* outer);
  const Values& captures() const { return captures_; }
  Regions take() { return std::move(regions_); }

 private:
  KnownValues& known_;
  Regions regions_;
  Values captures_;
  std::map<std::pair<const Graph*, const Value*>, Value*> inner_;
};

/// The function call, or the model, that nodes are read within.
struct Frame {
  /// Leads the names of a function's nodes and values, which repeat from call to call.
  std::string prefix;
  /// Of ONNX's own domain.
  int64_t opset = 0;
  /// What references to attributes give.
  std::map<std::string_view, const AttributeProto*> attributes;
};

class Scope {
 public:
  /// Of a model's graph or of a function's body, which see no other names.
  Scope(Graph& graph, const Frame& frame, int depth);
  /// Of a subgraph that is inlined.
  static Scope within(Scope& parent) { return {parent, parent.graph(), nullptr}; }
  /// Of a subgraph that becomes a region.
  static Scope ofRegion(Scope& parent, RegionSet& regions, size_t index) {
    return {parent, regions.graph(index), &regions};
  }

  Graph& graph() const { return graph_; }
  const Frame& frame() const { return frame_; }
  int depth() const { return depth_; }

  void define(std::string_view name, Binding binding) { names_.insert_or_assign(name, std::move(binding)); }
  bool defines(std::string_view name) const { return names_.contains(name); }
  /// Captures it if it belongs to an outer graph. Throws ErrorCode::InvalidModel if nothing has the name.
  Binding find(std::string_view name);

 private:
  Scope(Scope& parent, Graph& graph, RegionSet* regions);

  Graph& graph_;
  const Frame& frame_;
  int depth_;
  Scope* parent_ = nullptr;
  RegionSet* regions_ = nullptr;
  std::unordered_map<std::string_view, Binding> names_;
};

}  // namespace netfold::onnx::importer
