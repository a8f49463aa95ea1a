#pragma once

#include <span>
#include <string_view>

#include "ir/sources.h"

namespace netfold::quant {

enum class LintCheck : uint8_t {
  NeedlessConversion,
  Saturation,
  EmptyRange,
  BiasOverflow,
  ScaleLimits,
  MixedRanges,
  NotFinite,
  Domain,
  NotMeasured,
  FewSamples,
  NothingToQuantize,
};

inline std::span<const std::string_view> namesOf(LintCheck) {
  static constexpr std::string_view kNames[] = {
      "needless-conversion", "saturation", "empty-range",  "bias-overflow", "scale-limits",       "mixed-ranges",
      "not-finite",          "domain",     "not-measured", "few-samples",   "nothing-to-quantize"};
  return kNames;
}

/// Something that lint found.
struct Finding {
  LintCheck check;
  std::string message;
  /// Empty if it is about the whole model or the data.
  Sources sources;
  bool mended = false;

  void fields(auto& field) {
    field("check", check);
    field("message", message);
    field("sources", sources);
    field("mended", mended);
  }
};

using Findings = std::vector<Finding>;

}  // namespace netfold::quant
