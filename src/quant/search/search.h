#pragma once

#include "quant/search/budget.h"
#include "quant/search/ladder.h"

namespace netfold::quant {

/// The samples that plans are judged on.
struct ValidationSet {
  Samples samples;
  /// What the float model gives for each: its outputs, then its heads.
  std::vector<std::vector<Tensor>> expected;
  /// Whether they took no part in calibration.
  bool isHeldOut = true;
  bool isGenerated = false;
};

/// One sample's outputs, for the user's metric.
struct ScoreRequest {
  const TaggedSample& sample;
  std::span<const Tensor> expected;
  std::span<const TensorView> actual;
  std::optional<double> score;
};

/// Holds plans to a budget, by running them on the validation set.
class Search {
 public:
  /// If the budget has a metric, each sample is put in `request` before a pause, and must have its score after it.
  Search(const Lowering& lowering, const ValidationSet& validation, std::optional<ScoreRequest>& request);

  const Budget& budget() const { return budget_; }
  /// The budget, or more where the options aim higher. Layers fall back if a plan misses it.
  Budget aim() const;
  /// A plan is run only the first time.
  Resumable<Quality> measure(const Plan& plan);
  /// The few validation samples on which the initial plan errs far more than on most, the worst first. The cause is
  /// mostly a range that they exceed, which ranking on other samples cannot show.
  Resumable<Samples> straySamples();
  /// Whether no layer need fall back from it.
  Resumable<bool> isEnough(const Plan& plan);
  /// For an initial plan that is not enough: the cheapest that is, or else the closest.
  Resumable<Plan> fallBack(std::span<const NoiseSource> sources);
  /// False if the proposal misses a budget that the plan meets, or ruins a model that the plan does not.
  Resumable<bool> isAsGood(const Plan& proposal, const Plan& plan);

 private:
  Budget aimWithSevenBitRows() const;
  /// Whether a dynamic layer has 7 bits that the settings do not ask for.
  bool hasSevenBitRows(const Plan& plan) const;
  /// Goes on from a plan that misses the aim, by any means.
  Resumable<Plan> leaveIntegers(std::span<const NoiseSource> sources, const Plan& lowest);
  Resumable<std::optional<size_t>> lowestRungMeeting(const Budget& aim, const Ladder& ladder);
  double takeScore(bool isFinite);
  /// How much the default budget lets the file grow.
  double spareBytes(double initialBytes) const;

  const Lowering& lowering_;
  const Network& network_;
  const ValidationSet& validation_;
  std::optional<ScoreRequest>& request_;
  /// The outputs that do not count for the decibels.
  std::vector<size_t> leftOut_;
  Budget budget_;
  std::map<Plan, Quality> measured_;
  /// The initial plan's noise at the heads, with the index of each sample.
  std::vector<std::pair<double, size_t>> initialNoises_;
  /// How many trials the progress expects after the current one.
  size_t trialsLeft_ = 0;
};

}  // namespace netfold::quant
