#include "quant/search/budget.h"

#include <algorithm>
#include <cmath>

#include "measure/difference.h"

namespace netfold::quant {
namespace {

/// Here the error is a third of the signal's size.
constexpr double kRuinDecibels = 10;
/// The divergence that the default budget allows a language model, and that which ruins one.
constexpr double kDefaultDivergence = 0.1;
constexpr double kRuinDivergence = 1;

struct Promise {
  double decibels;
  double headDecibels;
  double shrinkage;
};

Promise promiseOf(Mode mode) {
  if (mode == Mode::Static) return {20, 26, 3};
  if (mode == Mode::Int4Weights) return {15, 15, 5};
  // That leaves about one more bit a weight, for the sensitive layers.
  if (mode == Mode::Int4) return {15, 15, 5.7};
  return {20, 20, mode == Mode::Float16 ? 1.8 : 3};
}

}  // namespace

Budget::Budget(const Options& options, bool judgesOutputs)
    : target(options.budget), isDefault(options.budget.isEmpty()) {
  const Promise promise = promiseOf(options.mode);
  leastShrinkage = promise.shrinkage;
  if (isDefault && !options.logits.empty()) {
    target.divergence = kDefaultDivergence;
    ruin.divergence = kRuinDivergence;
    return;
  }
  if (isDefault) {
    target.headDecibels = promise.headDecibels;
    if (judgesOutputs) target.decibels = promise.decibels;
  }
  // A user who sets a limit on the outputs has said what is acceptable, so nothing else counts as ruin.
  if (!isDefault && (target.decibels || target.agreement || target.metric || target.divergence)) return;
  (judgesOutputs ? ruin.decibels : ruin.headDecibels) = std::min(kRuinDecibels, *target.headDecibels);
}

std::optional<double> Budget::marginOf(const Quality& quality) const {
  if (target.agreement || target.metric) return std::nullopt;
  const double atOutputs = target.decibels.value_or(ruin.decibels.value_or(-HUGE_VAL));
  const double inDivergence = target.divergence ? decibelsOf(*quality.divergence / *target.divergence) : HUGE_VAL;
  const double atHeads = target.headDecibels.value_or(-HUGE_VAL);
  return std::min({*quality.decibels - atOutputs, *quality.headDecibels - atHeads, inDivergence});
}

}  // namespace netfold::quant
