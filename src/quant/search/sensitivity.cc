#include "quant/search/sensitivity.h"

#include "quant/observe/tokens.h"
#include "quant/transform/conversions.h"

namespace netfold::quant {
namespace {

/// Each source is run on a few samples: about this many runs in all, of half the model on average.
constexpr size_t kProbeRuns = 240;
/// A heavy model gets fewer runs, down to one for each source, so that they have about this many multiply-adds in all.
constexpr double kProbeMultiplyAdds = 4e11;
/// A language model is probed on the start of each sample.
constexpr size_t kProbeTokens = 48;

/// The noise of weights at this precision, as a multiple of their noise in int8.
double relativeNoiseOf(Precision precision) {
  // The square of 127 levels over 7.
  if (integerStorageOf(precision) == DType::Int4) return 1 / 0.003;
  if (precision == Precision::Float16) return 0.001;
  return precision == Precision::Float ? 0 : 1;
}

/// The node that makes the value or, for an input, the first that reads it.
const Node* placeOf(const Value* value) {
  if (value->producer() != nullptr) return value->producer();
  const Node* node = value->graph().firstNode();
  while (std::find(node->operands().begin(), node->operands().end(), value) == node->operands().end()) {
    node = node->next();
  }
  return node;
}

std::vector<NoiseSource> findNoiseSources(const Network& network, const Scheme* scheme, const Plan& initial) {
  std::vector<NoiseSource> sources;
  std::unordered_map<const Value*, size_t> indices;
  for (const Layer& layer : network.layers()) {
    const Precision precision = initial[network.indexOf(layer)];
    if (layer.weightCount > 0 && layer.host != nullptr && precision != Precision::Float)
      sources.push_back({nullptr, {&layer}});
    if (precision != Precision::Int8) continue;
    Values touched = layer.activations;
    const bool isPinnedToRound = layer.settings.precision && !givesFloatsFromInt8(*layer.node);
    if (layer.kind == Layer::Kind::Plain || isPinnedToRound) touched.push_back(layer.result());
    for (const Value* activation : touched) {
      for (const Value* rounding : scheme->roundingsOf(activation)) {
        const auto [entry, isNew] = indices.try_emplace(rounding, sources.size());
        if (isNew) sources.push_back({rounding});
        std::vector<const Layer*>& layers = sources[entry->second].layers;
        if (layers.empty() || layers.back() != &layer) layers.push_back(&layer);
      }
    }
  }
  return sources;
}

Noise measureNoise(const NoiseSource& source, const Lowering& lowering, Prober& prober) {
  if (const Value* activation = source.activation) {
    const ElementType& type = lowering.scheme->typeOf(activation);
    return prober.probe(placeOf(activation), [&](ModelCopy& copy) { insertRounding(copy.of(activation), type); });
  }
  const Layer& layer = *source.layers[0];
  const Precision precision = lowering.planner.initialPlan()[lowering.network.indexOf(layer)];
  return prober.probe(layer.host, [&](ModelCopy& copy) { lowering.storeWeights(copy, layer, precision); });
}

size_t sampleCountFor(size_t sources, const Network& network, const Feeds& feeds) {
  double multiplyAdds = 1;
  for (const StepProfile& step : Runner(network.model()).profile(feeds, 1)) multiplyAdds += step.multiplyAdds;
  const double affordable = kProbeMultiplyAdds / (multiplyAdds / 2 * static_cast<double>(sources));
  const size_t wanted = std::clamp<size_t>(kProbeRuns / sources, 2, 8);
  return static_cast<size_t>(std::clamp(affordable, 1.0, static_cast<double>(wanted)));
}

}  // namespace

Resumable<std::vector<NoiseSource>> measureNoiseSources(const Lowering& lowering, const Samples& samples,
                                                        size_t mostSamples) {
  std::vector<NoiseSource> sources =
      findNoiseSources(lowering.network, lowering.scheme, lowering.planner.initialPlan());
  if (sources.empty()) co_return sources;
  const Network& network = lowering.network;
  const auto feedsOf = [&](const TaggedSample& sample) {
    return network.logits() != nullptr ? firstTokensOf(sample, kProbeTokens, network.graph()).feeds : sample.feeds;
  };
  const size_t count =
      std::min({sampleCountFor(sources.size(), network, feedsOf(samples[0])), mostSamples, samples.size()});
  Prober prober(network);
  for (size_t i = 0; i < count; ++i) {
    co_yield {Stage::Rank, count - i + sources.size() - 1};
    prober.addSample(feedsOf(samples[i * samples.size() / count]));
  }
  for (size_t i = 0; i < sources.size(); ++i) {
    co_yield {Stage::Rank, sources.size() - i - 1};
    sources[i].noise = measureNoise(sources[i], lowering, prober);
  }
  co_return sources;
}

double shareLeftIn(const Plan& plan, const NoiseSource& source, const Network& network, const Plan& initial) {
  if (source.activation != nullptr) {
    const auto isInt8 = [&](const Layer* layer) { return plan[network.indexOf(*layer)] == Precision::Int8; };
    return std::any_of(source.layers.begin(), source.layers.end(), isInt8) ? 1 : 0;
  }
  const size_t index = network.indexOf(*source.layers[0]);
  return relativeNoiseOf(plan[index]) / relativeNoiseOf(initial[index]);
}

}  // namespace netfold::quant
