#pragma once

#include <cmath>

#include "quant/search/sensitivity.h"

namespace netfold::quant {

struct Rung {
  Plan plan;
  /// Predicted, as a share of the signal's variance.
  double noise;
};

struct LadderRules {
  /// The initial plan's file.
  double initialBytes = 0;
  /// How many more a rung may take.
  double spareBytes = HUGE_VAL;
  /// Whether weights may go on from float16 to float.
  bool reachesFloat = false;
  /// Whether noise at the outputs counts beside that at the heads.
  bool countsOutputs = false;
};

/// Ever more careful plans, from the initial on. Each step removes the most noise for what it costs in time and size.
/// Layers whose settings pin their precision keep it.
std::vector<Rung> buildLadder(const Network& network, const Planner& planner, std::span<const NoiseSource> sources,
                              LadderRules rules);

/// Finds the lowest rung that meets a budget by bisection, given that the lowest of all does not.
class Bisection {
 public:
  explicit Bisection(size_t rungs) : top_(rungs - 1), passing_(rungs) {}

  /// The rung to try, or nothing once the answer is known.
  std::optional<size_t> next() const;
  /// At most, after that one.
  size_t triesLeft() const;
  void record(size_t rung, bool met) { (met ? passing_ : failing_) = rung; }
  /// Nothing if not even the top meets it.
  std::optional<size_t> answer() const { return passing_ <= top_ ? std::optional(passing_) : std::nullopt; }

 private:
  size_t top_;
  size_t failing_ = 0;
  size_t passing_;
};

}  // namespace netfold::quant
