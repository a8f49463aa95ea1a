#pragma once

#include "measure/runner.h"
#include "quant/search/ladder.h"
#include "quant/transform/lowering.h"

namespace netfold::quant {

/// Finds a plan that gives a NaN or an infinity only where the float model does, one run at a time.
///
/// It is the net below the guards of domains.h, and no setting overrules it. From the first layer on, as few as it
/// takes give up integer arithmetic, and if that is not enough, their rounded weights.
class FiniteSearch {
 public:
  /// Beside the samples, it tries the first of them silent, faint and loud.
  FiniteSearch(const Network& network, const Planner& planner, const Lowering& lowering, Plan plan,
               std::vector<Feeds> samples);

  /// Tells whether there is more to do.
  bool step();
  const Plan& original() const { return original_; }
  /// Once it is done.
  Plan plan() const { return planAt(rung_); }

 private:
  Plan planAt(size_t rung) const;
  bool strays(const Feeds& feeds);

  const Network& network_;
  const Planner& planner_;
  const Lowering& lowering_;
  Plan original_;
  std::vector<Feeds> samples_;
  /// The rung that leaves every layer as it is in the float model.
  size_t top_;

  size_t rung_ = 0;
  std::optional<Bisection> bisection_;
  std::unique_ptr<Runner> candidate_;
  std::unique_ptr<Runner> exact_;
  size_t passed_ = 0;
};

}  // namespace netfold::quant
