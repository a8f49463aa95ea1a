#pragma once

#include "quant/finding.h"
#include "quant/observe/calibration.h"
#include "quant/observe/observers.h"

namespace netfold::quant {

/// The int8 type that each activation has wherever it is rounded, whichever layers end up in int8.
class Scheme {
 public:
  /// Reports what stands in a layer's way.
  Scheme(const Network& network, const Calibration& calibration, const Options& options, Findings& findings);

  const TensorStatistics& statisticsOf(const Value* activation) const { return calibration_.of(activation); }
  const ElementType& typeOf(const Value* activation) const { return choices_.at(activation).type; }
  Observer observerOf(const Value* activation) const { return choices_.at(activation).observer; }
  /// The values whose rounding is all that this one suffers. Itself, unless it is a copy that keeps their type.
  std::vector<const Value*> roundingsOf(const Value* activation) const;

  /// Whether lint keeps the layer in float.
  bool isRejected(const Layer& layer) const { return rejected_.contains(&layer); }
  /// The least scale of each filter with which an int8 kernel can take its bias and requantize its sums.
  Floats leastScalesOf(const Layer& weighted) const;

 private:
  struct Choice {
    ElementType type;
    Observer observer;
  };

  void choose(const Value* activation, const LayerSettings& settings, Findings& findings);
  void shareBackward();
  void shareForward(bool fromInputs);
  bool mixesRanges(const Layer& layer) const;
  bool fitsKernel(const Layer& layer) const;
  void lint(const Layer& layer, Findings& findings);
  double scaleOf(const Value* operand) const;

  const Network& network_;
  const Calibration& calibration_;
  std::unordered_map<const Value*, Choice> choices_;
  /// What a value is copied from, where it keeps that type.
  std::unordered_map<const Value*, std::vector<const Value*>> origins_;
  std::unordered_set<const Layer*> rejected_;
};

/// The per-tensor int8 type for a constant operand of a layer without shape.
ElementType int8TypeOf(const Tensor& constant);

}  // namespace netfold::quant
