#include "quant/search/finite_search.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/error.h"
#include "measure/difference.h"

namespace netfold::quant {
namespace {

constexpr float kLoudnesses[] = {0, 1e-4F, 1e-2F, 16};

/// A lone number is a setting, such as a rate or a threshold, and stays.
Feeds scaled(Feeds feeds, float factor) {
  for (auto& [name, tensor] : feeds) {
    if (!isFloat(tensor.dtype()) || tensor.count() <= 1) continue;
    Floats values = toFloats(tensor);
    for (float& value : values) value *= factor;
    tensor = fromFloats(tensor.type(), tensor.shape(), values);
  }
  return feeds;
}

/// Of twice as many changes as there are layers, the first half take a layer's arithmetic to float, and the second half
/// its weights.
Plan afterChanges(const Lowering& lowering, Plan plan, size_t changes) {
  for (size_t i = 0; i < std::min(changes, plan.size()); ++i) {
    if (i + plan.size() < changes) {
      plan[i] = Precision::Float;
    } else if (computesOnIntegers(plan[i])) {
      plan[i] = lowering.planner.nearestPossible(lowering.network.layers()[i], inFloatArithmetic(plan[i]));
    }
  }
  return lowering.planner.settled(std::move(plan));
}

/// The float model is loaded into `exact` only once it is needed.
bool isAsFiniteOn(const Feeds& feeds, Runner& candidate, std::optional<Runner>& exact, const Network& network) {
  try {
    const std::span<const TensorView> actual = candidate.run(feeds).first(network.graph().outputs().size());
    if (std::ranges::all_of(actual, isFinite)) return true;
    if (!exact) exact.emplace(network.model());
    return std::ranges::equal(exact->run(feeds), actual, isAsFinite);
  } catch (const Error& error) {
    // A model may refuse a sample that was made silent or loud, as where it holds sizes.
    if (error.code() == ErrorCode::Internal || error.code() == ErrorCode::OutOfMemory) throw;
    return true;
  }
}

}  // namespace

Resumable<Plan> keepFinite(const Lowering& lowering, const Plan& plan, std::vector<Feeds> samples) {
  const Feeds first = samples.at(0);
  for (const float loudness : kLoudnesses) samples.insert(samples.begin(), scaled(first, loudness));

  std::optional<Runner> exact;
  const auto passes = [&](size_t changes) -> Resumable<bool> {
    Runner candidate(lowering.buildVariant(afterChanges(lowering, plan, changes)));
    for (size_t i = 0; i < samples.size(); ++i) {
      co_yield {Stage::Finish, samples.size() - i};
      if (!isAsFiniteOn(samples[i], candidate, exact, lowering.network)) co_return false;
    }
    co_return true;
  };
  if (co_await passes(0)) co_return plan;
  size_t failing = 0;
  size_t passing = 2 * plan.size();
  while (failing + 1 < passing) {
    const size_t middle = (failing + passing) / 2;
    const bool passed = co_await passes(middle);
    (passed ? passing : failing) = middle;
  }
  co_return afterChanges(lowering, plan, passing);
}

}  // namespace netfold::quant
