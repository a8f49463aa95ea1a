#include "quant/search/sensitivity.h"

#include <cmath>
#include <set>

#include "quant/observe/tokens.h"
#include "quant/transform/conversions.h"

namespace netfold::quant {
namespace {

/// Each source is run on a few samples: about this many runs in all, of half the model on average.
constexpr size_t kProbeRuns = 240;
/// A heavy model gets fewer runs, down to one for each source, so that they have about this many multiply-adds in all.
constexpr double kProbeMultiplyAdds = 4e11;
/// With more than this in one run, even that would take several times as long as calibrating. So neighbours are probed
/// together, on one sample.
constexpr double kHeavyMultiplyAdds = 5e9;
constexpr size_t kSegments = 12;
constexpr size_t kSegmentsIfHeavy = 24;
/// A language model is probed on the start of each sample. Each token tells about as much as a sample does, so a heavy
/// one gets half the multiply-adds, and fewer tokens where even one sample is too many.
constexpr double kProbeTokens = 48;
constexpr double kFewestProbeTokens = 16;
/// Of the noise of a Linear that rounds its rows to 7 bits, about this much comes from its weights.
constexpr double kWeightsShareOfDynamic = 0.2;

/// The noise of weights at this precision, as a multiple of their noise in int8.
double relativeNoiseOf(Precision precision) {
  // The square of 127 levels over 7.
  if (integerStorageOf(precision) == DType::Int4) return 1 / 0.003;
  if (precision == Precision::Float16) return 0.001;
  return precision == Precision::Float ? 0 : 1;
}

void addOnce(std::vector<const Layer*>& layers, const Layer& layer) {
  if (std::ranges::find(layers, &layer) == layers.end()) layers.push_back(&layer);
}

class SourceFinder {
 public:
  explicit SourceFinder(const Lowering& lowering)
      : lowering_(lowering), network_(lowering.network), planner_(lowering.planner), plan_(planner_.initialPlan()) {}

  std::vector<NoiseSource> find() && {
    for (const Layer& layer : network_.layers()) {
      const Precision precision = plan_[network_.indexOf(layer)];
      if (layer.weightCount > 0 && layer.host != nullptr && precision != Precision::Float) addWeights(layer);
      if (precision != Precision::Int8) continue;
      for (const Value* operand : layer.activations) addRoundings(operand, layer, layer);
      const bool isPinnedToRound = layer.settings.precision && !givesFloatsFromInt8(*layer.node);
      if (layer.kind == Layer::Kind::Plain || isPinnedToRound) addRoundings(layer.result(), layer, layer);
    }
    return std::move(sources_);
  }

 private:
  void addWeights(const Layer& layer) {
    NoiseSource& source = sources_.emplace_back(NoiseSource{nullptr, {&layer}});
    const std::optional<Plan> wider = planner_.widened(plan_, layer);
    if (!wider) return;
    const auto coarsenessIn = [&](const Plan& plan) {
      return lowering_.weights.coarsenessOf(layer, lowering_.formOf(layer, plan));
    };
    const bool isDynamic = plan_[network_.indexOf(layer)] == Precision::Dynamic;
    source.narrowLayer = &layer;
    source.shareAtEightBits = isDynamic ? kWeightsShareOfDynamic : coarsenessIn(*wider) / coarsenessIn(plan_);
  }

  /// Those that `reader` sees in its operand, and that `layer` thus needs.
  void addRoundings(const Value* operand, const Layer& reader, const Layer& layer) {
    const Value* root = beforeMovers(operand);
    const Layer* writer = network_.layerOf(root->producer());
    const bool comesRounded = writer != nullptr && planner_.roundsResult(*writer, plan_);
    if (comesRounded && keepsRounding(*writer)) {
      if (!followed_.emplace(writer, &layer).second) return;
      for (const Value* earlier : writer->activations) addRoundings(earlier, *writer, layer);
      return;
    }
    const Value* activation = comesRounded ? root : operand;
    const auto [entry, isNew] = indices_.try_emplace(activation, sources_.size());
    if (isNew) sources_.push_back(sourceAt(activation));
    addOnce(sources_[entry->second].layers, layer);
    if (!comesRounded) addOnce(sources_[entry->second].rounders, reader);
  }

  /// Whether it only selects from operands that have the type of its result.
  bool keepsRounding(const Layer& layer) const {
    const Rounding* own = &lowering_.scheme->roundingOf(layer.result());
    const auto isAlike = [&](const Value* operand) { return &lowering_.scheme->roundingOf(operand) == own; };
    return plan_[network_.indexOf(layer)] == Precision::Int8 && layer.node->has(kCommutesWithRounding) &&
           layer.weightCount == 0 && std::ranges::all_of(layer.activations, isAlike);
  }

  NoiseSource sourceAt(const Value* activation) const {
    const Rounding& rounding = lowering_.scheme->roundingOf(activation);
    const auto narrow = std::ranges::find_if(rounding.readers, [&](const Layer* reader) {
      return plan_[network_.indexOf(*reader)] == Precision::Int8 && planner_.readsSevenBits(*reader, plan_);
    });
    if (narrow == rounding.readers.end()) return {activation};
    const double ratio = rounding.eightBits.quantization()->scales[0] / rounding.sevenBits.quantization()->scales[0];
    return {.activation = activation, .narrowLayer = *narrow, .shareAtEightBits = ratio * ratio};
  }

  const Lowering& lowering_;
  const Network& network_;
  const Planner& planner_;
  const Plan& plan_;
  std::vector<NoiseSource> sources_;
  std::unordered_map<const Value*, size_t> indices_;
  /// Each selection that has been looked behind, and for which layer.
  std::set<std::pair<const Layer*, const Layer*>> followed_;
};

/// What brings the source's noise, and no other, into the float model.
Change changeFor(const NoiseSource& source, const Lowering& lowering) {
  const Plan* plan = &lowering.planner.initialPlan();
  const Value* activation = source.activation;
  if (activation == nullptr) {
    const Layer* layer = source.layers[0];
    return {{layer->host, [=, &lowering](ModelCopy& copy) { lowering.storeWeights(copy, *layer, *plan); }}};
  }
  const ElementType type = lowering.planner.typeOf(activation, *plan);
  if (source.rounders.empty()) {
    return {{activation->producer(), [=](ModelCopy& copy) { insertRounding(copy.of(activation), type); }}};
  }
  Change change;
  for (const Layer* reader : source.rounders) {
    change.push_back({reader->node, [=](ModelCopy& copy) { roundOperand(copy, *reader, activation, type); }});
  }
  return change;
}

Feeds startOf(const TaggedSample& sample, size_t tokens, const Network& network) {
  return network.logits() != nullptr ? firstTokensOf(sample, tokens, network.graph()).feeds : sample.feeds;
}

struct Effort {
  size_t samples;
  size_t tokens;
};

Effort effortFor(size_t sources, const Network& network, const TaggedSample& sample) {
  double multiplyAdds = 1;
  const Feeds feeds = startOf(sample, static_cast<size_t>(kProbeTokens), network);
  for (const StepProfile& step : Runner(network.model()).profile(feeds, 1)) multiplyAdds += step.multiplyAdds;
  const double allowed = network.logits() != nullptr ? kProbeMultiplyAdds / 2 : kProbeMultiplyAdds;
  const double affordable = allowed / (multiplyAdds / 2 * static_cast<double>(sources));
  const size_t wanted = std::clamp<size_t>(kProbeRuns / sources, 2, 8);
  return {static_cast<size_t>(std::clamp(affordable, 1.0, static_cast<double>(wanted))),
          static_cast<size_t>(std::round(std::clamp(kProbeTokens * affordable, kFewestProbeTokens, kProbeTokens)))};
}

}  // namespace

Resumable<std::vector<NoiseSource>> measureNoiseSources(const Lowering& lowering, const Samples& samples,
                                                        size_t mostSamples, Stage stage) {
  std::vector<NoiseSource> sources = SourceFinder(lowering).find();
  if (sources.empty()) co_return sources;
  const Network& network = lowering.network;
  const bool isHeavy = network.logits() == nullptr && multiplyAddsOf(network, lowering.scheme) > kHeavyMultiplyAdds;
  const Effort effort = isHeavy ? Effort{.samples = 1} : effortFor(sources.size(), network, samples[0]);
  const size_t count = std::min({effort.samples, mostSamples, samples.size()});
  Prober prober(network, isHeavy ? kSegmentsIfHeavy : kSegments);
  for (size_t i = 0; i < count; ++i) {
    co_yield {stage, count - i + sources.size() - 1};
    prober.addSample(startOf(samples[i * samples.size() / count], effort.tokens, network));
  }
  // The sources that are probed together, by their segment or else each by itself.
  std::map<size_t, std::vector<size_t>> batches;
  for (size_t i = 0; i < sources.size(); ++i) {
    batches[isHeavy ? prober.segmentOf(changeFor(sources[i], lowering)) : i].push_back(i);
  }
  size_t left = sources.size();
  for (const auto& [key, batch] : batches) {
    co_yield {stage, left -= batch.size()};
    std::vector<Change> changes;
    for (const size_t i : batch) changes.push_back(changeFor(sources[i], lowering));
    const std::vector<Noise> noises =
        batch.size() == 1 ? std::vector{prober.probe(changes[0])} : prober.probeTogether(changes);
    for (size_t i = 0; i < batch.size(); ++i) sources[batch[i]].noise = noises[i];
  }
  co_return sources;
}

Resumable<std::vector<NoiseSource>> withNoiseOfStrays(std::vector<NoiseSource> sources, const Lowering& lowering,
                                                      const Samples& strays, size_t sampleCount) {
  if (strays.empty()) co_return sources;
  const std::vector<NoiseSource> onStrays =
      co_await measureNoiseSources(lowering, strays, strays.size(), Stage::Search);
  const double share = static_cast<double>(strays.size()) / static_cast<double>(sampleCount);
  for (size_t i = 0; i < sources.size(); ++i) {
    for (const auto part : {&Noise::atHeads, &Noise::atOutputs}) {
      sources[i].noise.*part += share * std::max(onStrays[i].noise.*part - sources[i].noise.*part, 0.0);
    }
  }
  co_return sources;
}

double shareLeftIn(const Plan& plan, const NoiseSource& source, const Network& network, const Planner& planner) {
  const Plan& initial = planner.initialPlan();
  if (const Value* activation = source.activation) {
    const auto isInt8 = [&](const Layer* layer) { return plan[network.indexOf(*layer)] == Precision::Int8; };
    if (std::ranges::none_of(source.layers, isInt8)) return 0;
    const bool isWidened =
        source.narrowLayer != nullptr && planner.typeOf(activation, plan) != planner.typeOf(activation, initial);
    return isWidened ? source.shareAtEightBits : 1;
  }
  const size_t index = network.indexOf(*source.layers[0]);
  const double ofBits = planner.readsSevenBits(*source.layers[0], plan) ? 1 : source.shareAtEightBits;
  return ofBits * relativeNoiseOf(plan[index]) / relativeNoiseOf(initial[index]);
}

}  // namespace netfold::quant
