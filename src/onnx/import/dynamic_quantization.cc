#include "onnx/import/dynamic_quantization.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "onnx/mappings/mapping.h"

namespace netfold::onnx::importer {
namespace {

using ReadCounts = std::unordered_map<std::string_view, size_t>;

class Joiner {
 public:
  Joiner(GraphProto& graph, ReadCounts& reads) : graph_(graph), reads_(reads) {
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
    if (dead_.empty()) return;
    std::vector<NodeProto> kept;
    for (NodeProto& node : graph_.nodes) {
      if (!dead_.contains(&node)) kept.push_back(std::move(node));
    }
    graph_.nodes = std::move(kept);
  }

 private:
  static bool is(const NodeProto& node, std::string_view type, size_t inputs, size_t outputs) {
    return node.domain.empty() && node.opType == type && node.inputs.size() >= inputs && node.outputs.size() == outputs;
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
    if (layer == nullptr) allowRounding(cast->inputs[0]);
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

  /// Older tools add a convolution's bias to its sums before the rescale, quantized anew in each run.
  void allowRounding(std::string_view biased) {
    const NodeProto* add = producer(biased, "Add", 2);
    NodeProto* layer = add != nullptr ? producer(add->inputs[0], "ConvInteger", 2) : nullptr;
    if (layer == nullptr || reads_[biased] != 1 || reads_[add->inputs[0]] != 1) return;
    layer->domain = kOwnDomain;
    layer->opType = "RoundedConvInteger";
  }

  /// Drops a read of each name, and the nodes that only those reads kept.
  void release(Names names) {
    while (!names.empty()) {
      const std::string_view name = names.back();
      names.pop_back();
      const auto found = producers_.find(name);
      if (--reads_[name] > 0 || found == producers_.end()) continue;
      const NodeProto& node = *found->second;
      const bool isRead =
          std::any_of(node.outputs.begin(), node.outputs.end(), [&](auto out) { return reads_[out] > 0; });
      if (!isRead && dead_.insert(&node).second) names.insert(names.end(), node.inputs.begin(), node.inputs.end());
    }
  }

  GraphProto& graph_;
  ReadCounts& reads_;
  std::unordered_map<std::string_view, NodeProto*> producers_;
  std::unordered_set<const NodeProto*> dead_;
};

bool quantizesDynamically(const GraphProto& graph) {
  return std::any_of(graph.nodes.begin(), graph.nodes.end(),
                     [](const NodeProto& node) { return node.opType == "DynamicQuantizeLinear"; });
}

}  // namespace

void joinDynamicQuantization(ModelProto& model) {
  forEachGraph(model, [](GraphProto& graph) {
    if (!quantizesDynamically(graph)) return;
    ReadCounts reads;
    forEachGraph(graph, [&](const GraphProto& reader) {
      for (const NodeProto& node : reader.nodes) {
        for (const std::string_view input : node.inputs) ++reads[input];
      }
      for (const ValueInfoProto& output : reader.outputs) ++reads[output.name];
    });
    Joiner(graph, reads).run();
  });
}

}  // namespace netfold::onnx::importer
