// What the optimizer knows about each operator, so that passes ask for a fact and list no operators. The few facts that
// the runtime needs too are traits (ops/op.h). These stay out of its download.
#pragma once

#include "ir/graph.h"
#include "ops/clamp.h"

namespace netfold {

/// Ask with `node.has(fact)`.
enum Fact : uint32_t {
  /// Multiplies operand 0 by the weights in operand 1, whose first axis is the result's last, and adds operand 2.
  kWeighted = 1 << 0,
  /// Has weights in operands 1 and 2.
  kRecurrent = 1 << 1,
  /// Must have a SIMD kernel and stay in int8, which tests check.
  kActivation = 1 << 2,
  /// Does nothing but clamp.
  kClamps = 1 << 3,
  /// Clamps its result to its attributes `min` and `max`.
  kFusesClamp = 1 << 4,
  kPools = 1 << 5,
  /// Reduces the axes that operand 1 lists.
  kReduces = 1 << 6,
  /// Wants its channels last, where ONNX has them first.
  kChannelsLast = 1 << 7,
  /// Its operands' values decide what stands where in its results, so a small error can reorder them.
  kSelectsPlaces = 1 << 8,

  /// Has no weights, but the quantizer keeps it in int8 between quantized layers. Other operators with an int8 kernel
  /// would lose too much by that, and use theirs only where the source model quantized them.
  kStaysInt8 = 1 << 9,
  /// Each result element is an operand's element or a bound, so rounding may come first.
  kCommutesWithRounding = 1 << 10,
  /// But for a clamp, a positive factor on a channel of its operands scales that channel of its result alike.
  kCommutesWithScaling = 1 << 11,
  kNonNegative = 1 << 12,
  /// Approaches the ends of its range without reaching them, so a Log or a Div after it needs nothing of its operand.
  kOpenRange = 1 << 13,
  /// Gives no negative number unless an operand has one.
  kKeepsSigns = 1 << 14,

  /// ONNX has an operator of this name, with the same operands and meaning.
  kSameInOnnx = 1 << 15,
  /// Does not overflow float16, so exporters do not widen it to float32.
  kSafeInFloat16 = 1 << 16,
};

/// Where an operator names axes, which is what must change for it to work in another layout.
enum class AxesIn : uint8_t {
  /// It works in one layout only, unless it is elementwise.
  Nothing,
  /// The attribute `axis`.
  Attribute,
  /// An operand that lists some axes.
  Operand,
  /// An operand with an entry for every axis, or with two such runs.
  PerAxisOperand,
};

struct OpFacts {
  uint32_t flags = 0;
  /// How many of its leading operands its int8 kernel reads as int8. Zero if it has no such kernel.
  size_t int8Operands = 0;
  /// It is as good as flat outside these inputs, so quantization levels there would be wasted.
  ops::Clamp sensitiveRange;
  AxesIn axesIn = AxesIn::Nothing;
  size_t axesOperand = 1;
};

/// Whether the table has a row for the operator, which a test asks of all. Without one, no fact holds.
bool hasFacts(const OpDef& def);
const OpFacts& factsOf(const OpDef& def);
inline const OpFacts& factsOf(const Node& node) { return factsOf(node.op().def()); }

/// `OpFacts::int8Operands`, for as many operands as the node has.
size_t int8OperandCount(const Node& node);
/// What a Relu or a Clip does, or what an operator has fused. For any other node, the clamp that does nothing.
ops::Clamp clampOf(const Node& node);
/// Whether the node's results hold only elements of its first operand and zeros, and so can keep its encoding.
bool copiesFirstOperand(const Node& node);

}  // namespace netfold
