#include "quant/search/budget.h"

#include <algorithm>

namespace netfold::quant {
namespace {

/// An error a third of the signal's size.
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
  // Any other limit is the user's own word on the outputs.
  if (!isDefault && (target.decibels || target.agreement || target.metric)) return;
  (judgesOutputs ? ruin.decibels : ruin.headDecibels) = std::min(kRuinDecibels, *target.headDecibels);
}

}  // namespace netfold::quant
