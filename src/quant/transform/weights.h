#pragma once

#include "quant/transform/compensation.h"
#include "quant/transform/scheme.h"

namespace netfold::quant {

/// Each layer's weights and bias at any precision. They are rounded once, however many variants of the model are built.
class WeightStore {
 public:
  /// `scheme` is null without calibration.
  WeightStore(const Scheme* scheme, const Options& options, Findings& findings)
      : scheme_(scheme), options_(options), findings_(findings) {}

  /// Rounds the layer's weights now, if the precision has integer ones and they are not rounded yet.
  void prepare(const Layer& layer, Precision precision, const Compensation* compensation = nullptr);
  /// Gives `copy`, a copy of the layer's node, its constants at that precision.
  void store(const Layer& layer, Precision precision, Node& copy);

 private:
  struct Rounded {
    /// For each weight operand.
    std::vector<Tensor> weights;
    /// With bias correction: the mean error that they add to each channel.
    Floats meanErrors;
  };

  ElementType typeFor(const Layer& layer, std::span<const float> weights, const Shape& shape, DType storage,
                      Floats importance);
  void storeBias(const Layer& layer, Precision precision, const Rounded& rounded, Node& copy) const;

  const Scheme* scheme_;
  const Options& options_;
  Findings& findings_;
  std::map<std::pair<const Layer*, DType>, Rounded> rounded_;
};

}  // namespace netfold::quant
