#include "measure/difference.h"

#include <algorithm>
#include <cmath>

#include "base/encoding.h"
#include "measure/runner.h"

namespace netfold {
namespace {

bool holdsReals(const TensorView& tensor) { return tensor.type.decoded() == DType::Float32; }

/// The one rule for whether a tensor holds class scores. Agreement, top classes and budgets all follow it.
std::optional<size_t> classAxisOf(const Shape& shape) {
  const size_t rank = shape.rank();
  // Three axes with several rows are a recurrent state or a sequence.
  if (rank == 0 || shape.count() == 0 || (rank == 3 && shape[0] > 1)) return std::nullopt;
  // Rows of scores, perhaps among axes of size 1.
  for (size_t axis = rank > 1 ? 1 : 0; axis < rank; ++axis) {
    if (shape[axis] > 1 && static_cast<size_t>(shape[axis]) == shape.count(rank > 1 ? 1 : 0, rank)) return axis;
  }
  if (rank != 4) return std::nullopt;
  const size_t axis = shape[1] < shape[3] ? 1 : 3;
  // Three channels are more often a picture than three classes.
  return shape[axis] > 1 && shape[axis] != 3 ? std::optional(axis) : std::nullopt;
}

}  // namespace

Ints topClassesOf(const TensorView& tensor) {
  // Wide integers are class numbers. Bytes are more likely pixels or scores.
  if (!holdsReals(tensor) && bitsOf(tensor.dtype()) > 8) return toInts(Tensor::borrow(tensor));
  const std::optional<size_t> axis = classAxisOf(tensor.shape);
  if (!axis) return {};
  Floats storage;
  const std::span<const float> scores = realsOf(tensor, storage);
  const auto classes = static_cast<size_t>(tensor.shape[*axis]);
  const size_t stride = tensor.shape.count(*axis + 1, tensor.shape.rank());
  Ints top(scores.size() / classes);
  for (size_t position = 0; position < top.size(); ++position) {
    const float* const first = &scores[position / stride * stride * classes + position % stride];
    size_t best = 0;
    for (size_t candidate = 1; candidate < classes; ++candidate) {
      if (first[candidate * stride] > first[best * stride]) best = candidate;
    }
    top[position] = static_cast<int64_t>(best);
  }
  return top;
}

bool isFinite(const TensorView& tensor) {
  if (!isFloat(tensor.dtype())) return true;
  Floats storage;
  const std::span<const float> values = realsOf(tensor, storage);
  return std::all_of(values.begin(), values.end(), [](float value) { return std::isfinite(value); });
}

bool isAsFinite(const TensorView& expected, const TensorView& actual) {
  if (isFinite(actual)) return true;
  if (expected.shape != actual.shape) return !isFinite(expected);
  Floats expectedStorage;
  Floats actualStorage;
  const std::span<const float> wanted = realsOf(expected, expectedStorage);
  return std::equal(wanted.begin(), wanted.end(), realsOf(actual, actualStorage).begin(),
                    [](float one, float other) { return std::isfinite(other) || std::isnan(one) || one == other; });
}

void DifferenceMeter::add(const TensorView& expected, const TensorView& actual) {
  Floats expectedStorage;
  Floats actualStorage;
  const std::span<const float> wanted = realsOf(expected, expectedStorage);
  const std::span<const float> given = realsOf(actual, actualStorage);
  if (expected.shape == actual.shape) return add(wanted, given);
  ++shapeMismatches_;
  const std::span<const float> larger = wanted.size() >= given.size() ? wanted : given;
  add(larger, Floats(larger.size()));
}

void DifferenceMeter::add(std::span<const float> expected, std::span<const float> actual) {
  noise_.add(expected, actual);
  double product = 0;
  double expectedSquares = 0;
  double actualSquares = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    const double wanted = expected[i];
    const double given = actual[i];
    if (!std::isfinite(given - wanted)) continue;
    sum_ += wanted;
    maxError_ = std::max(maxError_, std::abs(given - wanted));
    product += wanted * given;
    expectedSquares += wanted * wanted;
    actualSquares += given * given;
  }
  if (std::isinf(noise_.noise())) maxError_ = INFINITY;
  elements_ += static_cast<double>(expected.size());
  const double lengths = std::sqrt(expectedSquares * actualSquares);
  cosines_ += lengths > 0 ? product / lengths : static_cast<double>(expectedSquares == actualSquares);
  ++samples_;
}

void DifferenceMeter::addClasses(const TensorView& expected, const TensorView& actual, bool isOnlyOutput) {
  const Ints wanted = topClassesOf(expected);
  const bool isMap = expected.shape.rank() == 4 && wanted.size() > static_cast<size_t>(expected.shape[0]);
  if (isMap && !isOnlyOutput) return;
  const Ints given = topClassesOf(actual);
  positions_ += static_cast<double>(std::max(wanted.size(), given.size()));
  for (size_t i = 0; i < std::min(wanted.size(), given.size()); ++i) agreeing_ += wanted[i] == given[i] ? 1 : 0;
}

double DifferenceMeter::decibels() const { return noise_.decibels(); }

double DifferenceMeter::noiseRatio() const {
  if (noise_.noise() == 0) return 0;
  // A nearly constant signal has almost no variance, so a hundredth of its power is the least that counts.
  const double variance = std::max(noise_.signal() - sum_ * sum_ / elements_, noise_.signal() / 100);
  return std::min(noise_.noise() / variance, 1000.0);
}

std::optional<double> DifferenceMeter::agreement() const {
  return positions_ > 0 ? std::optional(agreeing_ / positions_) : std::nullopt;
}

double meanNoiseRatio(std::span<const DifferenceMeter> meters) {
  double mean = 0;
  for (const DifferenceMeter& meter : meters) mean += meter.noiseRatio() / static_cast<double>(meters.size());
  return mean;
}

double decibelsBetween(const Tensor& expected, const Tensor& actual) {
  if (expected.dtype() != actual.dtype() || expected.shape() != actual.shape()) return -INFINITY;
  NoiseMeter meter;
  meter.add(toFloats(expected), toFloats(actual));
  return meter.decibels();
}

double decibelsOf(double noiseRatio) { return -10 * std::log10(noiseRatio); }

double leastDecibels(std::span<const DifferenceMeter> meters, std::span<const TensorView> outputs) {
  const bool anyReals = std::any_of(outputs.begin(), outputs.end(), holdsReals);
  double least = INFINITY;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!anyReals || holdsReals(outputs[i])) least = std::min(least, meters[i].decibels());
  }
  return least;
}

std::optional<double> leastAgreement(std::span<const DifferenceMeter> meters) {
  std::optional<double> least;
  for (const DifferenceMeter& meter : meters) {
    if (const std::optional<double> agreement = meter.agreement()) least = std::min(least.value_or(1), *agreement);
  }
  return least;
}

}  // namespace netfold
