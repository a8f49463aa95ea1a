#include "quant/search/budget.h"

#include <algorithm>
#include <cmath>

namespace netfold::quant {
namespace {

/// Here the error is a third of the signal's size.
constexpr double kRuinDecibels = 10;

struct Promise {
  double decibels;
  double headDecibels;
  double shrinkage;
};

Promise promiseOf(Mode mode) {
  if (mode == Mode::Static) return {20, 26, 3};
  if (mode == Mode::Int4Weights) return {15, 15, 5};
  return {20, 20, mode == Mode::Float16 ? 1.8 : 3};
}

}  // namespace

Budget::Budget(const Options& options, bool judgesOutputs)
    : target(options.budget), isDefault(options.budget.isEmpty()) {
  const Promise promise = promiseOf(options.mode);
  leastShrinkage = promise.shrinkage;
  if (isDefault) {
    target.headDecibels = promise.headDecibels;
    if (judgesOutputs) target.decibels = promise.decibels;
  }
  // A user who sets a limit on the outputs has said what is acceptable, so nothing else counts as ruin.
  if (!isDefault && (target.decibels || target.agreement || target.metric)) return;
  (judgesOutputs ? ruin.decibels : ruin.headDecibels) = std::min(kRuinDecibels, *target.headDecibels);
}

std::optional<double> Budget::marginOf(const Quality& quality) const {
  if (target.agreement || target.metric) return std::nullopt;
  const double atOutputs = target.decibels.value_or(ruin.decibels.value_or(-HUGE_VAL));
  return std::min(*quality.decibels - atOutputs, *quality.headDecibels - target.headDecibels.value_or(-HUGE_VAL));
}

}  // namespace netfold::quant
