#include <array>

#include "base/encoding.h"
#include "ir/constants.h"
#include "ir/permutation.h"
#include "onnx/export/operators.h"
#include "onnx/export/recurrent.h"
#include "ops/binary.h"
#include "ops/convert.h"
#include "ops/indexing.h"
#include "ops/matrix.h"
#include "ops/movement.h"
#include "ops/normalization.h"
#include "ops/recurrent.h"
#include "ops/reduction.h"
#include "ops/selection.h"
#include "ops/transposed.h"
#include "ops/unary.h"

namespace netfold::onnx::out {
namespace {

const Dims& dimsOf(const Value* value) {
  if (!value->type().dims) failUnexportable("this on a tensor of unknown rank");
  return *value->type().dims;
}

Names spellConversion(const Node& node, GraphWriter& writer) { return writer.reals(node.operands()); }

Names spellClip(const Node& node, GraphWriter& writer) {
  return {writer.clamp(writer.real(node.operand(0)), node.attrs(ops::Clip), *node.result())};
}

Names spellSilu(const Node& node, GraphWriter& writer) {
  const std::string x = writer.real(node.operand(0));
  return {writer.add("Mul", {x, writer.add("Sigmoid", {x})})};
}

Names spellGelu(const Node& node, GraphWriter& writer) {
  return {writer.add("Gelu", writer.reals(node.operands()),
                     {{"approximate", node.attrs(ops::Gelu).approximate ? "tanh" : "none"}})};
}

/// ONNX shifts only unsigned integers. A negative one is inverted around a shift to the right, which keeps its sign.
Names spellShift(const Node& node, GraphWriter& writer) {
  const Attributes direction{{"direction", node.is(ops::ShiftLeft) ? "LEFT" : "RIGHT"}};
  const DType dtype = node.result()->dtype();
  const Names inputs = writer.reals(node.operands());
  if (dtype == DType::UInt8) return {writer.add("BitShift", inputs, direction)};
  const auto shifted = [&](const std::string& x) {
    constexpr int64_t kUint64 = 13;
    const auto widened = [&](const std::string& name) { return writer.add("Cast", {name}, {{"to", kUint64}}); };
    return writer.cast(writer.add("BitShift", {widened(x), widened(inputs[1])}, direction), dtype);
  };
  if (node.is(ops::ShiftLeft)) return {shifted(inputs[0])};
  const std::string isNegative = writer.add("Less", {inputs[0], writer.constant(Tensor(dtype, {}))});
  const std::string sign = writer.add("Neg", {writer.cast(isNegative, dtype)});
  return {writer.add("BitwiseXor", {shifted(writer.add("BitwiseXor", {inputs[0], sign})), sign})};
}

/// For floats, ONNX has only the remainder with the dividend's sign.
Names spellMod(const Node& node, GraphWriter& writer) {
  const Names inputs = writer.reals(node.operands());
  const bool fmod = node.attrs(ops::Mod).fmod;
  if (fmod || !isFloat(node.result()->type().element.decoded())) {
    return {writer.add("Mod", inputs, {{"fmod", int64_t{fmod}}})};
  }
  const std::string remainder = writer.add("Mod", inputs, {{"fmod", int64_t{1}}});
  const std::string signs = writer.add("Mul", {remainder, writer.add("Sign", {inputs[1]})});
  return {writer.add(
      "Where", {writer.add("Less", {signs, writer.scalar(0)}), writer.add("Add", {remainder, inputs[1]}), remainder})};
}

Names spellSplit(const Node& node, GraphWriter& writer) {
  const auto& [axis, parts] = node.attrs(ops::Split);
  Attributes attributes{{"axis", axis}};
  if (node.operand(1) == nullptr) attributes.push_back({"num_outputs", parts});
  return writer.addNode("Split", writer.reals(node.operands()), attributes, node.resultCount()).outputs;
}

/// The indices that mirror one axis with its edge repeated, from the input's sizes and the pads as they are in a run.
std::string mirroredIndices(const Node& node, int64_t axis, int64_t rank, GraphWriter& writer) {
  const auto integer = [&](int64_t value) { return writer.constant(Tensor::scalar(value)); };
  const auto pad = [&](int64_t index) { return writer.add("Gather", {writer.real(node.operand(1)), integer(index)}); };
  const std::string size = writer.add("Gather", {writer.add("Shape", {writer.stored(node.operand(0))}), integer(axis)});
  const std::string period = writer.add("Add", {size, size});
  const std::string places =
      writer.add("Range", {writer.add("Neg", {pad(axis)}), writer.add("Add", {size, pad(axis + rank)}), integer(1)});
  const std::string forwards = writer.add("Mod", {places, period});
  return writer.add("Min", {forwards, writer.add("Sub", {writer.add("Sub", {period, integer(1)}), forwards})});
}

/// Mirroring with the edge repeated is a gather along each padded axis.
std::string spellSymmetricPad(const Node& node, GraphWriter& writer) {
  const std::optional<Ints> pads = constantInts(node.operand(1));
  const Dims& dims = dimsOf(node.operand(0));
  std::string result = writer.real(node.operand(0));
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    const Ints ends = pads ? Ints{(*pads)[axis], (*pads)[axis + dims.size()]} : Ints();
    if (ends == Ints{0, 0}) continue;
    std::string indices;
    if (pads && dims[axis].isStatic()) {
      const Tensor positions = Tensor::list(identityPermutation(static_cast<size_t>(dims[axis].value())));
      indices = writer.constant(evaluate(node.op(), std::vector{positions, Tensor::list(ends)})[0]);
    } else {
      indices = mirroredIndices(node, static_cast<int64_t>(axis), std::ssize(dims), writer);
    }
    result = writer.add("Gather", {result, indices}, {{"axis", static_cast<int64_t>(axis)}});
  }
  return result;
}

Names spellPad(const Node& node, GraphWriter& writer) {
  const ops::PadMode mode = node.attrs(ops::Pad).mode;
  if (mode == ops::PadMode::Symmetric) return {spellSymmetricPad(node, writer)};
  return {writer.add("Pad", writer.reals(node.operands()), {{"mode", spellingOf(mode)}})};
}

Names spellIndexedND(const Node& node, GraphWriter& writer) {
  Names inputs = writer.reals(node.operands());
  inputs[1] = asType(node.operand(1), DType::Int64, writer);
  if (node.is(ops::GatherND)) return {writer.add("GatherND", inputs, node.op().allAttributes())};
  return {writer.add("ScatterND", inputs, {{"reduction", spellingOf(node.attrs(ops::ScatterND).reduction)}})};
}

Names spellTopK(const Node& node, GraphWriter& writer) {
  Names inputs = writer.reals(node.operands());
  if (!node.operand(1)->type().hasRank(1)) inputs[1] = writer.add("Reshape", {inputs[1], writer.ints({1})});
  return writer.addNode("TopK", inputs, node.op().allAttributes(), 2).outputs;
}

Names spellReduceMean(const Node& node, GraphWriter& writer) {
  const auto& [keepDims, emptyMeansNone] = node.attrs(ops::ReduceMean);
  // onnxruntime has an int8 kernel for this spelling alone.
  if (keepDims && node.operand(0)->type().hasRank(4) && constantInts(node.operand(1)) == Ints{2, 3} &&
      isFloat(node.operand(0)->type().element.decoded())) {
    return {writer.add("GlobalAveragePool", {writer.real(node.operand(0))})};
  }
  return {writer.add("ReduceMean", writer.reals(node.operands()),
                     {{"keepdims", int64_t{keepDims}}, {"noop_with_empty_axes", int64_t{emptyMeansNone}}})};
}

Names spellLinear(const Node& node, GraphWriter& writer) {
  std::string result;
  const Value* weights = node.operand(1);
  if (node.operand(0)->type().hasRank(2)) {
    const bool isQuantized = weights->constant() != nullptr && weights->type().element.isQuantized();
    Names inputs{writer.real(node.operand(0)),
                 isQuantized ? writer.constant(*weights->constant()) : writer.real(weights)};
    if (node.operand(2) != nullptr) inputs.push_back(writer.real(node.operand(2)));
    result = writer.add("Gemm", inputs, {{"transB", int64_t{1}}});
  } else {
    const std::string columns = weights->constant() != nullptr
                                    ? writer.constant(transposed(*weights->constant(), {1, 0}))
                                    : writer.add("Transpose", {writer.real(weights)});
    result = writer.add("MatMul", {writer.real(node.operand(0)), columns});
    if (node.operand(2) != nullptr) result = writer.add("Add", {result, writer.real(node.operand(2))});
  }
  return {writer.clamp(result, node.attrs(ops::Linear).clamp, *node.result())};
}

Names spellBatchNorm(const Node& node, GraphWriter& writer) {
  const auto& [axis, epsilon] = node.attrs(ops::BatchNormalization);
  Names inputs = writer.reals(node.operands());
  if (axis == 1 || dimsOf(node.operand(0)).size() < 2)
    return {writer.add("BatchNormalization", inputs, {{"epsilon", epsilon}})};
  Ints swap = identityPermutation(dimsOf(node.operand(0)).size());
  std::swap(swap[1], swap[resolveAxis(axis, swap.size())]);
  const auto swapped = [&](const std::string& name) {
    return isIdentity(swap) ? name : writer.add("Transpose", {name}, {{"perm", swap}});
  };
  inputs[0] = swapped(inputs[0]);
  return {swapped(writer.add("BatchNormalization", inputs, {{"epsilon", epsilon}}))};
}

Names spellLayerNorm(const Node& node, GraphWriter& writer) {
  Names inputs = writer.reals(node.operands());
  if (inputs.size() == 1) {
    const Dims& dims = dimsOf(node.operand(0));
    const size_t axis = resolveAxis(node.attrs(ops::LayerNormalization).axis, dims.size());
    const std::optional<Shape> shape = staticShapeOf({dims.begin() + static_cast<ptrdiff_t>(axis), dims.end()});
    inputs.push_back(
        shape ? writer.constant(Tensor::of(*shape, Floats(shape->count(), 1)))
              : writer.add("Expand",
                           {writer.scalar(1), writer.add("Shape", inputs, {{"start", static_cast<int64_t>(axis)}})}));
  }
  return {writer.add("LayerNormalization", inputs, node.op().allAttributes())};
}

Names spellRmsNorm(const Node& node, GraphWriter& writer) {
  const auto& [axis, epsilon] = node.attrs(ops::RMSNormalization);
  const Names inputs = writer.reals(node.operands());
  Ints axes;
  for (int64_t i = axis, end = axis < 0 ? 0 : std::ssize(dimsOf(node.operand(0))); i < end; ++i) axes.push_back(i);
  const std::string meanSquare =
      writer.add("ReduceMean", {writer.add("Mul", {inputs[0], inputs[0]}), writer.ints(axes)});
  const std::string root = writer.add("Sqrt", {writer.add("Add", {meanSquare, writer.scalar(epsilon)})});
  const std::string normalized = writer.add("Div", {inputs[0], root});
  return {inputs.size() > 1 ? writer.add("Mul", {normalized, inputs[1]}) : normalized};
}

}  // namespace

std::string asType(const Value* value, DType dtype, GraphWriter& writer) {
  if (value->dtype() == dtype) return writer.real(value);
  return writer.cast(writer.real(value), dtype);
}

std::span<const SpecialOperator> composedOperators() {
  static constexpr auto kOperators = std::to_array<SpecialOperator>({
      {&ops::Quantize, spellConversion},
      {&ops::Dequantize, spellConversion},
      {&ops::Clip, spellClip},
      {&ops::Silu, spellSilu},
      {&ops::Gelu, spellGelu},
      {&ops::ShiftLeft, spellShift},
      {&ops::ShiftRight, spellShift},
      {&ops::Mod, spellMod},
      {&ops::Split, spellSplit},
      {&ops::Pad, spellPad},
      {&ops::GatherND, spellIndexedND},
      {&ops::ScatterND, spellIndexedND},
      {&ops::TopK, spellTopK},
      {&ops::ReduceMean, spellReduceMean},
      {&ops::Linear, spellLinear},
      {&ops::BatchNormalization, spellBatchNorm},
      {&ops::LayerNormalization, spellLayerNorm},
      {&ops::RMSNormalization, spellRmsNorm},
      {&ops::RNN, spellRecurrent},
      {&ops::GRU, spellRecurrent},
      {&ops::LSTM, spellRecurrent},
  });
  return kOperators;
}

}  // namespace netfold::onnx::out
