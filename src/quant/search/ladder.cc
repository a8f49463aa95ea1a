#include "quant/search/ladder.h"

#include <algorithm>

namespace netfold::quant {
namespace {

/// Costs are in shares of the running time. Of two changes that gain as much, the one that takes fewer layers back to
/// float wins.
constexpr double kCostOfLayer = 0.0005;
/// How many of the most promising changes are weighed in full for each rung.
constexpr size_t kCandidates = 12;

Precision withMoreBits(Precision precision) {
  if (precision == Precision::Int4) return Precision::Dynamic;
  return precision == Precision::Int4Weights ? Precision::Int8Weights : Precision::Float16;
}

class LadderBuilder {
 public:
  LadderBuilder(const Network& network, const Planner& planner, std::span<const NoiseSource> sources, LadderRules rules)
      : network_(network), planner_(planner), sources_(sources), rules_(rules) {
    for (const Layer& layer : network.layers()) initialTime_ += planner.timeOf(layer, planner.initialPlan());
  }

  Rung rungOf(Plan plan) const {
    double noise = 0;
    for (const NoiseSource& source : sources_) noise += noiseOf(source, plan);
    return {std::move(plan), noise};
  }

  std::optional<Rung> bestAbove(const Rung& rung) const {
    std::vector<Candidate> candidates;
    const auto consider = [&](std::optional<Plan> plan, const NoiseSource& source) {
      if (!plan || extraBytes(planner_.initialPlan(), *plan) > rules_.spareBytes) return;
      const double removed = noiseOf(source, rung.plan) - noiseOf(source, *plan);
      const double promise = removed / costOf(rung.plan, *plan);
      if (removed > 0) candidates.push_back({std::move(*plan), promise});
    };
    for (const NoiseSource& source : sources_) {
      if (noiseOf(source, rung.plan) == 0) continue;
      if (source.narrowLayer != nullptr) consider(planner_.widened(rung.plan, *source.narrowLayer), source);
      if (!rules_.onlyWidens) consider(quietened(rung.plan, source), source);
    }
    std::ranges::stable_sort(candidates, std::greater(), &Candidate::promise);

    std::optional<Rung> best;
    double bestGain = 0;
    for (size_t i = 0; i < std::min(candidates.size(), kCandidates); ++i) {
      Rung candidate = rungOf(planner_.settled(std::move(candidates[i].plan)));
      const double gain = (rung.noise - candidate.noise) / costOf(rung.plan, candidate.plan);
      if (gain <= bestGain) continue;
      bestGain = gain;
      best = std::move(candidate);
    }
    return best;
  }

 private:
  struct Candidate {
    Plan plan;
    /// What it gains for its cost, going by one source alone.
    double promise;
  };

  double noiseOf(const NoiseSource& source, const Plan& plan) const {
    const double whole = source.noise.atHeads + (rules_.countsOutputs ? source.noise.atOutputs : 0);
    return whole * shareLeftIn(plan, source, network_, planner_);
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
    double cost = rules_.costOfSize * extraBytes(from, to) / rules_.initialBytes;
    for (size_t i = 0; i < from.size(); ++i) {
      if (from[i] == to[i] && from.sevenBits[i] == to.sevenBits[i]) continue;
      const Layer& layer = network_.layers()[i];
      cost += kCostOfLayer + std::max(planner_.timeOf(layer, to) - planner_.timeOf(layer, from), 0.0) / initialTime_;
    }
    return std::max(cost, kCostOfLayer);
  }

  const Network& network_;
  const Planner& planner_;
  std::span<const NoiseSource> sources_;
  LadderRules rules_;
  double initialTime_ = 1;
};

}  // namespace

Ladder buildLadder(const Network& network, const Planner& planner, std::span<const NoiseSource> sources,
                   const Plan& lowest, LadderRules rules) {
  const LadderBuilder builder(network, planner, sources, rules);
  Ladder ladder{builder.rungOf(lowest)};
  while (std::optional<Rung> next = builder.bestAbove(ladder.back())) ladder.push_back(std::move(*next));
  return ladder;
}

}  // namespace netfold::quant
