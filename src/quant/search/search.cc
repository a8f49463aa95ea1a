#include "quant/search/search.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/encoding.h"
#include "base/error.h"
#include "ops/unary.h"

namespace netfold::quant {
namespace {

/// Added to the default budget's least shrinkage, for metadata.
constexpr double kShrinkageMargin = 0.1;
/// Where the default budget is out of reach, the rungs that gain the last decibel are not worth their cost.
constexpr double kNearlyAsQuiet = 1.26;
/// A model that misses its budget on generated inputs may miss it by more on real ones, so the search aims higher.
constexpr double kMarginOnNoise = 6;
constexpr double kFaintProbability = 0.05;

/// Whether noise leaves an output of probabilities all but zero, as a detector's map. Its relative error is then
/// large, and says nothing of real inputs.
bool findsNothing(const Network& network, const ValidationSet& validation, size_t output) {
  const auto isFaint = [output](const std::vector<Tensor>& expected) {
    const Floats values = toFloats(expected[output]);
    return std::accumulate(values.begin(), values.end(), 0.0) < kFaintProbability * static_cast<double>(values.size());
  };
  const bool isSigmoid = beforeMovers(network.graph().outputs()[output])->producer(ops::Sigmoid) != nullptr;
  return validation.isGenerated && isSigmoid && std::ranges::all_of(validation.expected, isFaint);
}

/// The outputs whose decibels would tell little.
std::vector<size_t> findUntelling(const Network& network, const ValidationSet& validation) {
  std::vector<size_t> outputs;
  for (size_t i = 0; i < network.comparableOutputs().size(); ++i) {
    if (!network.comparableOutputs()[i] || findsNothing(network, validation, i)) outputs.push_back(i);
  }
  return outputs;
}

}  // namespace

Search::Search(const Network& network, const Planner& planner, const Lowering& lowering,
               const ValidationSet& validation, const Options& options)
    : network_(network),
      planner_(planner),
      lowering_(lowering),
      validation_(validation),
      leftOut_(findUntelling(network, validation)),
      budget_(options, leftOut_.size() < network.graph().outputs().size()),
      mode_(options.mode),
      plan_(planner.initialPlan()),
      aim_(budget_) {
  // The user's own limit is on every output. And where none is judged, the report still tells how they fare.
  if (options.budget.decibels || leftOut_.size() == network.graph().outputs().size()) leftOut_.clear();
  for (const size_t output : leftOut_) {
    if (network.graph().outputs()[output]->type().element.decoded() != DType::Float32) continue;
    budget_.outputsLeftOut.push_back(network.model().method().outputNames[output]);
  }
}

void Search::step() {
  invariant(!request_, "each sample is scored before the next");
  const size_t outputCount = network_.graph().outputs().size();
  if (!trial_) {
    const Model variant = lowering_.buildVariant(plan_);
    trial_ = std::make_unique<Trial>(variant, outputCount, leftOut_);
    if (measured_.empty()) initialBytes_ = static_cast<double>(NfmFile(variant).size());
    judged_ = 0;
  } else if (judged_ < validation_.samples.size()) {
    const TaggedSample& sample = validation_.samples[judged_];
    const std::vector<Tensor>& expected = validation_.expected[judged_++];
    const std::span<const TensorView> actual = trial_->add(sample.feeds, expected);
    if (budget_.target.metric) request_.emplace(sample, std::span(expected).first(outputCount), actual);
  } else {
    finishTrial();
  }
}

size_t Search::stepsLeft() const {
  const size_t perTrial = validation_.samples.size() + 2;
  return (bisection_ ? bisection_->triesLeft() * perTrial : 0) + (trial_ ? perTrial - judged_ - 1 : perTrial);
}

void Search::score(double score) {
  invariant(request_.has_value(), "a score was asked for");
  // A model that gives a NaN has failed, whatever its score.
  if (std::isnan(score) && trial_->quality().finite) {
    fail(ErrorCode::InvalidArgument, "the budget's metric must give a number, but gave NaN");
  }
  trial_->addScore(std::isnan(score) ? -HUGE_VAL : score);
  request_.reset();
}

void Search::fallBack(std::span<const NoiseSource> sources) {
  if (budget_.isDefault && validation_.isGenerated) {
    *aim_.target.headDecibels += kMarginOnNoise;
    if (aim_.target.decibels) *aim_.target.decibels += kMarginOnNoise;
  }
  climb(sources, {.spareBytes = budget_.isDefault ? spareBytes() : HUGE_VAL, .reachesFloat = mode_ == Mode::Float16});
}

void Search::rescue(std::span<const NoiseSource> sources) {
  aim_ = budget_;
  retreat_ = {plan_, [this] { return budget_.isRuinous(quality()); }};
  climb(sources, {.reachesFloat = true, .countsOutputs = budget_.ruin.decibels.has_value()});
}

void Search::propose(Plan plan) {
  retreat_ = {plan_, [this, before = quality()] {
                return (budget_.isMetBy(before) && !budget_.isMetBy(quality())) ||
                       (!budget_.isRuinous(before) && budget_.isRuinous(quality()));
              }};
  impose(std::move(plan));
}

void Search::impose(Plan plan) {
  plan_ = std::move(plan);
  advance();
}

void Search::climb(std::span<const NoiseSource> sources, LadderRules rules) {
  rules.initialBytes = initialBytes_;
  ladder_ = buildLadder(network_, planner_, sources, rules);
  bisection_.emplace(ladder_.size());
  advance();
}

void Search::finishTrial() {
  const Quality& quality = measured_[plan_] = trial_->quality();
  if (budget_.target.agreement && !quality.agreement) {
    fail(ErrorCode::InvalidArgument,
         "the budget asks for agreement, but no output is shaped like class scores or a mask; ",
         "give it in decibels, or as a metric of your own");
  }
  trial_.reset();
  advance();
}

void Search::advance() {
  while (bisection_) {
    const std::optional<size_t> rung = bisection_->next();
    plan_ = ladder_[rung.value_or(bisection_->answer().value_or(bestEffortRung()))].plan;
    if (!rung) {
      bisection_.reset();
    } else if (measured_.contains(plan_)) {
      bisection_->record(*rung, aim_.isMetBy(quality()));
    } else {
      return;
    }
  }
  if (!retreat_ || !measured_.contains(plan_)) return;
  if (retreat_->isDue()) plan_ = retreat_->plan;
  retreat_.reset();
}

double Search::spareBytes() const {
  auto asFloat = static_cast<double>(validation_.floatFileSize);
  for (const Layer& layer : network_.layers()) {
    if (layer.weightCount > 0 && layer.weights().dtype() == DType::Float16)
      asFloat += bytesOf(layer, Precision::Float16);
  }
  // A tiny model is mostly graph, and would miss the mark however it was quantized.
  if (initialBytes_ * budget_.leastShrinkage > asFloat) return initialBytes_ / 10;
  return std::max(asFloat / (budget_.leastShrinkage + kShrinkageMargin) - initialBytes_, 0.0);
}

size_t Search::bestEffortRung() const {
  const bool savesCost = budget_.isDefault && !retreat_;
  size_t rung = ladder_.size() - 1;
  while (savesCost && rung > 0 && ladder_[rung - 1].noise <= ladder_.back().noise * kNearlyAsQuiet) --rung;
  return rung;
}

}  // namespace netfold::quant
