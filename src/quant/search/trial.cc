#include "quant/search/trial.h"

#include <algorithm>
#include <numeric>

namespace netfold::quant {

Trial::Trial(const Model& variant, size_t outputCount, std::vector<size_t> leftOut)
    : runner_(variant),
      outputCount_(outputCount),
      leftOut_(std::move(leftOut)),
      meters_(variant.method().outputNames.size()) {}

std::span<const TensorView> Trial::add(const Feeds& feeds, const std::vector<Tensor>& expected) {
  const std::span<const TensorView> actual = runner_.run(feeds);
  for (size_t i = 0; i < actual.size(); ++i) {
    if (std::ranges::find(leftOut_, i) == leftOut_.end()) meters_[i].add(expected[i].view(), actual[i]);
    if (i >= outputCount_) continue;
    meters_[i].addClasses(expected[i].view(), actual[i], outputCount_ == 1);
    finite_ = finite_ && isAsFinite(expected[i].view(), actual[i]);
  }
  decibels_ = leastDecibels(meters_, actual.first(outputCount_));
  return actual.first(outputCount_);
}

Quality Trial::quality() const {
  Quality quality{.decibels = decibels_,
                  .headDecibels = decibelsOf(meanNoiseRatio(std::span(meters_).subspan(outputCount_))),
                  .agreement = leastAgreement(meters_),
                  .finite = finite_};
  if (!scores_.empty()) {
    quality.metric = std::accumulate(scores_.begin(), scores_.end(), 0.0) / static_cast<double>(scores_.size());
  }
  return quality;
}

}  // namespace netfold::quant
