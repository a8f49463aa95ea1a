#include "onnx/import/dynamic_quantization.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "onnx/mappings/mapping.h"

namespace netfold::onnx::importer {
namespace {

using Producers = std::unordered_map<std::string_view, NodeProto*>;

bool is(const NodeProto& node, std::string_view type, size_t inputs, size_t outputs) {
  return node.domain.empty() && node.opType == type && node.inputs.size() >= inputs && node.outputs.size() == outputs;
}

bool isQuantizer(const NodeProto& node) { return is(node, "DynamicQuantizeLinear", 1, 3); }

/// Visits each name that the graph or a subgraph reads, as often as it is read.
void forEachRead(GraphProto& graph, const std::function<void(std::string_view)>& visit) {
  forEachGraph(graph, [&](const GraphProto& reader) {
    for (const NodeProto& node : reader.nodes) std::ranges::for_each(node.inputs, visit);
    for (const ValueInfoProto& output : reader.outputs) visit(output.name);
  });
}

/// Gives a subgraph its own copy of each quantizer whose integers it reads, so that its layers can be joined too.
void copyQuantizersInto(GraphProto& subgraph, const Producers& quantizers) {
  std::unordered_set<std::string_view> defined;
  for (const ValueInfoProto& input : subgraph.inputs) defined.insert(input.name);
  for (const TensorProto& initializer : subgraph.initializers) defined.insert(initializer.name);
  for (const NodeProto& node : subgraph.nodes) defined.insert(node.outputs.begin(), node.outputs.end());
  const auto isDefined = [&](std::string_view name) { return defined.contains(name); };
  std::vector<NodeProto> nodes;
  forEachRead(subgraph, [&](std::string_view name) {
    const auto found = quantizers.find(name);
    if (found == quantizers.end()) return;
    const NodeProto& node = *found->second;
    if (isDefined(node.inputs[0]) || std::ranges::any_of(node.outputs, isDefined) || !node.attributes.empty()) return;
    defined.insert(node.outputs.begin(), node.outputs.end());
    nodes.push_back({.name = node.name, .opType = node.opType, .inputs = node.inputs, .outputs = node.outputs});
  });
  subgraph.nodes.insert(subgraph.nodes.begin(), std::move_iterator(nodes.begin()), std::move_iterator(nodes.end()));
}

void copyQuantizersIntoSubgraphs(GraphProto& graph) {
  Producers quantizers;
  for (NodeProto& node : graph.nodes) {
    if (isQuantizer(node) && !node.outputs[0].empty()) quantizers[node.outputs[0]] = &node;
  }
  if (quantizers.empty()) return;
  for (const NodeProto& node : graph.nodes) {
    for (const AttributeProto& attribute : node.attributes) {
      if (attribute.graph) copyQuantizersInto(*attribute.graph, quantizers);
    }
  }
}

class Joiner {
 public:
  explicit Joiner(GraphProto& graph) : graph_(graph) {
    forEachRead(graph, [&](std::string_view name) { ++reads_[name]; });
    for (NodeProto& node : graph.nodes) {
      for (const std::string_view output : node.outputs) producers_[output] = &node;
    }
    producers_.erase("");
  }

  void run() {
    for (NodeProto& node : graph_.nodes) {
      if (!is(node, "Mul", 2, 1)) continue;
      if (!join(node, node.inputs[0], node.inputs[1])) join(node, node.inputs[1], node.inputs[0]);
    }
    for (NodeProto& node : graph_.nodes) {
      if (dead_.contains(&node)) continue;
      if (is(node, "Cast", 1, 1)) allowRounding(node);
      if (isQuantizer(node) && !isRead(node)) dead_.insert(&node);
    }
    if (dead_.empty()) return;
    std::vector<NodeProto> kept;
    for (NodeProto& node : graph_.nodes) {
      if (!dead_.contains(&node)) kept.push_back(std::move(node));
    }
    graph_.nodes = std::move(kept);
  }

 private:
  bool isRead(const NodeProto& node) {
    return std::ranges::any_of(node.outputs, [&](std::string_view output) { return reads_[output] > 0; });
  }

  NodeProto* producer(std::string_view name, std::string_view type, size_t inputs, size_t outputs = 1) const {
    const auto found = producers_.find(name);
    return found != producers_.end() && is(*found->second, type, inputs, outputs) ? found->second : nullptr;
  }

  bool join(NodeProto& rescale, std::string_view sums, std::string_view scales) {
    const NodeProto* cast = producer(sums, "Cast", 1);
    const NodeProto* product = producer(scales, "Mul", 2);
    if (cast == nullptr || product == nullptr) return false;
    NodeProto* layer = producer(cast->inputs[0], "MatMulInteger", 3);
    const bool isConv = layer == nullptr;
    if (isConv) layer = producer(cast->inputs[0], "ConvInteger", 3);
    if (layer == nullptr || reads_[sums] != 1 || reads_[cast->inputs[0]] != 1) return false;
    const NodeProto* quantize = producer(layer->inputs[0], "DynamicQuantizeLinear", 1, 3);
    if (quantize == nullptr || layer->inputs[0] != quantize->outputs[0] || layer->inputs[2] != quantize->outputs[2]) {
      return false;
    }
    const size_t weightScale = product->inputs[0] == quantize->outputs[1] ? 1 : 0;
    if (product->inputs[1 - weightScale] != quantize->outputs[1]) return false;

    const Names inputs{quantize->inputs[0], layer->inputs[1], product->inputs[weightScale],
                       layer->inputs.size() > 3 ? layer->inputs[3] : ""};
    for (const std::string_view input : inputs) ++reads_[input];
    release(rescale.inputs);
    rescale = {.name = layer->label(),
               .domain = kOwnDomain,
               .opType = isConv ? "DynamicQuantizeConv" : "DynamicQuantizeMatMul",
               .inputs = inputs,
               .outputs = rescale.outputs,
               .attributes = std::move(layer->attributes)};
    return true;
  }

  /// Sums that only go on to become floats may as well be taken in float, which has fast kernels. Older tools add a
  /// convolution's bias to them first, quantized anew in each run.
  void allowRounding(const NodeProto& cast) {
    const auto isToFloat = [](const AttributeProto& attribute) {
      const auto type = static_cast<DataType>(attribute.integer);
      return attribute.name == "to" && (type == DataType::Float || type == DataType::Float16);
    };
    std::string_view sums = cast.inputs[0];
    if (!std::ranges::any_of(cast.attributes, isToFloat) || reads_[sums] != 1) return;
    if (const NodeProto* add = producer(sums, "Add", 2)) sums = add->inputs[0];
    NodeProto* conv = producer(sums, "ConvInteger", 2);
    NodeProto* layer = conv != nullptr ? conv : producer(sums, "MatMulInteger", 2);
    if (layer == nullptr || reads_[sums] != 1) return;
    layer->domain = kOwnDomain;
    layer->opType = conv != nullptr ? "RoundedConvInteger" : "RoundedMatMulInteger";
  }

  /// Drops a read of each name, and the nodes that only those reads kept.
  void release(Names names) {
    while (!names.empty()) {
      const std::string_view name = names.back();
      names.pop_back();
      const auto found = producers_.find(name);
      if (--reads_[name] > 0 || found == producers_.end()) continue;
      const NodeProto& node = *found->second;
      if (!isRead(node) && dead_.insert(&node).second)
        names.insert(names.end(), node.inputs.begin(), node.inputs.end());
    }
  }

  GraphProto& graph_;
  std::unordered_map<std::string_view, size_t> reads_;
  Producers producers_;
  std::unordered_set<const NodeProto*> dead_;
};

bool quantizesDynamically(const GraphProto& graph) { return std::ranges::any_of(graph.nodes, isQuantizer); }

}  // namespace

void joinDynamicQuantization(ModelProto& model) {
  std::vector<GraphProto*> graphs;
  forEachGraph(model, [&](GraphProto& graph) {
    copyQuantizersIntoSubgraphs(graph);
    if (quantizesDynamically(graph)) graphs.push_back(&graph);
  });
  // Subgraphs go first, since joining their layers is what leaves a quantizer around them unread.
  std::ranges::reverse(graphs);
  for (GraphProto* graph : graphs) Joiner(*graph).run();
}

}  // namespace netfold::onnx::importer
