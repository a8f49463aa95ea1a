#pragma once

#include "measure/race.h"
#include "quant/transform/lowering.h"

namespace netfold::quant {

/// What one layer of a chain costs, in any unit of time.
struct LayerTimes {
  /// Infinite for what the layer cannot do.
  double inFloat;
  double inInt8;
  /// Of converting between it and the layer before, if their arithmetic differs.
  double conversion;
};

/// For each layer, whether it is int8 on the fastest way through a chain that starts in float.
std::vector<bool> fastestArithmetic(std::span<const LayerTimes> layers);

/// Takes back to float the layers of a plan for which int8 does not pay on this device. Their weights stay int8.
class PrecisionTuner {
 public:
  /// `scheme` is null without calibration.
  PrecisionTuner(const Network& network, const Scheme* scheme, const Planner& planner, const Lowering& lowering,
                 Plan plan, const Feeds& feeds);

  /// Tells whether there is more to do.
  bool step();
  const Plan& original() const { return original_; }
  /// Once it is done: a plan that measured faster, if there is one.
  const std::optional<Plan>& fasterPlan() const { return proposal_; }

 private:
  bool mayChange(size_t layer) const;
  Plan keepingInt8(const std::vector<bool>& kept) const;
  std::vector<LayerTimes> layerTimes() const;
  void raceAgainst(const Plan& challenger);

  const Network& network_;
  const Scheme* scheme_;
  const Planner& planner_;
  const Lowering& lowering_;
  Plan original_;
  const Feeds& feeds_;
  std::optional<Race> race_;
  std::optional<Plan> proposal_;
};

}  // namespace netfold::quant
