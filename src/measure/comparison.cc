#include "measure/comparison.h"

#include <cmath>

#include "base/encoding.h"
#include "base/error.h"
#include "measure/structure.h"
#include "ops/convert.h"

namespace netfold {
namespace {

bool isEqualized(const Model& model) {
  return std::find(model.passes.begin(), model.passes.end(), kEqualize) != model.passes.end();
}

bool computesReals(const Node& node) {
  if (node.resultCount() == 0 || node.result()->type().element.decoded() != DType::Float32) return false;
  return !node.sources.empty() && !copiesFirstOperand(node) && !node.has(kSeesStorage) && !node.is(ops::Quantize);
}

/// Such a result saturates on purpose where the function is flat, so only the function's own result tells the error.
bool isRoundedForActivation(const Node& node) {
  const Node* reader = node.result()->onlyUser();
  return node.encoding() && reader != nullptr && reader->operands().size() == 1 && reader->op().has(kElementwise) &&
         computesReals(*reader);
}

/// A fused node ends where its last source did. Of several nodes that end in one source, the last is its result.
std::unordered_map<std::string, const Node*> nodesByLastSource(const Graph& graph) {
  std::unordered_map<std::string, const Node*> nodes;
  for (const Node* node : graph.nodes()) {
    if (computesReals(*node)) nodes[node->sources.names().back()] = node;
  }
  return nodes;
}

/// The layout pass may have transposed one of them.
bool haveOneLayout(const Node& a, const Node& b) {
  const std::optional<Dims>& first = a.result()->type().dims;
  const std::optional<Dims>& second = b.result()->type().dims;
  const auto isAlike = [](const Dim& one, const Dim& other) { return one.isIdenticalTo(other); };
  return first && second && std::equal(first->begin(), first->end(), second->begin(), second->end(), isAlike);
}

void addLayer(Comparison::LayerPair& layer, const TensorView& expected, const TensorView& actual) {
  if (!layer.gains || expected.shape != actual.shape) return layer.difference.add(expected, actual);
  Floats storage;
  const std::span<const float> wanted = realsOf(expected, storage);
  Floats given = toFloats(Tensor::borrow(actual));
  layer.gains->remove(wanted, given, static_cast<size_t>(expected.shape.back()));
  layer.difference.add(wanted, given);
}

}  // namespace

void GainRemover::remove(std::span<const float> expected, Floats& actual, size_t channels) {
  products_.resize(channels);
  squares_.resize(channels);
  for (size_t row = 0; row < expected.size(); row += channels) {
    for (size_t c = 0; c < channels; ++c) {
      products_[c] += expected[row + c] * actual[row + c];
      squares_[c] += expected[row + c] * expected[row + c];
    }
  }
  Floats factors(channels, 1);
  for (size_t c = 0; c < channels; ++c) {
    const auto fit = static_cast<float>(products_[c] / squares_[c]);
    if (std::isnormal(fit) && fit > 0)
      factors[c] = std::exp2(-std::round(std::log2(fit) * kGainsPerOctave) / kGainsPerOctave);
  }
  for (size_t row = 0; row < actual.size(); row += channels) {
    for (size_t c = 0; c < channels; ++c) actual[row + c] *= factors[c];
  }
}

Comparison::Comparison(const Model& a, const Model& b, bool withLayers)
    : outputs_(a.method().outputNames.size() - a.method().hiddenCount()) {
  const std::vector<std::string>& names = b.method().outputNames;
  for (const std::string& name : std::span(a.method().outputNames).first(outputs_.size())) {
    positions_.push_back(static_cast<size_t>(std::find(names.begin(), names.end(), name) - names.begin()));
    if (positions_.back() < names.size()) continue;
    fail(ErrorCode::InvalidArgument, "the models cannot be compared: the second has no output ", quote(name));
  }

  const auto beforeWeights = nodesBeforeWeights(*b.method().graph);
  Values tapsOfA;
  Values tapsOfB;
  const auto nodesOfA = nodesByLastSource(*a.method().graph);
  const auto nodesOfB = nodesByLastSource(*b.method().graph);
  for (const Node* node : b.method().graph->nodes()) {
    if (!withLayers || !computesReals(*node) || isRoundedForActivation(*node)) continue;
    const std::string source = node->sources.names().back();
    const auto other = nodesOfA.find(source);
    if (nodesOfB.at(source) != node || other == nodesOfA.end() || !haveOneLayout(*other->second, *node)) continue;
    tapsOfA.push_back(other->second->result());
    tapsOfB.push_back(node->result());
    layers_.push_back({node->op().name(), node->sources});
    const bool mayHaveGains = channelsOf(*node->result()) > 1 && beforeWeights.contains(node);
    if (mayHaveGains && (isEqualized(a) || isEqualized(b))) layers_.back().gains.emplace();
  }
  a_.emplace(a, tapsOfA);
  b_.emplace(b, tapsOfB);
}

Comparison::SampleResult Comparison::add(const Feeds& forA, const Feeds& forB) {
  const std::span<const TensorView> expected = a_->run(forA);
  const std::span<const TensorView> actual = b_->run(forB);
  SampleResult result{};
  std::vector<DifferenceMeter> own(outputs_.size());
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const TensorView& given = actual[positions_[i]];
    own[i].add(expected[i], given);
    outputs_[i].add(expected[i], given);
    outputs_[i].addClasses(expected[i], given, outputs_.size() == 1);
    if (result.topClasses) continue;
    const Ints first = topClassesOf(expected[i]);
    const Ints second = first.size() == 1 ? topClassesOf(given) : Ints();
    if (second.size() == 1) result.topClasses = {first[0], second[0]};
  }
  result.decibels = leastDecibels(own, expected.first(outputs_.size()));
  decibels_ = leastDecibels(outputs_, expected.first(outputs_.size()));

  for (size_t i = 0; i < layers_.size(); ++i) {
    addLayer(layers_[i], expected.last(layers_.size())[i], actual.last(layers_.size())[i]);
  }
  return result;
}

}  // namespace netfold
