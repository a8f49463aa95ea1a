#include "quant/transform/plan.h"

#include <cmath>

#include "base/error.h"
#include "measure/runner.h"
#include "ops/binary.h"
#include "ops/convolution.h"
#include "ops/matrix.h"
#include "ops/shaping.h"
#include "quant/transform/rounding.h"
#include "quant/transform/weight_shape.h"
#include "runtime/kernels/short_sums.h"

namespace netfold::quant {
namespace {

constexpr float kLargestFloat16 = 65504;
/// A block of int4 whose largest weight is this has a scale of 64 times the smallest float16.
constexpr float kSmallestInt4Peak = 0x1p-15F;
/// A last layer with less of the time than this computes in float: nothing after it would average its rounding away.
constexpr double kCheapShare = 0.05;
/// Seven bits must save this share of a layer's time, and this share of the float model's.
constexpr double kLeastOwnGain = 0.06;
constexpr double kLeastGain = 0.0002;
/// With fewer rows, a product waits for its weights to come from memory, however it sums.
constexpr double kFewestRows = 4;
/// On larger images Winograd is always chosen, even to save memory, since their layers have few weights.
constexpr double kMostDirectPositions = 28 * 28;
/// A layer that gives fewer channels does so little with each element that fetching it as a float would slow it down.
constexpr size_t kFewestChannelsOverFloats = 128;
/// What is typical of a row that is rounded to 7 bits as it comes.
constexpr double kOutliersInRows = 0.005;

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

/// A MaxPool or a Concat, whose operands may as well be rounded as its result.
bool passesOn(const Layer& layer) { return layer.node->has(kCommutesWithRounding) && !layer.node->has(kClamps); }

/// Whether a layer with weights gives the value, but for what is done to it element by element or passed on.
bool followsWeights(const Value* value) {
  std::unordered_set<const Node*> seen;
  for (std::vector pending{value}; !pending.empty();) {
    const Node* node = beforeMovers(pending.back())->producer();
    pending.pop_back();
    if (node == nullptr || !seen.insert(node).second) continue;
    if (node->has(kWeighted)) return true;
    if (!node->op().has(kElementwise) && !node->has(kStaysInt8)) continue;
    for (const Value* operand : node->operands()) pending.push_back(operand);
  }
  return false;
}

}  // namespace

Planner::Planner(const Network& network, const Scheme* scheme, const Options& options, bool isMeasured,
                 Findings& findings)
    : network_(network), scheme_(scheme), options_(options) {
  for (const Layer& layer : network.layers()) {
    workloads_.emplace_back(layer, scheme);
    if (layer.hasInt8Kernel()) floatTime_ += workloads_.back().inFloat();
  }
  Plan plan{.sevenBits = std::vector<bool>(network.layers().size())};
  for (const Layer& layer : network.layers()) plan.precisions.push_back(initialFor(layer, findings));
  initial_ = settled(std::move(plan));
  chooseBits(isMeasured);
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
  if (wanted == Precision::Int8 && !isForced(layer)) {
    const bool isCheapAndLast = network_.isLast(*layer.node) && workloadOf(layer).inFloat() < kCheapShare * floatTime_;
    const bool gains = layer.kind == Layer::Kind::Weighted
                           ? !isCheapAndLast && (layer.node->is(ops::ConvTranspose) || layer.isDense())
                           : passesOn(layer) && std::ranges::any_of(layer.activations, followsWeights);
    if (!gains) wanted = Precision::Int8Weights;
  }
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
  return std::ranges::any_of(layer.activations,
                             [&](const Value* operand) { return isInt8(beforeMovers(operand)->producer(), plan); });
}

Planner::Readers Planner::readersOf(const Value* value, const Plan& plan) const {
  Readers readers;
  for (std::vector pending{value}; !pending.empty();) {
    const Value* next = pending.back();
    pending.pop_back();
    for (const Use& use : next->uses()) {
      if (isInt8(use.user, plan)) {
        ++readers.int8;
        readers.widest = std::max(readers.widest, channelsOf(*use.user->result()));
      } else if (use.user != nullptr && copiesFirstOperand(*use.user)) {
        for (const Value* moved : use.user->results()) pending.push_back(moved);
      } else if (use.user != nullptr && use.user->is(ops::Add)) {
        ++readers.sums;
      } else if (use.user == nullptr || !use.user->is(ops::ShapeOf)) {
        ++readers.others;
      }
    }
  }
  return readers;
}

bool Planner::roundsResult(const Layer& layer, const Plan& plan) const {
  const bool isInteger = isInt8(layer.node, plan);
  if (isInteger && layer.kind == Layer::Kind::Plain) return true;
  if (!layer.hasInt8Kernel() || layer.guard != Guard::None) return false;
  const Readers readers = readersOf(layer.result(), plan);
  const bool givesOnlyInt8 = isInteger && !layer.isDense();
  if (isInteger && isForced(layer)) return readers.int8 > 0 || givesOnlyInt8;
  if (readers.int8 == 0 || readers.others > 0 || !scheme_->statisticsOf(layer.result()).finite) return false;
  // A residual stream would gather the noise of every block, so it stays float unless that takes much time.
  const bool isWideStream = readers.widest < std::min(channelsOf(*layer.result()), kFewestChannelsOverFloats);
  return readers.sums == 0 || givesOnlyInt8 || (isWideStream && !isForced(layer));
}

Plan Planner::settled(Plan plan) const {
  const std::vector<Layer>& layers = network_.layers();
  const auto isPlainInt8 = [&](size_t i) { return layers[i].kind == Layer::Kind::Plain && plan[i] == Precision::Int8; };
  for (size_t i = 0; i < layers.size(); ++i) {
    if (isPlainInt8(i) && isForced(layers[i]) && !isFedInt8(layers[i], plan)) {
      plan[i] = nearestPossible(layers[i], Precision::Float16);
    }
  }
  for (size_t i = layers.size(); i-- > 0;) {
    if (isPlainInt8(i) && !isForced(layers[i])) {
      const Readers readers = readersOf(layers[i].result(), plan);
      if (readers.int8 == 0 || readers.others > 0) plan[i] = nearestPossible(layers[i], Precision::Float16);
    } else if (plan[i] == Precision::Int8 && !givesFloatsFromInt8(*layers[i].node) && !roundsResult(layers[i], plan)) {
      plan[i] = nearestPossible(layers[i], Precision::Int8Weights);
    }
  }
  return plan;
}

std::vector<const Layer*> Planner::peersOf(const Layer& layer) const {
  const auto isStatic = [&](const Layer* each) { return isInt8(each->node, initial_); };
  if (!isStatic(&layer) || !layer.isDense()) return {&layer};
  std::vector<const Layer*> peers;
  std::ranges::copy_if(scheme_->roundingOf(layer.activations[0]).readers, std::back_inserter(peers), isStatic);
  return peers;
}

bool Planner::gainsFromSevenBits(const Layer& layer) const {
  // No trial runs a layer in a branch or in a further method, and shared weights would have to be stored twice.
  if (!layer.hasInt8Kernel() || layer.sharing != Layer::Sharing::None) return false;
  const Workload& work = workloadOf(layer);
  const bool isStatic = isInt8(layer.node, initial_);
  const double before = isStatic ? work.onShortSums(scheme_->outlierShareOf(layer, false)) : work.onIntegers();
  const double saved = before - work.onShortSums(isStatic ? scheme_->outlierShareOf(layer, true) : kOutliersInRows);
  return work.positions >= kFewestRows && saved > std::max(kLeastOwnGain * before, kLeastGain * floatTime_);
}

void Planner::chooseBits(bool isMeasured) {
  // A language model mostly multiplies one row at a time.
  const bool mayChoose = isMeasured && options_.fallback && options_.mode != Mode::Int4 && network_.logits() == nullptr;
  for (const Layer& layer : network_.layers()) {
    const size_t index = network_.indexOf(layer);
    if (!layer.isDense() || !computesOnIntegers(initial_[index])) continue;
    // The runtime keeps a tied matrix where its Gather can read it, in a form that has no use for 7 bits.
    if (layer.sharing == Layer::Sharing::Tied && initial_[index] != Precision::Int8) continue;
    const std::vector<const Layer*> peers = peersOf(layer);
    const auto anyAsksFor = [&](int bits) {
      return std::ranges::any_of(peers, [&](const Layer* peer) { return peer->settings.activationBits == bits; });
    };
    const bool gains = mayChoose && std::ranges::any_of(peers, [&](auto* peer) { return gainsFromSevenBits(*peer); });
    initial_.sevenBits[index] = !anyAsksFor(8) && (anyAsksFor(7) || gains);
  }
}

std::optional<Plan> Planner::widened(Plan plan, const Layer& layer) const {
  if (!readsSevenBits(layer, plan)) return std::nullopt;
  for (const Layer* peer : peersOf(layer)) {
    if (peer->settings.activationBits) return std::nullopt;
    plan.sevenBits[network_.indexOf(*peer)] = false;
  }
  return plan;
}

bool Planner::readsSevenBits(const Layer& layer, const Plan& plan) const {
  const size_t index = network_.indexOf(layer);
  return plan.sevenBits[index] && (plan[index] == Precision::Int8 || plan[index] == Precision::Dynamic);
}

bool Planner::isInSevenBits(const Rounding& rounding, const Plan& plan) const {
  return std::ranges::any_of(rounding.readers, [&](const Layer* reader) {
    return plan[network_.indexOf(*reader)] == Precision::Int8 && readsSevenBits(*reader, plan);
  });
}

const ElementType& Planner::typeOf(const Value* activation, const Plan& plan) const {
  const Rounding& rounding = scheme_->roundingOf(activation);
  return rounding.type(isInSevenBits(rounding, plan));
}

bool Planner::fitsLanes(const Layer& layer, bool readsSevenBits) const {
  const size_t index = network_.indexOf(layer);
  const bool isPinned = initial_.sevenBits[index] && layer.settings.activationBits == 7;
  if (isPinned) return layer.sharing != Layer::Sharing::Tied;
  const Workload& work = workloadOf(layer);
  if (layer.sharing != Layer::Sharing::None || (work.isWinograd && work.positions > kMostDirectPositions)) return false;
  if (readsSevenBits) return true;
  return initial_[index] == Precision::Int8 && layer.isDense() &&
         scheme_->outlierShareOf(layer, false) * kernels::kFewestPerOutlier <= 1;
}

double Planner::timeOf(const Layer& layer, const Plan& plan) const {
  const Precision precision = plan[network_.indexOf(layer)];
  const Workload& work = workloadOf(layer);
  if (!computesOnIntegers(precision) || !layer.isDense()) return work.inFloat();
  const bool isNarrow = readsSevenBits(layer, plan);
  if (!fitsLanes(layer, isNarrow)) return work.onIntegers();
  return work.onShortSums(precision == Precision::Int8 ? scheme_->outlierShareOf(layer, isNarrow) : kOutliersInRows);
}

double bytesOf(const Layer& layer, Precision precision) {
  const auto count = static_cast<double>(layer.weightCount);
  if (integerStorageOf(precision) == DType::Int4) return count * (0.5 + 2.0 / kInt4Block);
  if (precision == Precision::Float16) return count * 2;
  return precision == Precision::Float ? count * 4 : count;
}

}  // namespace netfold::quant
