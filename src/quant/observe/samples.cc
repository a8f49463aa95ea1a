#include "quant/observe/samples.h"

#include "base/text.h"

namespace netfold::quant {

std::optional<TaggedSample> Reservoir::offer(TaggedSample sample) {
  const auto place = static_cast<size_t>(random_.integer(0, static_cast<int64_t>(offered_++)));
  if (samples_.size() < capacity_) {
    samples_.push_back(std::move(sample));
    return std::nullopt;
  }
  if (place < capacity_) std::swap(sample, samples_[place]);
  return sample;
}

void lintSampleCount(size_t count, Findings& findings) {
  constexpr size_t kEnoughSamples = 20;
  if (count >= kEnoughSamples) return;
  findings.push_back({LintCheck::FewSamples, concat("calibrated on only ", count, count == 1 ? " sample" : " samples",
                                                    ", so other data may saturate; give about 100")});
}

}  // namespace netfold::quant
