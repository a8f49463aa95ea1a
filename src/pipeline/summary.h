// A graph flattened for display, with its sizes and its cost.
#pragma once

#include <map>
#include <optional>

#include "pipeline/layer_precision.h"

namespace netfold {

/// Indices in a summary's `values` or `nodes`.
using Ids = std::vector<size_t>;

struct RegionSummary {
  Ids inputs;
  Ids outputs;
  /// Those directly in it.
  Ids nodes;

  void fields(auto& field) {
    field("inputs", inputs);
    field("outputs", outputs);
    field("nodes", nodes);
  }
};

struct NodeSummary {
  size_t id;
  std::string_view op;
  Sources sources;
  std::map<std::string, AttributeValue> attributes;
  /// The node in whose region it stands.
  std::optional<size_t> parent;
  Ids operands;
  Ids results;
  std::vector<RegionSummary> regions;
  uint64_t weightBytes = 0;
  /// With dynamic sizes counted as 1.
  double multiplyAdds = 0;
  /// Whether a session packs its weights once.
  bool prepacked = false;
  std::optional<quant::Precision> precision;

  void fields(auto& field) {
    field("id", id);
    field("op", op);
    field("sources", sources);
    field("attributes", attributes);
    field("parent", parent);
    field("operands", operands);
    field("results", results);
    field("regions", regions);
    field("weightBytes", weightBytes);
    field("multiplyAdds", multiplyAdds);
    field("prepacked", prepacked);
    field("precision", precision);
  }
};

struct Totals {
  size_t nodes = 0;
  std::map<std::string, size_t> operators;
  std::map<quant::Precision, size_t> layers;
  /// Constants that share their data count once.
  uint64_t parameters = 0;
  uint64_t weightBytes = 0;
  /// Each region counts once.
  double multiplyAdds = 0;
  bool multiplyAddsExact = true;

  void fields(auto& field) {
    field("nodes", nodes);
    field("operators", operators);
    field("layers", layers);
    field("parameters", parameters);
    field("weightBytes", weightBytes);
    field("multiplyAdds", multiplyAdds);
    field("multiplyAddsExact", multiplyAddsExact);
  }
};

/// It points into the graph.
struct Summary {
  RegionSummary graph;
  std::vector<const Value*> values;
  /// In order, each followed by those in its regions.
  std::vector<NodeSummary> nodes;
  Totals totals;
};

Summary summarize(const Graph& graph);

}  // namespace netfold
