#include "bindings/optimizer/quantization_report.h"

#include <cmath>

namespace netfold::js {
namespace {

template <class Enum>
std::string_view spellingOf(Enum value) {
  return namesOf(value)[static_cast<size_t>(value)];
}

void setIfKnown(Object& object, const char* key, const std::optional<double>& number) {
  if (number) object.set(key, *number);
}

val fromActivation(const quant::ActivationReport& activation) {
  const quant::Range covered = quant::coveredBy(activation.type);
  const quant::Distribution& values = activation.histogram;
  const val counts = toList(values.counts, [](float count) { return toJs(std::round(count)); });
  const val histogram = Object().set("min", values.range.min).set("max", values.range.max).set("counts", counts);
  return Object()
      .set("observer", spellingOf(activation.observer))
      .set("range", Floats{covered.min, covered.max})
      .set("scale", activation.type.quantization()->scales[0])
      .set("zeroPoint", activation.type.quantization()->zeroPoints[0])
      .set("histogram", histogram);
}

val fromLayerReport(const quant::LayerReport& layer) {
  Object object = fromLayer(layer.op, layer.sources);
  object.set("precision", spellingOf(layer.precision))
      .set("int8", quant::computesOnIntegers(layer.precision))
      .set("weights", layer.weights);
  if (!layer.reason.empty()) object.set("reason", layer.reason);
  setIfKnown(object, "sensitivity", layer.sensitivity);
  setIfKnown(object, "decibels", layer.decibels);
  if (layer.activation) object.set("activation", fromActivation(*layer.activation));
  return object;
}

val fromFinding(const quant::Finding& finding) {
  return Object()
      .set("check", finding.check)
      .set("message", finding.message)
      .set("sources", finding.sources.names())
      .set("mended", finding.mended);
}

val fromQuality(const quant::Quality& quality) {
  Object object;
  setIfKnown(object, "decibels", quality.decibels);
  setIfKnown(object, "headDecibels", quality.headDecibels);
  setIfKnown(object, "agreement", quality.agreement);
  setIfKnown(object, "metric", quality.metric);
  return object;
}

val fromBudget(const quant::BudgetReport& budget) {
  return Object()
      .set("met", budget.isMet())
      .set("ruined", budget.isRuined())
      .set("message", budget.message())
      .set("target", fromQuality(budget.limits.target))
      .set("measured", fromQuality(budget.measured))
      .set("samples", budget.samples)
      .set("heldOut", budget.heldOut)
      .set("generated", budget.generated);
}

val fromPrinted(const quant::PrintedPass& printed) {
  return Object().set("step", printed.step).set("text", printed.text);
}

}  // namespace

Object fromLayer(std::string_view op, const Sources& sources) {
  return Object().set("name", sources.first()).set("op", op).set("sources", sources.names());
}

val fromQuantizationReport(const quant::QuantizationReport& report) {
  Object object;
  object.set("samples", report.samples)
      .set("layers", toList(report.layers, fromLayerReport))
      .set("lint", toList(report.lint, fromFinding))
      .set("steps", report.steps)
      .set("printed", toList(report.printed, fromPrinted));
  if (report.budget) object.set("budget", fromBudget(*report.budget));
  if (report.ranges) object.set("ranges", fromBytes(report.ranges->bytes()));
  return object;
}

}  // namespace netfold::js
