#include "onnx/import/ordering.h"

#include <unordered_map>
#include <unordered_set>

#include "base/error.h"

namespace netfold::onnx::importer {
namespace {

Names namesReadBy(const NodeProto& node);

/// Adds the names that a subgraph takes from the graphs around it.
void appendCaptures(const GraphProto& graph, Names& captures) {
  std::unordered_set<std::string_view> seen;
  for (const ValueInfoProto& input : graph.inputs) seen.insert(input.name);
  for (const TensorProto& initializer : graph.initializers) seen.insert(initializer.name);
  for (const NodeProto& node : graph.nodes) seen.insert(node.outputs.begin(), node.outputs.end());
  const auto note = [&](std::string_view name) {
    if (seen.insert(name).second) captures.push_back(name);
  };
  for (const NodeProto& node : graph.nodes) {
    for (const std::string_view name : namesReadBy(node)) note(name);
  }
  for (const ValueInfoProto& output : graph.outputs) note(output.name);
}

Names namesReadBy(const NodeProto& node) {
  Names names = node.inputs;
  for (const AttributeProto& attribute : node.attributes) {
    if (attribute.graph) appendCaptures(*attribute.graph, names);
  }
  return names;
}

std::unordered_map<std::string_view, size_t> producersOf(const GraphProto& graph) {
  std::unordered_map<std::string_view, size_t> producers;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    for (const std::string_view output : graph.nodes[i].outputs) {
      if (!output.empty() && !producers.emplace(output, i).second) {
        fail(ErrorCode::InvalidModel, "the value ", quote(output), " is computed twice");
      }
    }
  }
  const auto checkNotComputed = [&](std::string_view name) {
    if (producers.contains(name))
      fail(ErrorCode::InvalidModel, "the value ", quote(name), " is both given and computed");
  };
  for (const ValueInfoProto& input : graph.inputs) checkNotComputed(input.name);
  for (const TensorProto& initializer : graph.initializers) checkNotComputed(initializer.name);
  return producers;
}

}  // namespace

std::vector<const NodeProto*> sortedNodes(const GraphProto& graph) {
  enum class State : uint8_t { Waiting, Open, Done };
  struct Visit {
    size_t node;
    Names reads;
    size_t next = 0;
  };
  const auto producers = producersOf(graph);
  std::vector<State> states(graph.nodes.size(), State::Waiting);
  std::vector<const NodeProto*> order;
  std::vector<Visit> stack;
  const auto open = [&](size_t index) {
    if (states[index] == State::Done) return;
    if (states[index] == State::Open) {
      fail(ErrorCode::InvalidModel, "the graph has a cycle through the node ", quote(graph.nodes[index].label()));
    }
    states[index] = State::Open;
    stack.push_back({index, namesReadBy(graph.nodes[index])});
  };

  for (size_t root = 0; root < graph.nodes.size(); ++root) {
    open(root);
    while (!stack.empty()) {
      Visit& visit = stack.back();
      if (visit.next == visit.reads.size()) {
        states[visit.node] = State::Done;
        order.push_back(&graph.nodes[visit.node]);
        stack.pop_back();
      } else if (const auto producer = producers.find(visit.reads[visit.next++]); producer != producers.end()) {
        open(producer->second);
      }
    }
  }
  return order;
}

}  // namespace netfold::onnx::importer
