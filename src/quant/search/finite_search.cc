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

}  // namespace

FiniteSearch::FiniteSearch(const Network& network, const Planner& planner, const Lowering& lowering, Plan plan,
                           std::vector<Feeds> samples)
    : network_(network),
      planner_(planner),
      lowering_(lowering),
      original_(std::move(plan)),
      samples_(std::move(samples)),
      top_(2 * original_.size()) {
  const Feeds first = samples_.at(0);
  for (const float loudness : kLoudnesses) samples_.insert(samples_.begin(), scaled(first, loudness));
}

Plan FiniteSearch::planAt(size_t rung) const {
  Plan plan = original_;
  for (size_t i = 0; i < std::min(rung, plan.size()); ++i) {
    if (i + plan.size() < rung) {
      plan[i] = Precision::Float;
    } else if (computesOnIntegers(plan[i])) {
      plan[i] = planner_.nearestPossible(network_.layers()[i], Precision::Int8Weights);
    }
  }
  return planner_.settled(std::move(plan));
}

bool FiniteSearch::step() {
  if (!candidate_) {
    candidate_ = std::make_unique<Runner>(lowering_.buildVariant(plan()));
    passed_ = 0;
    return true;
  }
  const bool fails = strays(samples_[passed_]);
  if (!fails && ++passed_ < samples_.size()) return true;
  candidate_.reset();
  if (bisection_) {
    bisection_->record(rung_, !fails);
  } else if (fails) {
    bisection_.emplace(top_ + 1);
  } else {
    return false;
  }
  rung_ = bisection_->next().value_or(bisection_->answer().value_or(top_));
  return bisection_->next().has_value();
}

bool FiniteSearch::strays(const Feeds& feeds) {
  try {
    const std::span<const TensorView> actual = candidate_->run(feeds).first(network_.graph().outputs().size());
    if (std::all_of(actual.begin(), actual.end(), isFinite)) return false;
    if (!exact_) exact_ = std::make_unique<Runner>(lowering_.buildVariant(planAt(top_)));
    const std::span<const TensorView> expected = exact_->run(feeds);
    return !std::equal(actual.begin(), actual.end(), expected.begin(),
                       [](const TensorView& given, const TensorView& wanted) { return isAsFinite(wanted, given); });
  } catch (const Error& error) {
    // A model may refuse a sample that was made silent or loud, as where it holds sizes.
    if (error.code() == ErrorCode::Internal || error.code() == ErrorCode::OutOfMemory) throw;
    return false;
  }
}

}  // namespace netfold::quant
