// What the steps for Conv, ConvTranspose and Linear start from.
#pragma once

#include "runtime/codec.h"
#include "runtime/engine.h"
#include "runtime/geometry.h"
#include "runtime/graph.h"

namespace netfold::runtime {

/// A node whose weights and bias are constants.
struct Filter {
  /// Empty for other nodes, and for weights without elements.
  static std::optional<Filter> of(const Node& node);

  /// [outputs, taps..., groupInputs].
  Tensor weights;
  /// One for each output channel, zero if the node has none.
  Floats bias;
  Geometry geometry;
  ops::Clamp clamp;
  size_t groups;
  size_t groupInputs;
  size_t groupOutputs;

  size_t inputs() const { return groups * groupInputs; }
  size_t outputs() const { return groups * groupOutputs; }
  /// How many weights each output channel has.
  size_t depth() const { return geometry.taps() * groupInputs; }
  bool isDepthwise() const { return groupInputs == 1 && groupOutputs == 1 && geometry.rank() > 0; }
};

/// Whether the input, the weights and the result are all plain float32.
bool isFloatFilter(const Node& node);
/// Whether the node is a Linear from float32 to float32 with quantized weights, and allows dynamic int8.
bool mayQuantizeInput(const Node& node);
/// Whether, besides, it allows rows of 7 bits with outliers.
bool mayRoundToSevenBits(const Node& node);

/// 8-bit weights with one scale and zero point for each output channel, whose products with bytes sum within int32.
class ByteWeights {
 public:
  static std::optional<ByteWeights> of(const Filter& filter);

  const Floats& scales() const { return scales_; }
  /// Signed, with every zero point 0.
  bool isSymmetric() const;
  /// One output channel's weights, as distances from its zero point.
  void widen(size_t output, int16_t* out) const;

 private:
  explicit ByteWeights(const Filter& filter) : weights_(filter.weights), depth_(filter.depth()) {}

  Tensor weights_;
  size_t depth_;
  Floats scales_;
  std::vector<int32_t> zeroPoints_;
};

/// From a filter's integer sums to its quantized result: round((sum + bias) * scale), for each output channel.
/// That is how XNNPACK, LiteRT and onnxruntime compute it, and one byte rounded otherwise can change many that follow.
struct Requantization {
  /// Empty unless the input and the result have byte codings, the weights are ByteWeights, and the numbers are sane.
  static std::optional<Requantization> of(const Node& node, const Filter& filter);

  kernels::ByteCoding input;
  kernels::ByteCoding output;
  Floats scales;
  /// Whole numbers, unless the model's bias was not made for these scales.
  Floats bias;
};

/// A step that has packed a filter's weights and bias.
class FilterStep : public Step {
 public:
  bool hasPacked(size_t operand) const override { return operand == 1 || operand == 2; }
};

}  // namespace netfold::runtime
