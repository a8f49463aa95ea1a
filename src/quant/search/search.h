#pragma once

#include "quant/search/budget.h"
#include "quant/search/ladder.h"
#include "quant/search/trial.h"
#include "quant/transform/lowering.h"

namespace netfold::quant {

/// The samples that variants are judged on, and what the float model gives for each: its outputs, then its heads.
struct ValidationSet {
  Samples samples;
  std::vector<std::vector<Tensor>> expected;
  uint64_t floatFileSize = 0;
  bool isGenerated = false;
};

/// One sample's outputs, for the user's metric.
struct ScoreRequest {
  const TaggedSample& sample;
  std::span<const Tensor> expected;
  std::span<const TensorView> actual;
};

/// Finds the initial plan that meets a budget, one sample at a time. It first measures the initial of all.
class Search {
 public:
  Search(const Network& network, const Planner& planner, const Lowering& lowering, const ValidationSet& validation,
         const Options& options);

  bool isDone() const { return measured_.contains(plan_); }
  void step();
  /// An estimate.
  size_t stepsLeft() const;
  /// After a step, if the budget has a metric: what `score` must answer before the next.
  const std::optional<ScoreRequest>& scoreRequest() const { return request_; }
  void score(double score);

  // Once it is done, each of these may give it more to do.
  /// Looks among more careful plans, as far as the budget's limit on size allows.
  void fallBack(std::span<const NoiseSource> sources);
  /// For a plan that ruins the model: looks among all. It keeps the plan if those ruin it too.
  void rescue(std::span<const NoiseSource> sources);
  /// Judges another plan, which is taken unless it would lose the budget or ruin the model.
  void propose(Plan plan);
  /// Takes another plan, and measures it.
  void impose(Plan plan);

  const Budget& budget() const { return budget_; }
  /// Once it is done.
  const Plan& plan() const { return plan_; }
  const Quality& quality() const { return measured_.at(plan_); }

 private:
  /// A plan to go back to, if the next that is settled on turns out badly.
  struct Retreat {
    Plan plan;
    std::function<bool()> isDue;
  };

  void climb(std::span<const NoiseSource> sources, LadderRules rules);
  void finishTrial();
  /// Moves on to the next plan that needs a trial, or to the answer.
  void advance();
  double spareBytes() const;
  size_t bestEffortRung() const;

  const Network& network_;
  const Planner& planner_;
  const Lowering& lowering_;
  const ValidationSet& validation_;
  /// The outputs that do not count for the decibels.
  std::vector<size_t> leftOut_;
  Budget budget_;
  Mode mode_;

  Plan plan_;
  std::map<Plan, Quality> measured_;
  double initialBytes_ = 0;
  std::vector<Rung> ladder_;
  std::optional<Bisection> bisection_;
  /// What a rung must meet.
  Budget aim_;
  std::optional<Retreat> retreat_;
  std::unique_ptr<Trial> trial_;
  size_t judged_ = 0;
  std::optional<ScoreRequest> request_;
};

}  // namespace netfold::quant
