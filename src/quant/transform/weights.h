#pragma once

#include "quant/transform/compensation.h"
#include "quant/transform/scheme.h"

namespace netfold::quant {

/// How a layer's weights and its bias are stored.
struct WeightForm {
  Precision precision;
  /// See lane_limit.h. It applies to int8 alone.
  bool fitsLanes = false;
  /// Of a weighted layer in Precision::Int8.
  const ElementType* input = nullptr;
};

/// Each layer's weights and bias in any form. They are rounded once, however many variants of the model are built.
class WeightStore {
 public:
  /// `scheme` is null without calibration.
  WeightStore(const Scheme* scheme, const Options& options, Findings& findings)
      : scheme_(scheme), options_(options), findings_(findings) {}

  /// Rounds the layer's weights now, if the form has integer ones and they are not rounded yet.
  void prepare(const Layer& layer, const WeightForm& form, const Compensation* compensation = nullptr);
  /// Gives `copy`, a copy of the layer's node, its constants in that form.
  void store(const Layer& layer, const WeightForm& form, Node& copy);
  /// The mean of the squares of its scales, which the noise of rounding is in proportion to.
  double coarsenessOf(const Layer& layer, const WeightForm& form);

 private:
  /// A layer, its storage, and whether that fits its lanes.
  using Key = std::tuple<const Layer*, DType, bool>;

  struct Rounded {
    /// For each weight operand.
    std::vector<Tensor> weights;
    /// With bias correction: the mean error that they add to each channel.
    Floats meanErrors;
  };

  static Key keyOf(const Layer& layer, const WeightForm& form);
  Tensor round(const Key& key, std::span<const float> exact, const Shape& shape, const Compensation* compensation);
  void makeRoomForBias(const Layer& layer, Floats& scales);
  void storeBias(const Layer& layer, const WeightForm& form, const Rounded& rounded, Node& copy) const;

  const Scheme* scheme_;
  const Options& options_;
  Findings& findings_;
  std::map<Key, Rounded> rounded_;
  /// Those that lint has named for their biases.
  std::unordered_set<const Layer*> linted_;
};

}  // namespace netfold::quant
