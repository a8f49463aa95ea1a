#include "pipeline/summary.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "base/error.h"
#include "ir/op_facts.h"
#include "ops/cost.h"

namespace netfold {
namespace {

struct Cost {
  double multiplyAdds = 0;
  bool exact = true;
};

/// Shapes without data, in which a dynamic size is 1. An unknown rank is taken as 2, which every count can work with.
std::vector<TensorView> smallestViewsOf(const Values& values, bool& exact) {
  std::vector<TensorView> views;
  for (const Value* value : values) {
    TensorView& view = views.emplace_back();
    for (const Dim& dim : value->type().dims.value_or(Dims{1, 1})) view.shape.append(dim.isStatic() ? dim.value() : 1);
    exact = exact && value->type().staticShape();
  }
  return views;
}

Cost costOf(const Node& node) {
  Cost cost;
  const auto operands = smallestViewsOf(node.operands(), cost.exact);
  const auto results = smallestViewsOf(node.results(), cost.exact);
  try {
    cost.multiplyAdds = countMultiplyAdds(node.op(), operands, results);
  } catch (const Error&) {
    return {.exact = false};  // A tensor is too large to exist, which is for a session to refuse.
  }
  return cost.multiplyAdds > 0 ? cost : Cost{};
}

bool isPrepacked(const Node& node) {
  if (!node.has(kWeighted)) return false;
  return std::all_of(node.operands().begin() + 1, node.operands().end(),
                     [](const Value* operand) { return operand->constant() != nullptr; });
}

class Summarizer {
 public:
  explicit Summarizer(Summary& summary) : summary_(summary) {}

  RegionSummary addGraph(const Graph& graph, std::optional<size_t> parent) {
    RegionSummary region{.inputs = idsOf(graph.inputs())};
    for (const Node* node : graph.nodes()) region.nodes.push_back(addNode(*node, parent));
    region.outputs = idsOf(graph.outputs());
    return region;
  }

 private:
  size_t addNode(const Node& node, std::optional<size_t> parent) {
    const size_t id = summary_.nodes.size();
    const Cost cost = costOf(node);
    NodeSummary entry{.id = id,
                      .op = node.op().name(),
                      .sources = node.sources,
                      .parent = parent,
                      .operands = idsOf(node.operands()),
                      .results = idsOf(node.results()),
                      .multiplyAdds = cost.multiplyAdds,
                      .prepacked = isPrepacked(node),
                      .precision = precisionOf(node)};
    for (const Value* operand : node.operands()) {
      if (const Tensor* constant = operand->constant()) entry.weightBytes += constant->view().byteSize();
    }
    for (const auto& [name, value] : node.op().attributes()) entry.attributes[name] = value;
    if (entry.precision) ++summary_.totals.layers[*entry.precision];
    summary_.nodes.push_back(std::move(entry));
    ++summary_.totals.nodes;
    ++summary_.totals.operators[std::string(node.op().name())];
    summary_.totals.multiplyAdds += cost.multiplyAdds;
    if (!cost.exact || (parent && cost.multiplyAdds > 0)) summary_.totals.multiplyAddsExact = false;

    for (const auto& graph : node.regions()) {
      RegionSummary region = addGraph(*graph, id);
      summary_.nodes[id].regions.push_back(std::move(region));
    }
    return id;
  }

  Ids idsOf(const Values& values) {
    Ids ids;
    for (const Value* value : values) {
      const auto [entry, isNew] = ids_.emplace(value, summary_.values.size());
      if (isNew) addValue(*value);
      ids.push_back(entry->second);
    }
    return ids;
  }

  void addValue(const Value& value) {
    summary_.values.push_back(&value);
    const Tensor* constant = value.constant();
    if (constant == nullptr || !data_.emplace(constant->view().bytes, constant->view().byteSize()).second) return;
    summary_.totals.parameters += constant->count();
    summary_.totals.weightBytes += constant->view().byteSize();
  }

  Summary& summary_;
  std::unordered_map<const Value*, size_t> ids_;
  std::set<std::pair<const void*, size_t>> data_;
};

}  // namespace

Summary summarize(const Graph& graph) {
  Summary summary;
  summary.graph = Summarizer(summary).addGraph(graph, std::nullopt);
  return summary;
}

}  // namespace netfold
