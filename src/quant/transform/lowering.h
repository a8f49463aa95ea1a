#pragma once

#include "measure/model_copy.h"
#include "quant/pass_log.h"
#include "quant/transform/plan.h"
#include "quant/transform/weights.h"

namespace netfold::quant {

/// Builds the model that a plan describes.
class Lowering {
 public:
  /// `scheme` is null without calibration.
  Lowering(const Network& network, const Scheme* scheme, const Planner& planner, WeightStore& weights,
           const Options& options)
      : network_(network), scheme_(scheme), planner_(planner), weights_(weights), options_(options) {}

  /// For a trial: it takes the float model's feeds, and gives the heads after its outputs.
  Model buildVariant(const Plan& plan) const;
  /// For the user. It computes what the variant does.
  Model buildFinal(const Plan& plan, PassLog& log) const;

 private:
  void storeWeights(ModelCopy& copy, const Plan& plan) const;

  const Network& network_;
  const Scheme* scheme_;
  const Planner& planner_;
  WeightStore& weights_;
  const Options& options_;
};

}  // namespace netfold::quant
