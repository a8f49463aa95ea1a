#include "quant/observe/samples.h"

#include <algorithm>

#include "base/text.h"
#include "measure/difference.h"

namespace netfold::quant {
namespace {

constexpr size_t kEnoughSamples = 20;
/// Two samples that differ by less than this share of their variance count as one.
constexpr double kAlike = 0.02;
/// The first elements do not stand for a picture, so every so many are compared.
constexpr size_t kComparedElements = 4096;

/// For each feed, a bounded number of its elements.
std::vector<Floats> sketchOf(const Feeds& feeds) {
  std::vector<Floats> sketch;
  for (const auto& [name, tensor] : feeds) {
    Floats storage;
    const std::span<const float> values = realsOf(tensor.view(), storage);
    Floats& some = sketch.emplace_back();
    for (size_t i = 0; i < values.size(); i += (values.size() / kComparedElements) | 1) some.push_back(values[i]);
  }
  return sketch;
}

bool areAlike(const std::vector<Floats>& a, const std::vector<Floats>& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), [](const Floats& one, const Floats& other) {
    DifferenceMeter meter;
    if (one.size() == other.size()) meter.add(one, other);
    return one.size() == other.size() && meter.noiseRatio() < kAlike;
  });
}

}  // namespace

std::optional<TaggedSample> Reservoir::offer(TaggedSample sample) {
  const auto place = static_cast<size_t>(random_.integer(0, static_cast<int64_t>(offered_++)));
  if (samples_.size() < capacity_) {
    samples_.push_back(std::move(sample));
    return std::nullopt;
  }
  if (place < capacity_) std::swap(sample, samples_[place]);
  return sample;
}

void lintSamples(const Samples& drawn, size_t total, Findings& findings) {
  if (total < kEnoughSamples) {
    findings.push_back({LintCheck::FewSamples, concat("calibrated on only ", total, total == 1 ? " sample" : " samples",
                                                      ", so other data may saturate; give about 100")});
  }
  std::vector<std::vector<Floats>> distinct;
  for (const TaggedSample& sample : drawn) {
    std::vector<Floats> sketch = sketchOf(sample.feeds);
    const auto isAlike = [&](const std::vector<Floats>& other) { return areAlike(other, sketch); };
    if (std::none_of(distinct.begin(), distinct.end(), isAlike)) distinct.push_back(std::move(sketch));
  }
  if (drawn.size() > 1 && (distinct.size() == 1 || distinct.size() * 4 <= drawn.size())) {
    findings.push_back(
        {LintCheck::UniformSamples, concat("the samples are nearly all alike (", distinct.size(), " distinct among ",
                                           drawn.size(), "); give data as varied as the model will meet")});
  }
}

}  // namespace netfold::quant
