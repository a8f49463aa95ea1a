#pragma once

#include "quant/transform/scheme.h"

namespace netfold::quant {

/// A precision for each of a network's layers.
using Plan = std::vector<Precision>;

/// Knows which precisions a layer can have, and which are worth having.
class Planner {
 public:
  /// `scheme` is null without calibration.
  Planner(const Network& network, const Scheme* scheme, const Options& options, Findings& findings);

  /// Each layer quantized as far as the mode, the settings and lint allow. The search starts from here.
  const Plan& initialPlan() const { return initial_; }
  /// The wanted precision or, if the layer cannot have it, the next more precise that it can.
  Precision nearestPossible(const Layer& layer, Precision wanted) const;
  /// Whether its guard cost it the precision that was wanted.
  bool isGuarded(const Layer& layer) const { return guarded_.contains(&layer); }
  /// Takes back to float each layer that would need conversions of its own to be int8, since those cost more than it
  /// gains. That is one without weights among float layers, or one that can only give int8 to readers that want floats.
  Plan settled(Plan plan) const;

  /// Of an int8 layer. One with weights turns its sums straight into floats, unless an int8 layer reads them.
  bool roundsResult(const Layer& layer, const Plan& plan) const;

  /// Its estimated share of the model's running time. Zero without calibration.
  double timeShareOf(const Layer& layer) const { return timeShares_[network_.indexOf(layer)]; }

 private:
  void estimateTimes();
  Precision initialFor(const Layer& layer, Findings& findings);
  Precision nearestUnguarded(const Layer& layer, Precision wanted) const;
  bool isForced(const Layer& layer) const { return !options_.fallback || layer.settings.precision.has_value(); }
  bool isInt8(const Node* node, const Plan& plan) const;
  bool isFedInt8(const Layer& layer, const Plan& plan) const;
  bool feedsInt8(const Value* value, const Plan& plan) const;

  const Network& network_;
  const Scheme* scheme_;
  const Options& options_;
  std::vector<double> timeShares_;
  std::unordered_set<const Layer*> beyondFloat16_;
  /// Those whose weights are so small that float16 would make their scales coarse.
  std::unordered_set<const Layer*> belowFloat16_;
  std::unordered_set<const Layer*> guarded_;
  Plan initial_;
};

/// What the layer's weights take in a file.
double bytesOf(const Layer& layer, Precision precision);

}  // namespace netfold::quant
