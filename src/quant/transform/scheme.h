#pragma once

#include <array>
#include <deque>

#include "quant/finding.h"
#include "quant/observe/calibration.h"
#include "quant/observe/observers.h"

namespace netfold::quant {

/// How some activations are rounded. They are one value and its copies, or what one selection is made from.
struct Rounding {
  Observer observer;
  Range range;
  bool isSymmetric;
  ElementType eightBits;
  /// So coarse that few of the values are outliers, or none in range if the settings ask for 7 bits.
  ElementType sevenBits;
  /// The dense layers that read those activations.
  std::vector<const Layer*> readers;

  const ElementType& type(bool inSevenBits) const { return inSevenBits ? sevenBits : eightBits; }
};

/// The int8 types that each activation can have wherever it is rounded, whichever layers end up in int8.
class Scheme {
 public:
  /// Reports what stands in a layer's way.
  Scheme(const Network& network, const Calibration& calibration, const Options& options, Findings& findings);

  const Calibration& calibration() const { return calibration_; }
  const TensorStatistics& statisticsOf(const Value* activation) const { return calibration_.of(activation); }
  const Rounding& roundingOf(const Value* activation) const { return *chosen_.at(activation); }
  /// Of the input of a dense layer with an int8 kernel.
  double outlierShareOf(const Layer& reader, bool inSevenBits) const { return outlierShares_.at(&reader)[inSevenBits]; }

  /// Whether lint keeps the layer in float.
  bool isRejected(const Layer& layer) const { return rejected_.contains(&layer); }
  /// The least scale of each filter with which an int8 kernel can take its bias and requantize its sums.
  Floats leastScalesOf(const Layer& weighted) const;

 private:
  void choose(const Value* activation, const LayerSettings& settings, Findings& findings);
  void shareBackward();
  void shareForward(bool fromInputs);
  void narrow(Rounding& rounding);
  bool mixesRanges(const Layer& layer) const;
  bool fitsKernel(const Layer& layer) const;
  void lint(const Layer& layer, Findings& findings);
  double scaleOf(const Value* operand) const;

  const Network& network_;
  const Calibration& calibration_;
  std::deque<Rounding> roundings_;
  std::unordered_map<const Value*, Rounding*> chosen_;
  std::unordered_map<const Layer*, std::array<double, 2>> outlierShares_;
  std::unordered_set<const Layer*> rejected_;
};

/// The per-tensor int8 type for a constant operand of a layer without shape.
ElementType int8TypeOf(const Tensor& constant);

}  // namespace netfold::quant
