#pragma once

#include "measure/difference.h"
#include "measure/runner.h"
#include "quant/options.h"

namespace netfold::quant {

/// Measures one variant of a model against what the float model gave, a sample at a time.
class Trial {
 public:
  /// The variant gives its first `outputCount` outputs and then the heads. Those that are `leftOut`, by their index,
  /// do not count for the decibels.
  Trial(const Model& variant, size_t outputCount, std::vector<size_t> leftOut);

  /// `expected` is the float model's outputs and heads. Gives the variant's outputs, valid until the next sample.
  std::span<const TensorView> add(const Feeds& feeds, const std::vector<Tensor>& expected);
  /// The user's own score of a sample.
  void addScore(double score) { scores_.push_back(score); }

  Quality quality() const;

 private:
  Runner runner_;
  size_t outputCount_;
  std::vector<size_t> leftOut_;
  std::vector<DifferenceMeter> meters_;
  double decibels_ = 0;
  bool finite_ = true;
  std::vector<double> scores_;
};

}  // namespace netfold::quant
