#pragma once

#include <optional>

#include "base/noise.h"
#include "base/tensor.h"

namespace netfold {

/// The top class at each position, for a tensor shaped like rows of scores or like a mask. Integers that are not
/// quantized count as classes themselves. Empty for anything else.
Ints topClassesOf(const TensorView& tensor);

bool isFinite(const TensorView& tensor);
/// Whether `actual` holds a NaN or an infinity only where `expected` does.
bool isAsFinite(const TensorView& expected, const TensorView& actual);

/// Sums up how far one tensor strays from another, over any number of samples.
class DifferenceMeter {
 public:
  /// A sample whose shapes differ counts as wholly wrong.
  void add(const TensorView& expected, const TensorView& actual);
  void add(std::span<const float> expected, std::span<const float> actual);
  /// Counts the sample towards `agreement`, if it holds classes. Among several outputs, a map is rarely a mask.
  void addClasses(const TensorView& expected, const TensorView& actual, bool isOnlyOutput);

  double decibels() const;
  /// The noise as a share of the signal's variance, so that an offset does not pass for signal. At most 1000.
  double noiseRatio() const;
  double maxError() const { return maxError_; }
  double meanCosine() const { return samples_ == 0 ? 1 : cosines_ / static_cast<double>(samples_); }
  std::optional<double> agreement() const;
  size_t shapeMismatches() const { return shapeMismatches_; }

  void fields(auto& field) {
    field("decibels", decibels());
    field("maxError", maxError());
    field("cosine", meanCosine());
    field("agreement", agreement());
    field("shapeMismatches", shapeMismatches());
  }

 private:
  NoiseMeter noise_;
  double sum_ = 0;
  double elements_ = 0;
  double maxError_ = 0;
  double cosines_ = 0;
  size_t samples_ = 0;
  double agreeing_ = 0;
  double positions_ = 0;
  size_t shapeMismatches_ = 0;
};

/// The mean of the meters' noise ratios: every tensor counts alike, whatever its size and its unit.
double meanNoiseRatio(std::span<const DifferenceMeter> meters);
/// Minus infinity if their types or shapes differ.
double decibelsBetween(const Tensor& expected, const Tensor& actual);
double decibelsOf(double noiseRatio);
/// Of the worst output. Integers are left out if there are real numbers too.
double leastDecibels(std::span<const DifferenceMeter> meters, std::span<const TensorView> outputs);
std::optional<double> leastAgreement(std::span<const DifferenceMeter> meters);

}  // namespace netfold
