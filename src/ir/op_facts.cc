#include "ir/op_facts.h"

#include <algorithm>
#include <unordered_map>

#include "base/error.h"
#include "ir/constants.h"
#include "ops/convolution.h"
#include "ops/matrix.h"
#include "ops/movement.h"
#include "ops/registry.h"
#include "ops/unary.h"

namespace netfold {
namespace {

struct Row {
  /// The names of the operators that share the facts.
  std::vector<std::string_view> names;
  OpFacts facts;
};

/// An activation's int8 kernel is a table of its 256 results.
OpFacts activation(uint32_t flags, float low = -ops::Clamp::kInfinity, float high = ops::Clamp::kInfinity) {
  return {flags | kActivation | kStaysInt8, 1, {low, high}};
}

std::vector<Row> rows() {
  constexpr uint32_t kLayer = kWeighted | kFusesClamp | kSafeInFloat16;
  constexpr uint32_t kClamp = kClamps | kCommutesWithRounding | kCommutesWithScaling | kSafeInFloat16;
  constexpr uint32_t kArithmetic = kFusesClamp | kSameInOnnx;
  constexpr uint32_t kPool = kPools | kChannelsLast | kStaysInt8 | kCommutesWithScaling | kSafeInFloat16;
  constexpr uint32_t kPositive = kNonNegative | kOpenRange | kSameInOnnx;
  return {
      // Activations
      {{"Clip"}, activation(kClamp)},
      {{"Elu"}, activation(kSameInOnnx, -8)},
      {{"Gelu"}, activation(0, -4)},
      {{"HardSigmoid"}, activation(kSameInOnnx | kNonNegative)},
      {{"HardSwish"}, activation(kSameInOnnx | kSafeInFloat16, -3)},
      {{"LeakyRelu"}, activation(kSameInOnnx | kCommutesWithScaling)},
      {{"Mish"}, activation(kSameInOnnx, -8)},
      {{"Relu"}, activation(kSameInOnnx | kClamp | kNonNegative)},
      {{"Sigmoid"}, activation(kPositive | kSafeInFloat16, -10, 10)},
      {{"Silu"}, activation(kSafeInFloat16, -8)},
      {{"Softplus"}, activation(kPositive, -8)},
      {{"Tanh"}, activation(kSameInOnnx | kOpenRange, -4, 4)},
      // Other functions of one operand
      {{"Abs", "Sqrt"}, {kSameInOnnx | kNonNegative, 1}},
      {{"Exp"}, {kPositive, 1}},
      {{"Neg", "Sign", "Ceil", "Floor", "Round", "Reciprocal", "Log", "Erf"}, {kSameInOnnx, 1}},
      {{"Sin", "Cos", "Tan", "Asin", "Acos", "Atan", "Sinh", "Cosh", "Asinh", "Acosh", "Atanh"}, {kSameInOnnx, 1}},
      {{"Not", "BitwiseNot", "IsNaN"}, {kSameInOnnx}},
      // Functions of several operands
      {{"Add"}, {kArithmetic | kStaysInt8 | kCommutesWithScaling | kKeepsSigns | kSafeInFloat16, 2}},
      {{"Sub"}, {kArithmetic | kStaysInt8 | kCommutesWithScaling, 2}},
      {{"Mul"}, {kArithmetic | kStaysInt8 | kKeepsSigns, 2}},
      {{"Div", "Min", "Max"}, {kArithmetic | kKeepsSigns}},
      {{"Pow"}, {kArithmetic}},
      {{"Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"}, {kSameInOnnx}},
      {{"And", "Or", "Xor", "BitwiseAnd", "BitwiseOr", "BitwiseXor"}, {kSameInOnnx}},
      {{"Where"}, {kSameInOnnx | kKeepsSigns}},
      {{"PRelu", "Mod", "ShiftLeft", "ShiftRight"}, {}},
      // Products
      {{"Conv", "ConvTranspose"}, {kLayer | kChannelsLast, 2}},
      {{"Linear"}, {kLayer, 2}},
      {{"MatMul"}, {kSameInOnnx | kKeepsSigns}},
      {{"RNN", "GRU", "LSTM"}, {kRecurrent}},
      {{"Attention", "CachedAttention", "Rotary"}, {}},
      // Pooling, reduction and sampling
      {{"MaxPool"}, {kPool | kCommutesWithRounding, 1}},
      {{"AveragePool"}, {kPool, 1}},
      {{"ReduceMean"}, {.flags = kReduces | kStaysInt8 | kSafeInFloat16, .int8Operands = 1, .axesIn = AxesIn::Operand}},
      {{"ReduceSum", "ReduceMax", "ReduceMin", "ReduceProd"},
       {.flags = kReduces | kSameInOnnx | kKeepsSigns, .axesIn = AxesIn::Operand}},
      {{"CumSum"}, {kSameInOnnx | kKeepsSigns}},
      {{"Resize"},
       {.flags = kStaysInt8 | kCommutesWithScaling | kKeepsSigns, .int8Operands = 1, .axesIn = AxesIn::PerAxisOperand}},
      {{"GridSample", "RoiAlign"}, {kChannelsLast}},
      // Normalization
      {{"BatchNormalization"}, {.axesIn = AxesIn::Attribute}},
      {{"LayerNormalization", "RMSNormalization"}, {}},
      {{"GroupNormalization", "LRN"}, {kChannelsLast}},
      {{"Softmax"}, {.flags = kPositive | kSafeInFloat16, .axesIn = AxesIn::Attribute}},
      {{"LogSoftmax"}, {.flags = kSameInOnnx, .axesIn = AxesIn::Attribute}},
      // Movement and indexing
      {{"Concat"},
       {.flags = kSameInOnnx | kStaysInt8 | kCommutesWithRounding,
        .int8Operands = Arity::kAny,
        .axesIn = AxesIn::Attribute}},
      {{"Split"}, {.axesIn = AxesIn::Attribute}},
      {{"Gather"}, {.flags = kSameInOnnx, .axesIn = AxesIn::Attribute}},
      {{"Slice"}, {.flags = kSameInOnnx, .axesIn = AxesIn::Operand, .axesOperand = 3}},
      {{"Pad"}, {.int8Operands = 1, .axesIn = AxesIn::PerAxisOperand}},
      {{"Tile"}, {.flags = kSameInOnnx, .axesIn = AxesIn::PerAxisOperand}},
      {{"Transpose", "Expand", "Reshape", "Flatten", "Squeeze", "Unsqueeze"}, {kSameInOnnx}},
      {{"GatherElements", "ScatterElements"}, {kSameInOnnx}},
      {{"DepthToSpace", "SpaceToDepth"}, {kChannelsLast}},
      {{"GatherND", "ScatterND", "Col2Im"}, {}},
      // Selection
      {{"ArgMax", "ArgMin"}, {.flags = kSameInOnnx, .axesIn = AxesIn::Attribute}},
      {{"NonZero", "NonMaxSuppression"}, {kSameInOnnx | kSelectsPlaces}},
      {{"TopK"}, {kSelectsPlaces}},
      {{"Unique"}, {}},
      // Sizes, conversions, generators and control flow
      {{"Shape"}, {kSameInOnnx | kSafeInFloat16}},
      {{"Size", "Range"}, {kSameInOnnx}},
      {{"Cast"}, {kSafeInFloat16}},
      {{"Identity", "Dropout", "Quantize", "Dequantize", "Reinterpret"}, {}},
      {{"FourierBasis", "RandomUniform", "RandomNormal", "If", "Loop"}, {}},
  };
}

std::unordered_map<const OpDef*, OpFacts> factsByOperator() {
  std::unordered_map<const OpDef*, OpFacts> table;
  for (const auto& [names, facts] : rows()) {
    for (const std::string_view name : names) {
      const OpDef* def = ops::find(name);
      if (def == nullptr) fail(ErrorCode::Internal, name, " has a row of facts, but ops/registry.cc lacks it");
      if (!table.emplace(def, facts).second) fail(ErrorCode::Internal, name, " has two rows of facts");
    }
  }
  return table;
}

const std::unordered_map<const OpDef*, OpFacts>& table() {
  static const auto kTable = factsByOperator();
  return kTable;
}

}  // namespace

bool hasFacts(const OpDef& def) { return table().contains(&def); }

const OpFacts& factsOf(const OpDef& def) {
  static constexpr OpFacts kNone;
  const auto found = table().find(&def);
  return found == table().end() ? kNone : found->second;
}

bool Node::has(Fact fact) const { return (factsOf(*this).flags & fact) != 0; }

size_t int8OperandCount(const Node& node) { return std::min(factsOf(node).int8Operands, node.operands().size()); }

ops::Clamp clampOf(const Node& node) {
  if (node.is(ops::Relu)) return {.min = 0};
  if (node.is(ops::Conv)) return node.attrs(ops::Conv).clamp;
  if (node.is(ops::ConvTranspose)) return node.attrs(ops::ConvTranspose).clamp;
  if (node.is(ops::Linear)) return node.attrs(ops::Linear).clamp;
  // The attributes of the others are the clamp itself.
  return node.has(kClamps) || node.has(kFusesClamp) ? node.attrs(ops::Clip) : ops::Clamp{};
}

bool copiesFirstOperand(const Node& node) {
  if (node.is(ops::Pad)) return node.operand(2) == nullptr || constantScalar(node.operand(2)) == 0.0F;
  return node.has(kMovesData) && !node.is(ops::Concat);
}

}  // namespace netfold
