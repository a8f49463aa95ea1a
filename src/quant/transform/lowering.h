#pragma once

#include "measure/model_copy.h"
#include "quant/pass_log.h"
#include "quant/transform/plan.h"
#include "quant/transform/weights.h"

namespace netfold::quant {

/// Builds the model that a plan describes.
struct Lowering {
  const Network& network;
  /// Null without calibration.
  const Scheme* scheme;
  const Planner& planner;
  WeightStore& weights;
  const Options& options;

  /// For a trial: it takes the float model's feeds, and gives the heads after its outputs.
  Model buildVariant(const Plan& plan) const;
  /// For the user. It computes what the variant does.
  Model buildFinal(const Plan& plan, PassLog& log) const;
  /// Gives one layer of a copy its constants as the plan has them.
  void storeWeights(ModelCopy& copy, const Layer& layer, const Plan& plan) const;
  WeightForm formOf(const Layer& layer, const Plan& plan) const;
};

}  // namespace netfold::quant
