#pragma once

#include "runtime/filter.h"
#include "runtime/kernels/gemm.h"

namespace netfold::runtime {

/// How our matrix kernels compute a filter: on floats, or on integers whose sums are then scaled.
class Arithmetic {
 public:
  /// Empty for types that they do not take.
  static std::optional<Arithmetic> of(const Node& node, const Filter& filter);

  bool isInteger() const { return isInteger_; }
  /// Empty for a float input, which integer arithmetic quantizes row by row.
  const std::optional<kernels::ByteCoding>& inputCoding() const { return input_; }
  /// How many words that many operands take.
  size_t wordsOf(size_t count) const { return isInteger_ ? (count + 1) / 2 : count; }

  /// For the result from that pixel and channel on.
  kernels::Destination destination(const TensorView& result, size_t pixel, size_t channel) const;

 private:
  Arithmetic() = default;

  bool isInteger_ = false;
  std::optional<kernels::ByteCoding> input_;
  std::optional<kernels::ByteCoding> output_;
  ops::Clamp clamp_;
  Floats bias_;
  Floats scales_;
};

}  // namespace netfold::runtime
