#include "quant/report.h"

#include <cmath>
#include <numeric>

#include "base/text.h"
#include "measure/difference.h"
#include "ops/convert.h"

namespace netfold::quant {
namespace {

constexpr size_t kHistogramBins = 64;

std::string rounded(double number, double steps) {
  return std::isfinite(number) ? concat(std::round(number * steps) / steps) : number > 0 ? "infinite" : "no";
}

/// Those measures of `quality` that `shown` has.
std::string describe(const Quality& quality, const Quality& shown) {
  std::vector<std::string> parts;
  if (shown.decibels) parts.push_back(rounded(*quality.decibels, 10) + " dB at the outputs");
  if (shown.headDecibels) parts.push_back(rounded(*quality.headDecibels, 10) + " dB at the last layers");
  if (shown.agreement) parts.push_back(rounded(*quality.agreement * 100, 10) + "% agreement");
  if (shown.metric) parts.push_back("a score of " + rounded(*quality.metric, 10'000));
  if (shown.divergence) parts.push_back("a divergence of " + rounded(*quality.divergence, 10'000));
  return join(parts, " and ");
}

ActivationReport reportActivation(const Value* value, const Scheme& scheme, const ElementType& type) {
  const Distribution& values = scheme.statisticsOf(value).values;
  Distribution histogram = values.clamped(values.range, kHistogramBins);
  if (values.range.width() > 0) {
    histogram.add({}, histogram.zeros);
  } else {
    histogram.counts[0] = histogram.zeros;
  }
  for (float& count : histogram.counts) count = std::round(count);
  const Quantization& quantization = *type.quantization();
  return {scheme.roundingOf(value).observer,
          coveredBy(type),
          quantization.scales[0],
          quantization.zeroPoints[0],
          {histogram.range, histogram.counts}};
}

std::optional<Reason> reasonFor(const Layer& layer, Precision precision, const Lowering& lowering) {
  const Precision initial = lowering.planner.initialPlan()[lowering.network.indexOf(layer)];
  const bool isGuarded = lowering.planner.isGuarded(layer);
  if (lowering.scheme == nullptr || !layer.hasInt8Kernel()) {
    if (precision != initial) return Reason::Budget;
    return isGuarded ? std::optional(Reason::Lint) : std::nullopt;
  }
  if (precision == Precision::Int8) return std::nullopt;
  if (layer.settings.precision.value_or(Precision::Int8) != Precision::Int8) return Reason::Settings;
  if (lowering.scheme->isRejected(layer) || isGuarded) return Reason::Lint;
  return initial == Precision::Int8 ? Reason::Budget : Reason::NoGain;
}

void addSensitivities(std::vector<LayerReport>& reports, const Network& network, std::span<const NoiseSource> sources) {
  double total = 0;
  for (const NoiseSource& source : sources) total += source.noise.atHeads;
  std::vector<double> alone(reports.size());
  for (const NoiseSource& source : sources) {
    for (const Layer* layer : source.layers) {
      const size_t index = network.indexOf(*layer);
      const double noise = source.noise.atHeads;
      const double share = noise > 0 ? noise / total / static_cast<double>(source.layers.size()) : 0;
      reports[index].sensitivity = reports[index].sensitivity.value_or(0) + share;
      if (network.logits() == nullptr) reports[index].decibels = decibelsOf(alone[index] += noise);
    }
  }
}

/// The noise of a rounded activation is split among the layers that are still int8, since only they need it rounded.
void addErrorShares(std::vector<LayerReport>& reports, const Lowering& lowering, const Selection& selection) {
  if (selection.sources.empty()) return;
  const Network& network = lowering.network;
  std::vector<double> noises(reports.size());
  for (const NoiseSource& source : selection.sources) {
    std::vector<size_t> causes;
    for (const Layer* layer : source.layers) {
      const size_t index = network.indexOf(*layer);
      if (source.activation == nullptr || selection.plan[index] == Precision::Int8) causes.push_back(index);
    }
    const double left = shareLeftIn(selection.plan, source, network, lowering.planner);
    for (const size_t index : causes) noises[index] += source.noise.atHeads * left / static_cast<double>(causes.size());
  }
  const double total = std::accumulate(noises.begin(), noises.end(), 0.0);
  for (size_t i = 0; i < reports.size(); ++i) reports[i].errorShare = total > 0 ? noises[i] / total : 0;
}

bool isConvertedAround(const Node& node) {
  if (node.resultCount() != 1 || node.operands().size() != 1) return false;
  const Node* reader = node.result()->onlyUser();
  const Node* writer = node.operand(0)->producer();
  const bool leavesInt8 = writer != nullptr && !writer->encoding() && writer->operand(0) != nullptr &&
                          writer->operand(0)->constant() == nullptr && writer->operand(0)->type().element.isQuantized();
  return leavesInt8 && reader != nullptr && reader->is(ops::Quantize);
}

}  // namespace

std::span<const std::string_view> namesOf(Reason) {
  static constexpr std::string_view kNames[] = {"settings", "budget", "lint", "no-gain"};
  return kNames;
}

std::string BudgetReport::message() const {
  const Quality& target = limits.target;
  Quality shown = target;
  if (isRuined() && limits.ruin.decibels) shown.decibels = measured.decibels;
  const std::string_view kind = generated ? " generated input" : heldOut ? " validation sample" : " calibration sample";
  std::vector<std::string> leftOut;
  for (const std::string& name : limits.outputsLeftOut) leftOut.push_back(quote(name));
  return concat(
      isMet() ? "The budget is met" : "The budget is not met",
      isRuined() ? ", and the model is not fit to use: it keeps " : ": the model keeps ", describe(measured, shown),
      " on ", samples, kind, samples == 1 ? "" : "s", ", and the ", limits.isDefault ? "default " : "",
      "budget asks for ", describe(target, target), '.',
      limits.ruin.headDecibels ? " The outputs themselves tell little here, and were not judged." : "",
      leftOut.empty() ? "" : concat(" These outputs tell little here, and were not judged: ", join(leftOut), '.'),
      generated ? " Generated inputs are noise: give real samples to be sure." : "");
}

std::vector<size_t> Selection::change(const Plan& to, Reason reason) {
  std::vector<size_t> changed;
  for (size_t i = 0; i < plan.size(); ++i) {
    if (plan[i] != to[i]) reasons[changed.emplace_back(i)] = reason;
  }
  plan = to;
  return changed;
}

std::vector<LayerReport> reportLayers(const Lowering& lowering, const Selection& selection) {
  const Scheme* scheme = lowering.scheme;
  std::vector<LayerReport> reports;
  for (const Layer& layer : lowering.network.layers()) {
    const Precision precision = selection.plan[reports.size()];
    reports.push_back({layer.node->op().name(), layer.node->sources, precision, reasonFor(layer, precision, lowering),
                       layer.weightCount});
    if (layer.kind == Layer::Kind::Weighted && computesOnIntegers(precision)) {
      reports.back().activationBits = lowering.planner.readsSevenBits(layer, selection.plan) ? 7 : 8;
    }
    if (scheme != nullptr && layer.hasInt8Kernel() && scheme->statisticsOf(layer.result()).finite) {
      reports.back().activation =
          reportActivation(layer.result(), *scheme, lowering.planner.typeOf(layer.result(), selection.plan));
    }
  }
  for (const auto& [index, reason] : selection.reasons) reports[index].reason = reason;
  addSensitivities(reports, lowering.network, selection.sources);
  addErrorShares(reports, lowering, selection);
  return reports;
}

void lintResult(const Model& quantized, const Plan& plan, Findings& findings) {
  if (std::ranges::all_of(plan.precisions, [](Precision precision) { return precision == Precision::Float; })) {
    findings.push_back({LintCheck::NothingToQuantize,
                        "no layer changed: the model is quantized already, has no float weights, "
                        "or its settings or its budget leave all of it in float"});
  }
  for (const Node* node : quantized.method().graph->nodes()) {
    if (!isConvertedAround(*node)) continue;
    findings.push_back({LintCheck::NeedlessConversion,
                        concat("int8 is converted to float and back for this ", node->op().name(), " alone"),
                        node->sources});
  }
}

}  // namespace netfold::quant
