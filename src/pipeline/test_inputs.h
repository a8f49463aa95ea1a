// Inputs for a model that comes without any.
#pragma once

#include "measure/runner.h"

namespace netfold {

/// Inputs, and what a model answered to them.
struct TestCase {
  Feeds inputs;
  std::vector<Tensor> outputs;
};

struct FloatRange {
  float low;
  float high;
};

struct GeneratedCases {
  /// At most one for each range. Their outputs are finite, unless no input gave such outputs.
  std::vector<TestCase> cases;
  /// Why there are none.
  std::string problem;
};

/// Seeded inputs that the method accepts: noise in each of the ranges, token ids within their table, masks that hide
/// nothing, and sizes that fit. `file` is of the model that has the method.
GeneratedCases generateCases(const NfmFile& file, const Method& method, std::span<const FloatRange> ranges);

/// From this size on, verifying spends time to save memory.
inline constexpr uint64_t kLargeFileBytes = 128 << 20;

/// For a session that only checks answers. In a large file, weights are packed only in ways that keep their size.
SessionOptions checkingOptionsFor(const NfmFile& file, const Method& method, std::optional<double> maxWork);

/// What all runs of this file on generated inputs may take, for `SessionOptions::maxWork`.
double workAllowedFor(const NfmFile& file);

/// The sample with each float off by up to `fraction` of itself, and each 8-bit value by that of its range.
Feeds nudged(const Feeds& sample, float fraction);

}  // namespace netfold
