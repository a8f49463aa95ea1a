#pragma once

#include "quant/options.h"

namespace netfold::quant {

/// What a quantized model must keep: the user's limits, or the mode's own.
struct Budget {
  Budget() = default;
  /// Without `judgesOutputs`, the default limits apply only to the heads.
  Budget(const Options& options, bool judgesOutputs);

  bool isMetBy(const Quality& quality) const { return quality.meets(target) && !isRuinous(quality); }
  /// Whether little is left of the float model's answers, by a measure that the user has not overruled.
  bool isRuinous(const Quality& quality) const { return !quality.finite || !quality.meets(ruin); }
  /// How many decibels are to spare at the tightest limit. Nothing if a limit is in another measure.
  std::optional<double> marginOf(const Quality& quality) const;

  Quality target;
  /// Below these limits, a model is ruined.
  Quality ruin;
  /// The names of the real outputs that are not judged, though others are.
  std::vector<std::string> outputsLeftOut;
  bool isDefault = false;
  /// The default budget leaves the file this many times smaller than float32, unless that ruins the model.
  double leastShrinkage = 0;
};

}  // namespace netfold::quant
