#include "quant/transform/scheme.h"

#include <cmath>

#include "base/encoding.h"
#include "ir/constants.h"
#include "measure/runner.h"
#include "ops/binary.h"
#include "ops/movement.h"
#include "ops/pooling.h"
#include "ops/reduction.h"
#include "ops/unary.h"
#include "quant/transform/weight_shape.h"
#include "runtime/kernels/short_sums.h"

namespace netfold::quant {
namespace {

/// Beside a range this many times its own, a part keeps too few levels.
constexpr float kMixedRatio = 16;
constexpr double kSaturatedShare = 0.01;
/// So many outliers cost a product a twentieth of its time.
constexpr double kFewOutliers = 0.05 / kernels::kOutlierCost;
/// A type is narrowed by so many steps at a time.
constexpr int32_t kNarrowing = 8;

/// The inputs that an activation function tells apart. Levels beyond them would be wasted.
Range sensitiveRangeOf(const Node& node) {
  if (node.is(ops::HardSigmoid) && node.attrs(ops::HardSigmoid).alpha > 0) {
    const auto [alpha, beta] = node.attrs(ops::HardSigmoid);
    return Range{-beta / alpha, (1 - beta) / alpha}.withZero();
  }
  const auto [min, max] = factsOf(node).sensitiveRange;
  return {min, max};
}

Sources sourcesOf(const Value* value) { return value->producer() != nullptr ? value->producer()->sources : Sources(); }

std::string describe(const Value* value) { return value->isInput() ? "the input " + quote(value->name) : "its result"; }

}  // namespace

Scheme::Scheme(const Network& network, const Calibration& calibration, const Options& options, Findings& findings)
    : network_(network), calibration_(calibration) {
  // A value follows the settings of the layer that writes it, or else of the first that reads it.
  for (const Layer& layer : network.layers()) {
    for (const Value* operand : layer.activations) choose(operand, layer.settings, findings);
    if (layer.hasInt8Kernel()) choose(layer.result(), layer.settings, findings);
  }
  Findings unasked;
  for (const Value* activation : network.activations()) choose(activation, options.settings, unasked);
  shareBackward();
  shareForward(options.inputs == InputForm::Int8);
  for (const Layer& layer : network.layers()) {
    if (layer.isDense() && layer.hasInt8Kernel()) chosen_.at(layer.activations[0])->readers.push_back(&layer);
  }
  for (Rounding& rounding : roundings_) narrow(rounding);
  for (const Layer& layer : network.layers()) {
    if (layer.hasInt8Kernel() && layer.settings.precision.value_or(Precision::Int8) == Precision::Int8) {
      lint(layer, findings);
    }
  }
}

void Scheme::choose(const Value* activation, const LayerSettings& settings, Findings& findings) {
  if (chosen_.contains(activation)) return;
  const TensorStatistics& tensor = statisticsOf(activation);
  const Node* reader = activation->onlyUser();
  const Range sensitive = reader != nullptr ? sensitiveRangeOf(*reader) : Range{-INFINITY, INFINITY};
  const Distribution values = std::isinf(sensitive.min) ? tensor.values : tensor.values.clamped(sensitive);
  const auto [observer, range] = chooseRange(values, settings);
  const bool isSymmetric = settings.symmetric.value_or(false);
  const ElementType type = int8Covering(range, isSymmetric);
  chosen_[activation] = &roundings_.emplace_back(Rounding{observer, range, isSymmetric, type, type});

  if (!tensor.finite) return;
  if (tensor.values.range.width() == 0) {
    findings.push_back({LintCheck::EmptyRange,
                        describe(activation) + " was zero in every sample, and was given the range 0 to 1",
                        sourcesOf(activation), true});
  } else if (const double share = values.shareOutside(range); share > kSaturatedShare) {
    findings.push_back({LintCheck::Saturation,
                        concat(std::lround(share * 100), "% of the values of ", describe(activation),
                               " lie outside the chosen range; try another observer"),
                        sourcesOf(activation)});
  }
}

/// What is only selected from is rounded straight to the selection's type, so that it is rounded once.
void Scheme::shareBackward() {
  for (auto layer = network_.layers().rbegin(); layer != network_.layers().rend(); ++layer) {
    if (!layer->hasInt8Kernel() || !layer->node->has(kCommutesWithRounding) || !statisticsOf(layer->result()).finite)
      continue;
    if (layer->node->is(ops::Concat) && (mixesRanges(*layer) || network_.isLast(*layer->node))) continue;
    for (const Value* operand : layer->activations) {
      if (operand->onlyUser() != nullptr) chosen_[operand] = chosen_[layer->result()];
    }
  }
}

/// What is copied from an int8 value keeps its type.
void Scheme::shareForward(bool fromInputs) {
  for (const Value* activation : network_.activations()) {
    std::vector<const Value*> origins;
    const Layer* writer = network_.layerOf(beforeMovers(activation)->producer());
    if (const Value* root = beforeMovers(activation); root != activation) {
      const bool isRounded = writer != nullptr ? writer->hasInt8Kernel() : fromInputs && root->isInput();
      if (isRounded && chosen_.contains(root)) origins = {root};
    } else if (writer != nullptr && writer->weightCount == 0 && writer->node->has(kCommutesWithRounding)) {
      origins.assign(writer->activations.begin(), writer->activations.end());
      // A clamp's own range may be much narrower than its operand's.
      if (writer->node->has(kClamps) && !origins.empty() && chosen_[origins[0]] != chosen_[activation]) continue;
    }
    const auto isLikeFirst = [&](const Value* origin) { return chosen_[origin] == chosen_[origins[0]]; };
    if (!origins.empty() && std::ranges::all_of(origins, isLikeFirst)) chosen_[activation] = chosen_[origins[0]];
  }
}

void Scheme::narrow(Rounding& rounding) {
  const auto shareOf = [&](const Layer* reader, const ElementType& type) {
    return quant::outlierShareOf(statisticsOf(reader->activations[0]).values, type);
  };
  const auto wantsFewer = [&](const Layer* reader) {
    return reader->settings.activationBits == 7 || shareOf(reader, rounding.sevenBits) > kFewOutliers;
  };
  for (int32_t steps = kInt8Steps - kNarrowing;
       steps >= kernels::kWindowLevels - 1 && std::ranges::any_of(rounding.readers, wantsFewer); steps -= kNarrowing) {
    rounding.sevenBits = int8Covering(rounding.range, rounding.isSymmetric, steps);
  }
  for (const Layer* reader : rounding.readers) {
    outlierShares_[reader] = {shareOf(reader, rounding.eightBits), shareOf(reader, rounding.sevenBits)};
  }
}

/// Such as boxes in pixels beside scores.
bool Scheme::mixesRanges(const Layer& layer) const {
  if (!layer.node->is(ops::Concat)) return false;
  Floats sizes;
  for (const Value* operand : layer.activations) sizes.push_back(statisticsOf(operand).values.range.magnitude());
  std::erase(sizes, 0.0F);
  const auto [least, most] = std::minmax_element(sizes.begin(), sizes.end());
  return !sizes.empty() && *most > kMixedRatio * *least;
}

double Scheme::scaleOf(const Value* operand) const {
  const ElementType type =
      operand->constant() != nullptr ? int8TypeOf(*operand->constant()) : roundingOf(operand).eightBits;
  return type.quantization()->scales[0];
}

/// XNNPACK's limits on the ratios of scales.
bool Scheme::fitsKernel(const Layer& layer) const {
  const Node& node = *layer.node;
  const auto fits = [&](double scale, double least) {
    const double ratio = scale / scaleOf(layer.result());
    return ratio >= least && ratio < 255;
  };
  if (layer.kind == Layer::Kind::Weighted) {
    Floats storage;
    const float natural = largestMagnitude(realsOf(layer.weights().view(), storage)) / 127;
    return fits(scaleOf(node.operand(0)) * std::max(natural, largestMagnitude(leastScalesOf(layer))), 0);
  }
  if (node.is(ops::Mul)) return fits(scaleOf(node.operand(0)) * scaleOf(node.operand(1)), 0x1p-16);
  if (node.is(ops::Add) || node.is(ops::Sub)) {
    return fits(scaleOf(node.operand(0)), 0x1p-10) && fits(scaleOf(node.operand(1)), 0x1p-10);
  }
  return !(node.is(ops::AveragePool) || node.is(ops::ReduceMean)) || fits(scaleOf(node.operand(0)), 0x1p-8);
}

Floats Scheme::leastScalesOf(const Layer& weighted) const {
  const double input = scaleOf(weighted.node->operand(0));
  const double forRequantizing = std::max(scaleOf(weighted.result()) * 0x1p-30 / input, 1e-18);
  Floats scales = constantFloats(weighted.node->operand(2)).value_or(Floats(WeightShape(weighted).outputs));
  // Half of int32's range is left for the sum of products.
  for (float& scale : scales) scale = static_cast<float>(std::max(std::abs(scale) * 0x1p-30 / input, forRequantizing));
  return scales;
}

void Scheme::lint(const Layer& layer, Findings& findings) {
  const auto reject = [&](LintCheck check, const std::string& message) {
    findings.push_back({check, message + ", so it computes in float", layer.node->sources, true});
    rejected_.insert(&layer);
  };
  const auto isFinite = [&](const Value* activation) { return statisticsOf(activation).finite; };
  const auto isMissing = [&](const Value* activation) { return statisticsOf(activation).missing; };
  if (isMissing(layer.result()) || std::ranges::any_of(layer.activations, isMissing)) {
    reject(LintCheck::EmptyRange, "the saved calibration has no range for it");
  } else if (!isFinite(layer.result()) || !std::all_of(layer.activations.begin(), layer.activations.end(), isFinite)) {
    reject(LintCheck::NotFinite, "it met a NaN or an infinity in calibration");
  } else if (!fitsKernel(layer)) {
    reject(LintCheck::ScaleLimits, "the scales of its operands and its result are too far apart for an int8 kernel");
  } else if (mixesRanges(layer)) {
    const std::string message = "its result mixes very different ranges";
    if (network_.isLast(*layer.node) && !layer.settings.precision) return reject(LintCheck::MixedRanges, message);
    findings.push_back(
        {LintCheck::MixedRanges, message + ", and in int8 the smaller keep few levels", layer.node->sources});
  }
}

ElementType int8TypeOf(const Tensor& constant) {
  Range range;
  for (const float value : toFloats(constant)) {
    if (std::isfinite(value)) range = {std::min(range.min, value), std::max(range.max, value)};
  }
  return int8Covering(range);
}

}  // namespace netfold::quant
