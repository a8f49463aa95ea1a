#include "quant/search/search.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/encoding.h"
#include "base/error.h"
#include "measure/difference.h"
#include "measure/divergence.h"
#include "ops/unary.h"

namespace netfold::quant {
namespace {

/// Added to the default budget's least shrinkage, for metadata.
constexpr double kShrinkageMargin = 0.1;
/// Where the default budget is out of reach, the rungs that gain the last decibel are not worth their cost.
constexpr double kNearlyAsQuiet = 1.26;
/// Int4's rungs cost no float arithmetic, only the size that the mode sets aside for them.
constexpr double kNearlyAsQuietInInt4 = 1.02;
/// With real samples, int4 aims this many decibels above its default budget, so that sensitive layers get 8 bits.
constexpr double kMarginInInt4 = 10;
/// A model that misses its budget on generated inputs may miss it by more on real ones, so the search aims higher.
constexpr double kMarginOnNoise = 6;
/// Without 7-bit rows a dynamic model keeps far more than its default budget, so they may not use all of that.
constexpr double kMarginWithSevenBitRows = 3;
constexpr double kFaintProbability = 0.05;
/// If predictions have not found the rung after so many trials, they are poor, and plain bisection takes over.
constexpr size_t kGuidedTrials = 4;
/// With fewer decibels than this to spare, a budget is as good as used up.
constexpr double kTightMargin = 0.5;
/// A sample strays if it has this many times the median's noise.
constexpr double kStrayNoise = 3;
constexpr size_t kMostStrays = 2;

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
std::vector<size_t> findOutputsToLeaveOut(const Network& network, const ValidationSet& validation) {
  std::vector<size_t> outputs;
  for (size_t i = 0; i < network.comparableOutputs().size(); ++i) {
    if (!network.comparableOutputs()[i] || findsNothing(network, validation, i)) outputs.push_back(i);
  }
  return outputs;
}

Budget raisedBy(double decibels, Budget budget) {
  if (budget.target.decibels) *budget.target.decibels += decibels;
  if (budget.target.headDecibels) *budget.target.headDecibels += decibels;
  if (budget.target.divergence) *budget.target.divergence /= std::pow(10, decibels / 10);
  return budget;
}

size_t lowestNearlyAsQuietAsTop(const Ladder& ladder, Mode mode) {
  const double tolerance = mode == Mode::Int4 ? kNearlyAsQuietInInt4 : kNearlyAsQuiet;
  size_t rung = ladder.size() - 1;
  while (rung > 0 && ladder[rung - 1].noise <= ladder.back().noise * tolerance) --rung;
  return rung;
}

double noiseAtHeads(std::span<const Tensor> expected, std::span<const TensorView> actual) {
  std::vector<DifferenceMeter> meters(expected.size());
  for (size_t i = 0; i < meters.size(); ++i) meters[i].add(expected[i].view(), actual[i]);
  return meanNoiseRatio(meters);
}

/// The lowest rung that should meet a budget, given how many decibels another had to spare. The top if none should.
std::optional<size_t> predictedRung(const Ladder& ladder, size_t measured, std::optional<double> margin) {
  if (!margin || !std::isfinite(*margin)) return std::nullopt;
  const double allowed = ladder[measured].noise * std::pow(10, *margin / 10);
  size_t rung = 0;
  while (rung + 1 < ladder.size() && ladder[rung].noise > allowed) ++rung;
  return rung;
}

}  // namespace

Search::Search(const Lowering& lowering, const ValidationSet& validation, std::optional<ScoreRequest>& request)
    : lowering_(lowering),
      network_(lowering.network),
      validation_(validation),
      request_(request),
      leftOut_(findOutputsToLeaveOut(network_, validation)),
      budget_(lowering.options, leftOut_.size() < network_.graph().outputs().size()) {
  // A user's limit in decibels holds for every output. And if none is judged, the report still tells how all fare.
  if (lowering.options.budget.decibels || leftOut_.size() == network_.graph().outputs().size()) leftOut_.clear();
  // A language model's other outputs are its cache, which is no answer.
  if (network_.logits() != nullptr) return;
  for (const size_t output : leftOut_) {
    if (network_.graph().outputs()[output]->type().element.decoded() != DType::Float32) continue;
    budget_.outputsLeftOut.push_back(network_.model().method().outputNames[output]);
  }
}

Budget Search::aim() const {
  const bool aimsHigher = lowering_.options.mode == Mode::Int4 && budget_.isDefault && !validation_.isGenerated;
  Budget raised = raisedBy(aimsHigher ? kMarginInInt4 : 0, budget_);
  if (const std::optional<double> wanted = lowering_.options.aimDecibels;
      wanted && raised.isDefault && raised.target.decibels) {
    raised.target.decibels = std::max(*raised.target.decibels, *wanted);
  }
  return raised;
}

Resumable<Quality> Search::measure(const Plan& plan) {
  if (measured_.contains(plan)) co_return measured_.at(plan);
  const size_t count = validation_.samples.size();
  const size_t outputCount = network_.graph().outputs().size();
  Runner runner(lowering_.buildVariant(plan));
  std::vector<DifferenceMeter> meters(outputCount + network_.heads().size());
  DivergenceMeter atLogits;
  Quality quality;
  double scores = 0;
  for (size_t sample = 0; sample < count; ++sample) {
    const Pause pause{Stage::Search, count - sample - 1 + trialsLeft_ * count};
    const std::vector<Tensor>& expected = validation_.expected[sample];
    const std::span<const TensorView> actual = runner.run(validation_.samples[sample].feeds);
    for (size_t i = 0; i < actual.size(); ++i) {
      if (std::ranges::find(leftOut_, i) == leftOut_.end()) meters[i].add(expected[i].view(), actual[i]);
      if (i >= outputCount) continue;
      meters[i].addClasses(expected[i].view(), actual[i], outputCount == 1);
      quality.finite = quality.finite && isAsFinite(expected[i].view(), actual[i]);
    }
    if (network_.logits() != nullptr) {
      atLogits.add(expected.back().view(), actual.back());
    } else if (plan == lowering_.planner.initialPlan()) {
      initialNoises_.emplace_back(noiseAtHeads(std::span(expected).subspan(outputCount), actual.subspan(outputCount)),
                                  sample);
    }
    quality.decibels = leastDecibels(meters, actual.first(outputCount));
    if (budget_.target.metric) {
      request_.emplace(validation_.samples[sample], std::span(expected).first(outputCount), actual.first(outputCount));
    }
    co_yield pause;
    if (budget_.target.metric) scores += takeScore(quality.finite);
  }
  quality.headDecibels = decibelsOf(meanNoiseRatio(std::span(meters).subspan(outputCount)));
  quality.agreement = network_.logits() != nullptr ? atLogits.agreement() : leastAgreement(meters);
  if (network_.logits() != nullptr) quality.divergence = atLogits.divergence();
  if (budget_.target.metric) quality.metric = scores / static_cast<double>(count);
  if (budget_.target.agreement && !quality.agreement) {
    fail(ErrorCode::InvalidArgument,
         "the budget asks for agreement, but no output is shaped like class scores or a mask; ",
         "give it in decibels, or as a metric of your own");
  }
  co_return measured_[plan] = quality;
}

Resumable<Samples> Search::straySamples() {
  co_await measure(lowering_.planner.initialPlan());
  std::erase_if(initialNoises_, [](const auto& entry) { return std::isnan(entry.first); });
  std::ranges::sort(initialNoises_, std::greater());
  Samples strays;
  for (const auto& [noise, sample] : initialNoises_) {
    if (strays.size() == kMostStrays || noise <= kStrayNoise * initialNoises_[initialNoises_.size() / 2].first) break;
    strays.push_back(validation_.samples[sample]);
  }
  co_return strays;
}

double Search::takeScore(bool isFinite) {
  invariant(request_->score.has_value(), "each sample is scored before the next");
  const double score = *request_->score;
  request_.reset();
  if (!std::isnan(score)) return score;
  if (isFinite) fail(ErrorCode::InvalidArgument, "the budget's metric must give a number, but gave NaN");
  // The NaN came from the model, which has then failed.
  return -HUGE_VAL;
}

Budget Search::aimWithSevenBitRows() const {
  return budget_.isDefault ? raisedBy(kMarginWithSevenBitRows, budget_) : budget_;
}

Resumable<bool> Search::isEnough(const Plan& plan) {
  const Quality quality = co_await measure(plan);
  co_return aim().isMetBy(quality) && (!hasSevenBitRows(plan) || aimWithSevenBitRows().isMetBy(quality));
}

bool Search::hasSevenBitRows(const Plan& plan) const {
  return std::ranges::any_of(network_.layers(), [&](const Layer& layer) {
    return plan[network_.indexOf(layer)] == Precision::Dynamic && lowering_.planner.widened(plan, layer);
  });
}

Resumable<Plan> Search::fallBack(std::span<const NoiseSource> sources) {
  Plan lowest = lowering_.planner.initialPlan();
  if (lowering_.scheme == nullptr && hasSevenBitRows(lowest)) {
    const Ladder wider =
        buildLadder(network_, lowering_.planner, sources, lowest, {.initialBytes = 1, .onlyWidens = true});
    Budget higher = aimWithSevenBitRows();
    higher.target.decibels = std::max(higher.target.decibels, aim().target.decibels);
    lowest = wider[(co_await lowestRungMeeting(higher, wider)).value_or(wider.size() - 1)].plan;
  }
  if (aim().isMetBy(co_await measure(lowest))) co_return lowest;
  co_return co_await leaveIntegers(sources, lowest);
}

Resumable<Plan> Search::leaveIntegers(std::span<const NoiseSource> sources, const Plan& lowest) {
  const Planner& planner = lowering_.planner;
  const auto bytes = static_cast<double>(NfmFile(lowering_.buildVariant(planner.initialPlan())).size());
  // People calibrate for the sake of speed. The other modes are chosen mostly for their size.
  const double costOfSize = lowering_.options.mode == Mode::Static ? 1 : 3;
  const Budget aim = raisedBy(budget_.isDefault && validation_.isGenerated ? kMarginOnNoise : 0, this->aim());
  const Ladder small = buildLadder(network_, planner, sources, lowest,
                                   {.initialBytes = bytes,
                                    .costOfSize = costOfSize,
                                    .spareBytes = budget_.isDefault ? spareBytes(bytes) : HUGE_VAL,
                                    .reachesFloat = lowering_.options.mode == Mode::Float16});
  const size_t bestEffort =
      budget_.isDefault ? lowestNearlyAsQuietAsTop(small, lowering_.options.mode) : small.size() - 1;
  const Plan& plan = small[(co_await lowestRungMeeting(aim, small)).value_or(bestEffort)].plan;
  if (!budget_.isRuinous(co_await measure(plan))) co_return plan;

  // Rather than ruin the model, the file may grow without limit.
  const Ladder whole = buildLadder(network_, planner, sources, lowest,
                                   {.initialBytes = bytes,
                                    .costOfSize = costOfSize,
                                    .reachesFloat = true,
                                    .countsOutputs = budget_.ruin.decibels.has_value()});
  const Plan& larger = whole[(co_await lowestRungMeeting(budget_, whole)).value_or(whole.size() - 1)].plan;
  const bool isRuinedToo = budget_.isRuinous(co_await measure(larger));
  co_return isRuinedToo ? plan : larger;
}

Resumable<bool> Search::isAsGood(const Plan& proposal, const Plan& plan) {
  const Quality before = co_await measure(plan);
  const Quality after = co_await measure(proposal);
  co_return budget_.isMetBy(after) >= budget_.isMetBy(before) && budget_.isRuinous(after) <= budget_.isRuinous(before);
}

/// A bisection, but each trial is costly, so the first few go where the ladder's predictions point.
Resumable<std::optional<size_t>> Search::lowestRungMeeting(const Budget& aim, const Ladder& ladder) {
  size_t failing = 0;
  size_t passing = ladder.size();
  size_t guess = predictedRung(ladder, 0, aim.marginOf(co_await measure(ladder[0].plan))).value_or(passing / 2);
  for (size_t trial = 1; failing + 1 < passing; ++trial) {
    const size_t rung = std::clamp(guess, failing + 1, passing - 1);
    trialsLeft_ = passing - failing > 2 ? 1 : 0;
    const Quality quality = co_await measure(ladder[rung].plan);
    (aim.isMetBy(quality) ? passing : failing) = rung;
    const std::optional<size_t> predicted = predictedRung(ladder, rung, aim.marginOf(quality));
    // The ladder predicts the noise at the heads. If little is to spare there, it is right that the rung below fails.
    const bool isTight = aim.target.headDecibels && *quality.headDecibels < *aim.target.headDecibels + kTightMargin;
    if (rung == passing && predicted == rung && isTight) break;
    guess = predicted && trial < kGuidedTrials ? *predicted : (failing + passing) / 2;
  }
  trialsLeft_ = 0;
  co_return passing < ladder.size() ? std::optional(passing) : std::nullopt;
}

double Search::spareBytes(double initialBytes) const {
  auto asFloat = static_cast<double>(NfmFile(network_.model()).size());
  for (const Layer& layer : network_.layers()) {
    const bool isFloat16 = layer.weightCount > 0 && layer.weights().dtype() == DType::Float16;
    if (isFloat16) asFloat += bytesOf(layer, Precision::Float16);
  }
  // A tiny model is mostly graph, and would miss the mark however it was quantized.
  if (initialBytes * budget_.leastShrinkage > asFloat) return initialBytes / 10;
  return std::max(asFloat / (budget_.leastShrinkage + kShrinkageMargin) - initialBytes, 0.0);
}

}  // namespace netfold::quant
