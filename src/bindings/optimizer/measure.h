// Comparing two models, holding data to a model's batch norms, and tuning kernels.
#pragma once

#include "measure/batch_norms.h"
#include "measure/comparison.h"
#include "measure/kernel_tuner.h"
#include "measure/training_mean.h"
#include "runtime/kernels/device.h"

namespace netfold::js {

inline auto startComparing(const Model& a, const Model& b, bool withLayers) {
  return std::make_unique<Comparison>(a, b, withLayers);
}

inline auto compareSample(Comparison& comparison, Feeds forA, Feeds forB) { return comparison.add(forA, forB); }

struct ComparisonReport {
  double decibels;
  std::vector<DifferenceMeter> outputs;
  std::vector<Comparison::LayerPair> layers;

  void fields(auto& field) {
    field("decibels", decibels);
    field("agreement", leastAgreement(outputs));
    field("outputs", outputs);
    field("layers", layers);
  }
};

inline ComparisonReport finishComparing(const Comparison& comparison) {
  return {comparison.decibels(), comparison.outputs(), comparison.layers()};
}

inline auto measureBatchNorms(const Model& model, std::vector<Feeds> samples) {
  return batchNormMismatch(model, samples);
}

using KernelTuner = Resumable<Tuned>;

inline auto startTuning(const Model& model, Feeds feeds) {
  return std::make_unique<KernelTuner>(tuneKernels(model.clone(), std::move(feeds)));
}

/// Nothing once it is done.
inline std::optional<Progress> stepTuner(KernelTuner& tuner) {
  return tuner.isDone() ? std::nullopt : std::optional(tuner.step());
}

struct TunedHere : Tuned {
  std::string_view instructions;

  void fields(auto& field) {
    field("instructions", instructions);
    Tuned::fields(field);
  }
};

inline TunedHere finishTuning(KernelTuner& tuner) { return {tuner.takeResult(), kernels::instructionSet()}; }

}  // namespace netfold::js
