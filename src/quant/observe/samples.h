#pragma once

#include "base/random.h"
#include "measure/runner.h"
#include "quant/finding.h"

namespace netfold::quant {

struct TaggedSample {
  Feeds feeds;
  /// The caller's own, handed back with each request for a score.
  std::string tag;
};

using Samples = std::vector<TaggedSample>;

/// An even draw from a stream of unknown length, of bounded size.
class Reservoir {
 public:
  explicit Reservoir(size_t capacity) : capacity_(capacity) {}

  /// Gives back the sample that there is no room for, if any: this one or an earlier one.
  std::optional<TaggedSample> offer(TaggedSample sample);
  const Samples& samples() const { return samples_; }

 private:
  size_t capacity_;
  size_t offered_ = 0;
  Samples samples_;
  Random random_{1};
};

/// Reports too few samples.
void lintSampleCount(size_t count, Findings& findings);

}  // namespace netfold::quant
