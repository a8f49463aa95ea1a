#include <emscripten/bind.h>

#include <algorithm>

#include "base/error.h"
#include "bindings/optimizer/convert.h"
#include "bindings/optimizer/quantization_report.h"
#include "pipeline/noise_samples.h"
#include "quant/quantizer.h"

namespace netfold::js {
namespace {

using quant::Quantizer;

template <class T>
std::optional<T> read(const val& object, const char* key) {
  const val value = object[key];
  if (value.isUndefined()) return std::nullopt;
  if constexpr (std::is_enum_v<T>) {
    const std::span<const std::string_view> names = namesOf(T{});
    const auto found = std::find(names.begin(), names.end(), value.as<std::string>());
    invariant(found != names.end(), "options are checked in TypeScript");
    return static_cast<T>(found - names.begin());
  } else {
    return value.as<T>();
  }
}

Floats toFloats(const val& list) {
  Floats numbers;
  for (const val& item : toItems(list)) numbers.push_back(item.as<float>());
  return numbers;
}

quant::LayerSettings toSettings(const val& given) {
  return {.precision = read<quant::Precision>(given, "precision"),
          .observer = read<quant::Observer>(given, "observer"),
          .percentile = read<float>(given, "percentile"),
          .symmetric = read<bool>(given, "symmetric"),
          .weightObserver = read<quant::Observer>(given, "weightObserver"),
          .perChannel = read<bool>(given, "perChannel")};
}

quant::Options toOptions(const val& given) {
  quant::Options options{.settings = toSettings(given), .printAfter = toStrings(given["printAfter"])};
  const auto assign = [&]<class T>(const char* key, T& option) { option = read<T>(given, key).value_or(option); };
  assign("mode", options.mode);
  assign("fallback", options.fallback);
  assign("tune", options.tune);
  assign("equalize", options.equalize);
  assign("biasCorrection", options.biasCorrection);
  assign("inputs", options.inputs);
  assign("stopAfter", options.stopAfter);
  options.compensatedRounding = read<std::string>(given, "rounding") == "compensated";
  options.int8Outputs = read<std::string>(given, "outputs") == "int8";
  for (const val& entry : toItems(given["modules"])) options.modules[entry[0].as<std::string>()] = toSettings(entry[1]);
  if (!given["ranges"].isUndefined()) options.ranges = toBuffer(given["ranges"]);

  const val budget = given["budget"];
  options.budget = {.decibels = read<double>(budget, "decibels"),
                    .headDecibels = read<double>(budget, "headDecibels"),
                    .agreement = read<double>(budget, "agreement"),
                    .metric = read<double>(budget, "metric")};
  if (const val folded = given["normalization"]; !folded.isUndefined()) {
    options.normalization = {folded["input"].as<std::string>(), folded["axis"].as<size_t>(), toFloats(folded["mean"]),
                             toFloats(folded["std"])};
  }
  return options;
}

val startQuantizing(const Model& model, const val& options) {
  return guarded([&] { return own(std::make_unique<Quantizer>(model, toOptions(options), generateNoiseSamples)); });
}

val addCalibrationSample(Quantizer& quantizer, const val& feeds, const std::string& tag) {
  return guarded([&] {
    quantizer.addSample({toSample(feeds), tag});
    return val::undefined();
  });
}

val fromScoreRequest(const quant::ScoreRequest& request) {
  return Object()
      .set("tag", request.sample.tag)
      .set("expected", toList(request.expected, [](const Tensor& tensor) { return fromTensor(tensor.view()); }))
      .set("actual", toList(request.actual, fromTensor));
}

/// Null once there is nothing left to do.
val stepQuantizer(Quantizer& quantizer) {
  return guarded([&]() -> val {
    if (quantizer.isDone()) return val::null();
    const Progress progress = quantizer.step();
    Object step = Object().set("step", progress.stage).set("done", progress.done).set("total", progress.total);
    if (const quant::ScoreRequest* request = quantizer.scoreRequest()) step.set("toScore", fromScoreRequest(*request));
    return step;
  });
}

val scoreSample(Quantizer& quantizer, double score) {
  return guarded([&] {
    quantizer.score(score);
    return val::undefined();
  });
}

val finishQuantizing(Quantizer& quantizer) {
  return guarded([&]() -> val {
    quant::Quantized result = quantizer.takeResult();
    return Object()
        .set("report", fromQuantizationReport(result.report))
        .set("handle", fromModel(std::move(result.model)));
  });
}

}  // namespace

EMSCRIPTEN_BINDINGS(quantize) {
  emscripten::class_<Quantizer>("Quantizer");
  emscripten::function("startQuantizing", &startQuantizing);
  emscripten::function("addCalibrationSample", &addCalibrationSample);
  emscripten::function("stepQuantizer", &stepQuantizer);
  emscripten::function("scoreSample", &scoreSample);
  emscripten::function("finishQuantizing", &finishQuantizing);
}

}  // namespace netfold::js
