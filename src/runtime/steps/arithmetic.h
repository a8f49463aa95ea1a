#pragma once

#include "runtime/filter.h"
#include "runtime/kernels/gemm.h"

namespace netfold::runtime {

/// How our matrix kernels compute a filter: on floats, or on integers whose sums are then scaled.
class Arithmetic {
 public:
  /// Empty for types that they do not take.
  static std::optional<Arithmetic> of(const Node& node, const Filter& filter);
  /// With float sums, whatever the weights are stored as.
  static Arithmetic onFloats(const Filter& filter);

  bool isInteger() const { return isInteger_; }
  /// Empty for a float input, which integer arithmetic quantizes row by row.
  const std::optional<kernels::ByteCoding>& inputCoding() const { return input_; }
  /// How many words that many operands take.
  size_t wordsOf(size_t count) const { return isInteger_ ? (count + 1) / 2 : count; }

  /// In bytes, of one element.
  size_t resultSize() const { return output_ ? 1 : sizeof(float); }
  /// For rows of the result that start at that channel, and lie `stride` elements apart.
  kernels::Destination destination(void* data, size_t stride, size_t channel) const;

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
