#include "quant/network.h"

#include <algorithm>

#include "base/error.h"
#include "ir/builder.h"
#include "ops/binary.h"
#include "ops/convolution.h"
#include "ops/indexing.h"
#include "ops/matrix.h"
#include "ops/reduction.h"
#include "ops/shaping.h"
#include "quant/modules.h"

namespace netfold::quant {
namespace {

bool isFloatConstant(const Value* value) {
  return value->constant() != nullptr && isFloat(value->dtype()) && value->constant()->count() > 0;
}

bool isActivation(const Value* value) { return value->constant() == nullptr && value->dtype() == DType::Float32; }

bool isPooling(const Node& node) { return node.has(kPools) || node.is(ops::ReduceMean); }

Layer weightedLayer(Node* node) {
  Layer layer{node, Layer::Kind::Weighted, {1}};
  const Value* bias = node->operand(2);
  if (isActivation(node->operand(0)) && (bias == nullptr || bias->constant() != nullptr)) {
    layer.activations = {node->operand(0)};
  }
  return layer;
}

Layer plainLayer(Node* node) {
  Layer layer{node, Layer::Kind::Plain};
  const size_t count = node->has(kStaysInt8) ? int8OperandCount(*node) : 0;
  for (size_t i = 0; i < count; ++i) {
    if (isFloatConstant(node->operand(i))) layer.weightOperands.push_back(i);
    if (isActivation(node->operand(i))) layer.activations.push_back(node->operand(i));
  }
  if (layer.weightOperands.size() + layer.activations.size() < count) layer.activations.clear();
  if (!node->isAnyOf(ops::MatMul, ops::Div, ops::PRelu)) return layer;
  for (size_t i = 0; i < node->operands().size(); ++i) {
    const Value* operand = node->operand(i);
    if (isFloatConstant(operand) && operand->constant()->count() >= kLargeConstant) layer.weightOperands.push_back(i);
  }
  return layer;
}

Layer layerFor(Node* node) {
  if (node->has(kWeighted) && isFloatConstant(node->operand(1))) return weightedLayer(node);
  if (node->has(kRecurrent) && isFloatConstant(node->operand(1)) && isFloatConstant(node->operand(2))) {
    return {node, Layer::Kind::Table, {1, 2}};
  }
  if (node->is(ops::Gather) && isFloatConstant(node->operand(0)) && isEmbeddingTable(*node->operand(0)->constant()) &&
      !holdsAngles(node->result())) {
    return {node, Layer::Kind::Table, {0}};
  }
  return plainLayer(node);
}

/// `host` is that of the graph's parent, and `sampled` tells whether samples run its method.
void addLayers(const Graph& graph, bool sampled, const Node* host, ModuleSettings& modules,
               std::vector<Layer>& layers) {
  for (Node* node : graph.nodes()) {
    const Node* nodeHost = sampled && host == nullptr ? node : host;
    for (const auto& region : node->regions()) addLayers(*region, sampled, nodeHost, modules, layers);
    const LayerSettings settings = modules.resolve(node->sources.names());
    if (node->resultCount() == 0 || !isActivation(node->result())) continue;

    Layer layer = layerFor(node);
    if (nodeHost != node) layer.activations.clear();
    for (const size_t index : layer.weightOperands) layer.weightCount += node->operand(index)->constant()->count();
    layer.host = nodeHost;
    layer.settings = settings;
    const bool worthStoring = layer.kind != Layer::Kind::Plain || layer.weightCount >= kLargeConstant;
    if (layer.hasInt8Kernel() || worthStoring) layers.push_back(std::move(layer));
  }
}

void markSharing(std::vector<Layer>& layers) {
  std::unordered_map<const uint8_t*, std::vector<Layer*>> byWeights;
  for (Layer& layer : layers) {
    if (layer.kind != Layer::Kind::Plain) byWeights[layer.weights().buffer().data()].push_back(&layer);
  }
  // NOLINTNEXTLINE(bugprone-nondeterministic-pointer-iteration-order): the groups do not affect each other.
  for (const auto& [weights, sharers] : byWeights) {
    if (sharers.size() == 1) continue;
    const bool isTied = std::ranges::count(sharers, sharers[0]->kind, &Layer::kind) < std::ssize(sharers);
    for (Layer* layer : sharers) layer->sharing = isTied ? Layer::Sharing::Tied : Layer::Sharing::Shared;
  }
}

bool selectsPlaces(const Node& node) {
  if (node.has(kSelectsPlaces)) return true;
  return std::any_of(node.regions().begin(), node.regions().end(), [](const auto& region) {
    const std::vector<Node*> inner = region->nodes();
    return std::any_of(inner.begin(), inner.end(), [](const Node* each) { return selectsPlaces(*each); });
  });
}

/// The nodes that `starts` holds for, and all that depend on the elements that those give.
template <class Starts>
std::unordered_set<const Node*> nodesFrom(const Graph& graph, Starts starts) {
  std::unordered_set<const Node*> found;
  for (const Node* node : graph.nodes()) {
    const auto isFound = [&](const Value* operand) { return found.contains(operand->producer()); };
    const bool follows = std::any_of(node->operands().begin(), node->operands().end(), isFound);
    if (starts(*node) || (follows && !node->is(ops::ShapeOf))) found.insert(node);
  }
  return found;
}

std::vector<bool> findComparableOutputs(const Graph& graph) {
  const auto afterWeights = nodesFrom(graph, hasWeights);
  const auto afterSelection =
      nodesFrom(graph, [&](const Node& node) { return afterWeights.contains(&node) && selectsPlaces(node); });
  std::vector<bool> comparable;
  for (const Value* output : graph.outputs()) {
    comparable.push_back(output->type().element.decoded() == DType::Float32 &&
                         !afterSelection.contains(output->producer()));
  }
  return comparable;
}

}  // namespace

bool isForcedToInt8(const Layer& layer, const Options& options) {
  return layer.settings.precision ? layer.settings.precision == Precision::Int8 : !options.fallback;
}

bool isEmbeddingTable(const Tensor& table) { return table.shape().rank() >= 2 && table.count() >= kLargeConstant; }

bool givesFloatsFromInt8(const Node& node) {
  if (!node.is(ops::Conv)) return !node.is(ops::ConvTranspose);
  const std::optional<Shape> weights = node.operand(1)->type().staticShape();
  return node.attrs(ops::Conv).groups == 1 || (weights && weights->back() > 1);
}

bool Layer::isDense() const { return kind == Kind::Weighted && givesFloatsFromInt8(*node); }

Network::Network(const Model& model, const Options& options)
    : model_(model), beforeWeights_(nodesBeforeWeights(graph())), comparableOutputs_(findComparableOutputs(graph())) {
  ModuleSettings modules(options);
  Guards guards;
  for (const Method& method : model.methods) {
    addLayers(*method.graph, method.graph.get() == &graph(), nullptr, modules, layers_);
    guards.find(*method.graph);
  }
  modules.checkAllMatched();
  hasDomains_ = guards.anyDomain;
  for (Layer& layer : layers_) {
    indices_[layer.node] = indexOf(layer);
    layer.guard = guards.of(layer.node);
  }
  markSharing(layers_);
  findActivations();
  if (options.logits.empty()) {
    findHeads();
  } else {
    findLogits(options.logits);
  }
}

const Layer* Network::layerOf(const Node* node) const {
  const auto found = indices_.find(node);
  return found == indices_.end() ? nullptr : &layers_[found->second];
}

Value* Network::insertGains(Value* activation, std::span<const Use> uses, const Floats& gains) {
  Builder builder(graph());
  builder.insertBefore(activation->producer()->next());
  builder.setSources(uses[0].user->sources);
  const Tensor factors = Tensor::of(Shape{static_cast<int64_t>(gains.size())}, gains);
  Value* product = builder.add(ops::Mul(), {activation, builder.constant(factors)});
  for (const Use use : uses) {
    graph().redirect(use, product);
    // An operand of a layer whose result is smoothed is never a constant, so both lists are in step.
    layers_[indices_.at(use.user)].activations[use.index] = product;
  }
  activations_.insert(std::ranges::find(activations_, activation) + 1, product);
  beforeWeights_.insert(product->producer());
  return product;
}

void Network::findActivations() {
  std::unordered_set<const Value*> seen;
  const auto add = [&](const Values& values) {
    for (Value* value : values) {
      if (isActivation(value) && seen.insert(value).second) activations_.push_back(value);
    }
  };
  add(graph().inputs());
  for (const Layer& layer : layers_) {
    add(layer.activations);
    if (layer.hasInt8Kernel()) add({layer.result()});
  }
  add(graph().outputs());
}

void Network::findLogits(const std::string& name) {
  const std::vector<std::string>& names = model_.method().outputNames;
  for (size_t i = 0; i < names.size(); ++i) {
    comparableOutputs_[i] = names[i] == name;
    if (names[i] == name) heads_ = {graph().outputs()[i]};
  }
  invariant(!heads_.empty(), "the logits are an output");
  logits_ = heads_[0];
}

void Network::findHeads() {
  std::vector<Node*> nodes = graph().nodes();
  const auto afterWeights = nodesFrom(graph(), hasWeights);
  std::unordered_set<const Value*> wanted(graph().outputs().begin(), graph().outputs().end());
  std::reverse(nodes.begin(), nodes.end());
  for (const Node* node : nodes) {
    if (!afterWeights.contains(node)) continue;
    // Pooling averages noise away, so what comes before it would overstate the harm.
    const bool givesHeads = hasWeights(*node) || !isLast(*node) || isPooling(*node);
    for (Value* result : node->results()) {
      if (!wanted.contains(result)) continue;
      if (!givesHeads) wanted.insert(node->operands().begin(), node->operands().end());
      if (givesHeads && isActivation(result)) heads_.push_back(result);
    }
  }
  if (!heads_.empty()) return;
  std::copy_if(graph().outputs().begin(), graph().outputs().end(), std::back_inserter(heads_), isActivation);
}

}  // namespace netfold::quant
