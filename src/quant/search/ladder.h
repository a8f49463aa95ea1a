#pragma once

#include <cmath>

#include "quant/search/sensitivity.h"

namespace netfold::quant {

struct Rung {
  Plan plan;
  /// Predicted, as a share of the signal's variance.
  double noise;
};

using Ladder = std::vector<Rung>;

struct LadderRules {
  /// The initial plan's file.
  double initialBytes = 0;
  /// A file that grows by some share is as bad as a model that takes this many times that share longer.
  double costOfSize = 0;
  /// How many more a rung may take.
  double spareBytes = HUGE_VAL;
  /// Whether weights may go on from float16 to float.
  bool reachesFloat = false;
  /// Whether noise at the outputs counts beside that at the heads.
  bool countsOutputs = false;
  /// Whether all that a rung may do is give a layer's input 8 bits for 7.
  bool onlyWidens = false;
};

/// Ever more precise plans, from `lowest` on. Each rung removes the most noise for what it costs in time and
/// size. Layers whose settings pin their precision keep it.
Ladder buildLadder(const Network& network, const Planner& planner, std::span<const NoiseSource> sources,
                   const Plan& lowest, LadderRules rules);

}  // namespace netfold::quant
