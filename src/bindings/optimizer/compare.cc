#include <emscripten/bind.h>

#include "bindings/optimizer/convert.h"
#include "bindings/optimizer/quantization_report.h"
#include "measure/comparison.h"

namespace netfold::js {
namespace {

Object withDifference(Object object, const DifferenceMeter& difference) {
  return object.set("decibels", difference.decibels())
      .set("maxError", difference.maxError())
      .set("cosine", difference.meanCosine());
}

val fromOutput(const DifferenceMeter& difference) {
  Object output = withDifference({}, difference).set("shapeMismatches", difference.shapeMismatches());
  if (const std::optional<double> agreement = difference.agreement()) output.set("agreement", *agreement);
  return output;
}

val fromLayerPair(const Comparison::LayerPair& layer) {
  return withDifference(fromLayer(layer.op, layer.sources), layer.difference);
}

val startComparing(const Model& a, const Model& b, bool withLayers) {
  return guarded([&] { return own(std::make_unique<Comparison>(a, b, withLayers)); });
}

val compareSample(Comparison& comparison, const val& forA, const val& forB) {
  return guarded([&]() -> val {
    const auto [decibels, topClasses] = comparison.add(toSample(forA), toSample(forB));
    Object result = Object().set("decibels", decibels);
    if (topClasses) result.set("topClass", Object().set("a", topClasses->first).set("b", topClasses->second));
    return result;
  });
}

val finishComparing(const Comparison& comparison) {
  return guarded([&]() -> val {
    Object result = Object().set("decibels", comparison.decibels());
    if (const auto agreement = leastAgreement(comparison.outputs())) result.set("agreement", *agreement);
    return result.set("outputs", toList(comparison.outputs(), fromOutput))
        .set("layers", toList(comparison.layers(), fromLayerPair));
  });
}

}  // namespace

EMSCRIPTEN_BINDINGS(compare) {
  emscripten::class_<Comparison>("Comparison");
  emscripten::function("startComparing", &startComparing);
  emscripten::function("compareSample", &compareSample);
  emscripten::function("finishComparing", &finishComparing);
}

}  // namespace netfold::js
