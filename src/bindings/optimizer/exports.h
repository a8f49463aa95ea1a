// What the optimizer module exports.
#pragma once

#include "bindings/export.h"
#include "bindings/optimizer/files.h"
#include "bindings/optimizer/measure.h"
#include "bindings/optimizer/model.h"
#include "bindings/optimizer/quantize.h"

namespace netfold {

inline std::vector<std::string> plainOf(const Sources& sources) { return sources.names(); }
inline js::EncodedTensor plainOf(const Tensor& tensor) { return plainOf(tensor.view()); }
/// A model is the last field of its struct, so that no failure comes between making its handle and returning that.
inline std::unique_ptr<Model> plainOf(Model& model) { return std::make_unique<Model>(std::move(model)); }

namespace js {

template <>
inline Tensor fromJs(const val& value) {
  const auto encoded = fromJs<EncodedTensor>(value);
  const TensorView view = encoded.emptyView();
  return {view.type, view.shape, encoded.bytes.toBuffer()};
}

inline constexpr std::tuple kOptimizerExports{
    Export<createFile>{"createFile"},
    Export<appendToFile>{"appendToFile"},
    Export<contentsOf>{"contentsOf"},
    Export<load>{"load"},
    Export<withDecoders>{"withDecoders"},
    Export<shapelessInputs>{"shapelessInputs"},
    Export<save>{"save"},
    Export<readSaved>{"readSaved"},
    Export<infoOf>{"infoOf"},
    Export<summaryOf>{"summaryOf"},
    Export<textOf>{"textOf"},
    Export<withMetadata>{"withMetadata"},
    Export<withState>{"withState"},
    Export<listPasses>{"listPasses"},
    Export<optimizeModel>{"optimize"},
    Export<startQuantizing>{"startQuantizing"},
    Export<addCalibrationSample>{"addCalibrationSample"},
    Export<stepQuantizer>{"stepQuantizer"},
    Export<scoreSample>{"scoreSample"},
    Export<finishQuantizing>{"finishQuantizing"},
    Export<startComparing>{"startComparing"},
    Export<compareSample>{"compareSample"},
    Export<finishComparing>{"finishComparing"},
    Export<measureBatchNorms>{"batchNormMismatch"},
    Export<trainingMeanOf>{"trainingMeanOf"},
    Export<startTuning>{"startTuning"},
    Export<stepTuner>{"stepTuner"},
    Export<finishTuning>{"finishTuning"},
};

}  // namespace js
}  // namespace netfold
