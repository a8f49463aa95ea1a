#include "quant/transform/plan.h"

#include <cmath>
#include <numeric>

#include "base/error.h"
#include "measure/runner.h"
#include "ops/matrix.h"
#include "quant/transform/rounding.h"
#include "quant/transform/weight_shape.h"

namespace netfold::quant {
namespace {

constexpr float kLargestFloat16 = 65504;
/// A block of int4 whose largest weight is this has a scale of 64 times the smallest float16.
constexpr float kSmallestInt4Peak = 0x1p-15F;
/// Reading and writing an element takes about as long as this many multiply-adds.
constexpr double kMultiplyAddsPerElement = 16;
/// A last layer with less of the time than this computes in float: nothing after it would average its rounding away.
constexpr double kCheapShare = 0.05;
/// An operand this many times smaller than the result, such as a gate, costs next to nothing to convert.
constexpr float kSmallOperandRatio = 8;

Precision precisionOf(Mode mode) {
  switch (mode) {
    case Mode::Static: return Precision::Int8;
    case Mode::Dynamic: return Precision::Dynamic;
    case Mode::Int8Weights: return Precision::Int8Weights;
    case Mode::Int4Weights: return Precision::Int4Weights;
    case Mode::Int4: return Precision::Int4;
    case Mode::Float16: break;
  }
  return Precision::Float16;
}

}  // namespace

Planner::Planner(const Network& network, const Scheme* scheme, const Options& options, Findings& findings)
    : network_(network), scheme_(scheme), options_(options), timeShares_(network.layers().size()) {
  if (scheme != nullptr) estimateTimes();
  Plan plan;
  for (const Layer& layer : network.layers()) plan.push_back(initialFor(layer, findings));
  initial_ = settled(std::move(plan));
}

void Planner::estimateTimes() {
  for (const Layer& layer : network_.layers()) {
    if (!layer.hasInt8Kernel()) continue;
    const size_t products = layer.kind == Layer::Kind::Weighted ? WeightShape(layer).size() : 0;
    timeShares_[network_.indexOf(layer)] = scheme_->statisticsOf(layer.result()).elementsPerSample *
                                           (static_cast<double>(products) + kMultiplyAddsPerElement);
  }
  const double total = std::accumulate(timeShares_.begin(), timeShares_.end(), 1.0);
  for (double& share : timeShares_) share /= total;
}

Precision Planner::initialFor(const Layer& layer, Findings& findings) {
  Precision wanted = layer.settings.precision.value_or(precisionOf(options_.mode));
  if (wanted == Precision::Float) return wanted;
  if (wanted == Precision::Int8 && scheme_ == nullptr) {
    fail(ErrorCode::InvalidArgument, "the precision \"int8\" needs the mode \"static\"; without data, use \"dynamic\"");
  }
  for (const size_t index : layer.weightOperands) {
    Floats storage;
    const float largest = largestMagnitude(realsOf(layer.node->operand(index)->constant()->view(), storage));
    if (!std::isfinite(largest)) {
      findings.push_back({LintCheck::NotFinite, "its constants hold a NaN or an infinity, so they stay as they are",
                          layer.node->sources, true});
      return Precision::Float;
    }
    if (largest > kLargestFloat16) beyondFloat16_.insert(&layer);
    if (largest < kSmallestInt4Peak) belowFloat16_.insert(&layer);
  }
  if (wanted == Precision::Float16 && beyondFloat16_.contains(&layer)) {
    findings.push_back({LintCheck::Saturation, "its constants are too large for float16, so they stay as they are",
                        layer.node->sources, true});
  }
  const bool isCheapAndLast =
      layer.kind == Layer::Kind::Weighted && network_.isLast(*layer.node) && timeShareOf(layer) < kCheapShare;
  if (wanted == Precision::Int8 && isCheapAndLast && !isForced(layer)) wanted = Precision::Int8Weights;
  // A tied table cannot be rounded to suit its head, and its errors reach every logit unweakened.
  if (wanted == Precision::Int4 && layer.sharing == Layer::Sharing::Tied && !isForced(layer))
    wanted = Precision::Dynamic;
  const Precision allowed = nearestPossible(layer, wanted);
  if (allowed != nearestUnguarded(layer, wanted)) {
    findings.push_back({LintCheck::Domain,
                        concat("a logarithm, a root or a division depends on its result, which rounding could take to "
                               "zero or below, so it ",
                               allowed == Precision::Float ? "stays" : "computes", " in float"),
                        layer.node->sources, true});
    guarded_.insert(&layer);
  }
  return allowed;
}

Precision Planner::nearestPossible(const Layer& layer, Precision wanted) const {
  if (layer.guard == Guard::FloatWeights) return Precision::Float;
  const bool forgoesIntegers = layer.guard == Guard::FloatArithmetic && computesOnIntegers(wanted);
  return nearestUnguarded(layer, forgoesIntegers ? Precision::Int8Weights : wanted);
}

Precision Planner::nearestUnguarded(const Layer& layer, Precision wanted) const {
  if (wanted == Precision::Float) return wanted;
  if (wanted == Precision::Int8 && layer.hasInt8Kernel() && !scheme_->isRejected(layer)) return wanted;
  const bool isPlain = layer.kind == Layer::Kind::Plain;
  if (isPlain || wanted == Precision::Float16) {
    const bool staysFloat = beyondFloat16_.contains(&layer) || (isPlain && layer.weightCount < kLargeConstant);
    return staysFloat ? Precision::Float : Precision::Float16;
  }
  const bool isDynamic = (wanted == Precision::Dynamic || wanted == Precision::Int4) && layer.node->is(ops::Linear);
  const bool fillsBlocks = layer.weightOperands.size() == 1 && layer.weights().shape().back() % kInt4Block == 0;
  const bool scalesFit = !beyondFloat16_.contains(&layer) && !belowFloat16_.contains(&layer);
  if (integerStorageOf(wanted) == DType::Int4 && fillsBlocks && scalesFit) {
    return isDynamic ? Precision::Int4 : Precision::Int4Weights;
  }
  return isDynamic ? Precision::Dynamic : Precision::Int8Weights;
}

bool Planner::isInt8(const Node* node, const Plan& plan) const {
  const Layer* layer = network_.layerOf(node);
  return layer != nullptr && plan[network_.indexOf(*layer)] == Precision::Int8;
}

/// Some operand must come from an int8 layer even if the layer is forced: arithmetic on sizes must never be rounded.
bool Planner::isFedInt8(const Layer& layer, const Plan& plan) const {
  const auto comesInt8 = [&](const Value* operand) { return isInt8(beforeMovers(operand)->producer(), plan); };
  const auto isCheap = [&](const Value* operand) {
    return comesInt8(operand) || scheme_->statisticsOf(operand).elementsPerSample * kSmallOperandRatio <=
                                     scheme_->statisticsOf(layer.result()).elementsPerSample;
  };
  return std::any_of(layer.activations.begin(), layer.activations.end(), comesInt8) &&
         (isForced(layer) || std::all_of(layer.activations.begin(), layer.activations.end(), isCheap));
}

bool Planner::feedsInt8(const Value* value, const Plan& plan) const {
  for (std::vector pending{value}; !pending.empty();) {
    const Value* next = pending.back();
    pending.pop_back();
    for (const Use& use : next->uses()) {
      if (isInt8(use.user, plan)) return true;
      if (use.user == nullptr || !copiesFirstOperand(*use.user)) continue;
      for (const Value* moved : use.user->results()) pending.push_back(moved);
    }
  }
  return false;
}

bool Planner::roundsResult(const Layer& layer, const Plan& plan) const {
  if (layer.kind == Layer::Kind::Plain) return true;
  if (layer.guard != Guard::None) return false;
  return feedsInt8(layer.result(), plan) || (isForced(layer) && !givesFloatsFromInt8(*layer.node));
}

Plan Planner::settled(Plan plan) const {
  const std::vector<Layer>& layers = network_.layers();
  const auto isPlainInt8 = [&](size_t i) { return layers[i].kind == Layer::Kind::Plain && plan[i] == Precision::Int8; };
  for (size_t i = 0; i < layers.size(); ++i) {
    if (isPlainInt8(i) && !isFedInt8(layers[i], plan)) plan[i] = nearestPossible(layers[i], Precision::Float16);
  }
  for (size_t i = layers.size(); i-- > 0;) {
    if (isPlainInt8(i) && !isForced(layers[i]) && !feedsInt8(layers[i].result(), plan)) {
      plan[i] = nearestPossible(layers[i], Precision::Float16);
    } else if (plan[i] == Precision::Int8 && !givesFloatsFromInt8(*layers[i].node) && !roundsResult(layers[i], plan)) {
      plan[i] = nearestPossible(layers[i], Precision::Int8Weights);
    }
  }
  return plan;
}

double bytesOf(const Layer& layer, Precision precision) {
  const auto count = static_cast<double>(layer.weightCount);
  if (integerStorageOf(precision) == DType::Int4) return count * (0.5 + 2.0 / kInt4Block);
  if (precision == Precision::Float16) return count * 2;
  return precision == Precision::Float ? count * 4 : count;
}

}  // namespace netfold::quant
