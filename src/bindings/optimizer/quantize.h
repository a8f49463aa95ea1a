// Quantizing, in short steps between which JavaScript reports progress and scores samples.
#pragma once

#include "bindings/tensors.h"
#include "pipeline/noise_samples.h"
#include "quant/quantizer.h"

namespace netfold::js {

using quant::Quantizer;

inline auto startQuantizing(const Model& model, quant::Options options) {
  return std::make_unique<Quantizer>(model, std::move(options), generateNoiseSamples);
}

inline void addCalibrationSample(Quantizer& quantizer, Feeds feeds, std::string tag) {
  quantizer.addSample({std::move(feeds), std::move(tag)});
}

/// A sample whose outputs the user's metric must score before the next step.
struct ScoreRequest {
  std::string tag;
  Feeds feeds;
  std::span<const Tensor> expected;
  std::span<const TensorView> actual;

  void fields(auto& field) {
    field("tag", tag);
    field("feeds", feeds);
    field("expected", expected);
    field("actual", actual);
  }
};

struct QuantizerStep : Progress {
  std::optional<ScoreRequest> toScore;

  void fields(auto& field) {
    Progress::fields(field);
    field("toScore", toScore);
  }
};

/// Nothing once it is done.
inline std::optional<QuantizerStep> stepQuantizer(Quantizer& quantizer) {
  if (quantizer.isDone()) return std::nullopt;
  QuantizerStep step{quantizer.step()};
  if (const auto* request = quantizer.scoreRequest()) {
    step.toScore = {request->sample.tag, request->sample.feeds, request->expected, request->actual};
  }
  return step;
}

inline void scoreSample(Quantizer& quantizer, double score) { quantizer.score(score); }

inline quant::Quantized finishQuantizing(Quantizer& quantizer) { return quantizer.takeResult(); }

}  // namespace netfold::js
