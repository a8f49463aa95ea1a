#include "quant/search/ladder.h"

#include <algorithm>

namespace netfold::quant {
namespace {

/// Costs are in shares of the running time. A file that grows by a tenth is as bad as a third of the time in float.
constexpr double kCostOfSize = 3;
/// Of two changes that gain as much, the one that takes fewer layers back to float wins.
constexpr double kCostOfLayer = 0.002;
/// How many of the noisiest sources are weighed for each rung.
constexpr size_t kCandidates = 24;

Precision withMoreBits(Precision precision) {
  if (precision == Precision::Int4) return Precision::Dynamic;
  return precision == Precision::Int4Weights ? Precision::Int8Weights : Precision::Float16;
}

class LadderBuilder {
 public:
  LadderBuilder(const Network& network, const Planner& planner, std::span<const NoiseSource> sources, LadderRules rules)
      : network_(network), planner_(planner), sources_(sources), rules_(rules) {}

  Rung rungOf(Plan plan) const {
    double noise = 0;
    for (const NoiseSource& source : sources_) noise += noiseOf(source, plan);
    return {std::move(plan), noise};
  }

  std::optional<Rung> bestAbove(const Rung& rung) const {
    std::vector<std::pair<double, const NoiseSource*>> noisiest;
    for (const NoiseSource& source : sources_) noisiest.emplace_back(-noiseOf(source, rung.plan), &source);
    std::sort(noisiest.begin(), noisiest.end());

    std::optional<Rung> best;
    double bestGain = 0;
    size_t weighed = 0;
    for (const auto& [negatedNoise, source] : noisiest) {
      if (negatedNoise == 0 || weighed == kCandidates) break;
      std::optional<Plan> plan = quietened(rung.plan, *source);
      if (!plan || extraBytes(planner_.initialPlan(), *plan) > rules_.spareBytes) continue;
      ++weighed;
      Rung candidate = rungOf(planner_.settled(std::move(*plan)));
      const double gain = (rung.noise - candidate.noise) / costOf(rung.plan, candidate.plan);
      if (gain <= bestGain) continue;
      bestGain = gain;
      best = std::move(candidate);
    }
    return best;
  }

 private:
  double noiseOf(const NoiseSource& source, const Plan& plan) const {
    const double whole = source.noise.atHeads + (rules_.countsOutputs ? source.noise.atOutputs : 0);
    return whole * shareLeftIn(plan, source, network_, planner_.initialPlan());
  }

  /// The least change that removes a source's noise, or most of it.
  std::optional<Plan> quietened(Plan plan, const NoiseSource& source) const {
    for (const Layer* layer : source.layers) {
      Precision& precision = plan[network_.indexOf(*layer)];
      if (source.activation != nullptr && precision != Precision::Int8) continue;
      if (layer->settings.precision) return std::nullopt;
      if (precision == Precision::Float16) {
        if (!rules_.reachesFloat) return std::nullopt;
        precision = Precision::Float;
        continue;
      }
      precision = planner_.nearestPossible(
          *layer, source.activation != nullptr ? Precision::Int8Weights : withMoreBits(precision));
    }
    return plan;
  }

  double extraBytes(const Plan& from, const Plan& to) const {
    double bytes = 0;
    for (size_t i = 0; i < from.size(); ++i) {
      if (from[i] != to[i]) bytes += bytesOf(network_.layers()[i], to[i]) - bytesOf(network_.layers()[i], from[i]);
    }
    return bytes;
  }

  double costOf(const Plan& from, const Plan& to) const {
    double cost = kCostOfSize * extraBytes(from, to) / rules_.initialBytes;
    for (size_t i = 0; i < from.size(); ++i) {
      if (from[i] == to[i]) continue;
      cost += kCostOfLayer + (from[i] == Precision::Int8 ? planner_.timeShareOf(network_.layers()[i]) : 0);
    }
    return cost;
  }

  const Network& network_;
  const Planner& planner_;
  std::span<const NoiseSource> sources_;
  LadderRules rules_;
};

}  // namespace

Ladder buildLadder(const Network& network, const Planner& planner, std::span<const NoiseSource> sources,
                   LadderRules rules) {
  const LadderBuilder builder(network, planner, sources, rules);
  Ladder ladder{builder.rungOf(planner.initialPlan())};
  while (std::optional<Rung> next = builder.bestAbove(ladder.back())) ladder.push_back(std::move(*next));
  return ladder;
}

}  // namespace netfold::quant
