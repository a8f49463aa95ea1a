#pragma once

#include "quant/transform/workload.h"

namespace netfold::quant {

/// How each of a network's layers computes.
struct Plan {
  std::vector<Precision> precisions;
  /// Whether a layer's input is rounded to 7 bits, should it compute on int8 weights.
  std::vector<bool> sevenBits;

  size_t size() const { return precisions.size(); }
  Precision operator[](size_t layer) const { return precisions[layer]; }
  Precision& operator[](size_t layer) { return precisions[layer]; }
  auto operator<=>(const Plan&) const = default;
};

/// Knows which precisions a layer can have, and which are worth having.
///
/// Integers are faster than floats only in a dense product. So unless the options force more, only what such a layer
/// reads is rounded, as early as can be. Activation functions, sums and depthwise layers work on unrounded values.
class Planner {
 public:
  /// `scheme` is null without calibration. Unless plans will be measured, only the settings can ask for 7 bits.
  Planner(const Network& network, const Scheme* scheme, const Options& options, bool isMeasured, Findings& findings);

  /// Each layer quantized as far as the mode, the settings and lint allow. The search starts from here.
  const Plan& initialPlan() const { return initial_; }
  /// The wanted precision or, if the layer cannot have it, the next more precise that it can.
  Precision nearestPossible(const Layer& layer, Precision wanted) const;
  /// Whether its guard cost it the precision that was wanted.
  bool isGuarded(const Layer& layer) const { return guarded_.contains(&layer); }
  /// Takes back to float each layer that would need conversions of its own to be int8, since those cost more than it
  /// gains. That is one without weights among float layers, or one that can only give int8 to readers that want floats.
  Plan settled(Plan plan) const;
  /// The plan with 8 bits for the layer, and for all that read the same rounded values. Nothing if it has those
  /// already, or the settings ask for 7.
  std::optional<Plan> widened(Plan plan, const Layer& layer) const;

  /// Whether all its readers see its result rounded. Otherwise it gives floats, which int8 layers round for themselves.
  bool roundsResult(const Layer& layer, const Plan& plan) const;
  /// Wherever the activation is rounded.
  const ElementType& typeOf(const Value* activation, const Plan& plan) const;
  bool readsSevenBits(const Layer& layer, const Plan& plan) const;
  /// Whether its int8 weights are limited so that they can be summed in 16 bits.
  bool fitsLanes(const Layer& layer, bool readsSevenBits) const;

  const Workload& workloadOf(const Layer& layer) const { return workloads_[network_.indexOf(layer)]; }
  double timeOf(const Layer& layer, const Plan& plan) const;

 private:
  /// How many layers read a value or its copies, by what they make of its being rounded.
  struct Readers {
    size_t int8 = 0;
    /// Float additions, which can dequantize an operand as they go.
    size_t sums = 0;
    size_t others = 0;
    /// The most channels that one of the int8 layers gives.
    size_t widest = 0;
  };

  Precision initialFor(const Layer& layer, Findings& findings);
  Precision nearestUnguarded(const Layer& layer, Precision wanted) const;
  void chooseBits(bool isMeasured);
  bool gainsFromSevenBits(const Layer& layer) const;
  bool isForced(const Layer& layer) const { return !options_.fallback || layer.settings.precision.has_value(); }
  bool isInt8(const Node* node, const Plan& plan) const;
  bool isFedInt8(const Layer& layer, const Plan& plan) const;
  bool isInSevenBits(const Rounding& rounding, const Plan& plan) const;
  /// The layers whose inputs have 7 bits or 8 together with this one's, and itself.
  std::vector<const Layer*> peersOf(const Layer& layer) const;
  Readers readersOf(const Value* value, const Plan& plan) const;

  const Network& network_;
  const Scheme* scheme_;
  const Options& options_;
  std::vector<Workload> workloads_;
  double floatTime_ = 1;
  std::unordered_set<const Layer*> beyondFloat16_;
  /// Those whose weights are so small that float16 would make their scales coarse.
  std::unordered_set<const Layer*> belowFloat16_;
  std::unordered_set<const Layer*> guarded_;
  Plan initial_;
};

/// What the layer's weights take in a file.
double bytesOf(const Layer& layer, Precision precision);

}  // namespace netfold::quant
