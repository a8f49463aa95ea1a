// Operators that few models have.
#include <algorithm>
#include <array>

#include "ir/constants.h"
#include "onnx/export/operators.h"
#include "ops/binary.h"
#include "ops/col2im.h"
#include "ops/fourier.h"
#include "ops/random.h"
#include "ops/roi_align.h"
#include "ops/unique.h"

namespace netfold::onnx::out {
namespace {

Names spellRandom(const Node& node, GraphWriter& writer) {
  const auto& [seed, isSeedGiven] = node.attrs(ops::RandomUniform);
  Attributes attributes;
  if (isSeedGiven) attributes.push_back({"seed", static_cast<float>(seed)});
  if (const std::optional<Ints> shape = constantInts(node.operand(0)); shape && !shape->empty()) {
    attributes.push_back({"shape", *shape});
    return {writer.add(node.op().name(), {}, attributes)};
  }
  const std::string model = writer.add("ConstantOfShape", {asType(node.operand(0), DType::Int64, writer)});
  return {writer.add(concat(node.op().name(), "Like"), {model}, attributes)};
}

Names spellFourierBasis(const Node& node, GraphWriter& writer) {
  const Tensor* length = node.operand(0)->constant();
  if (length == nullptr) failUnexportable("this with a dynamic length");
  return {writer.constant(evaluate(node.op(), {length, 1})[0])};
}

/// ONNX's slope may not widen the input, though onnxruntime and LiteRT let it.
Names spellPRelu(const Node& node, GraphWriter& writer) {
  Names operands = writer.reals(node.operands());
  const std::optional<Dims>& from = node.operand(0)->type().dims;
  const std::optional<Dims>& to = node.result()->type().dims;
  const auto stays = [](const Dim& before, const Dim& after) { return before != 1 || after == 1; };
  if (from && to && !std::ranges::equal(*from, *to, stays)) {
    operands[0] = writer.add("Expand", {operands[0], writer.add("Shape", {operands[1]})});
  }
  return {writer.add("PRelu", operands)};
}

Names spellCol2Im(const Node& node, GraphWriter& writer) {
  return {writer.add("Col2Im", writer.reals(node.operands()), node.op().attributes())};
}

Names spellRoiAlign(const Node& node, GraphWriter& writer) {
  const auto& [height, width, samples, scale, halfPixel, takesMax] = node.attrs(ops::RoiAlign);
  return {writer.add("RoiAlign", writer.reals(node.operands()),
                     {{"output_height", height},
                      {"output_width", width},
                      {"sampling_ratio", samples},
                      {"spatial_scale", scale},
                      {"coordinate_transformation_mode", halfPixel ? "half_pixel" : "output_half_pixel"},
                      {"mode", takesMax ? "max" : "avg"}})};
}

Names spellUnique(const Node& node, GraphWriter& writer) {
  const auto& [axis, sorted] = node.attrs(ops::Unique);
  const Value* x = node.operand(0);
  Attributes attributes{{"sorted", int64_t{sorted}}};
  if (!x->type().hasRank(1)) attributes.push_back({"axis", axis});
  // onnxruntime lacks the kernel for most narrower integers.
  const DType dtype = x->type().element.decoded();
  const bool widens = !isFloat(dtype) && dtype != DType::Int64;
  Names results =
      writer.addNode("Unique", {widens ? asType(x, DType::Int64, writer) : writer.real(x)}, attributes, 4).outputs;
  if (widens) results[0] = writer.cast(results[0], dtype);
  return results;
}

}  // namespace

std::span<const SpecialOperator> rareOperators() {
  static constexpr auto kOperators = std::to_array<SpecialOperator>({
      {&ops::RandomUniform, spellRandom},
      {&ops::RandomNormal, spellRandom},
      {&ops::FourierBasis, spellFourierBasis},
      {&ops::PRelu, spellPRelu},
      {&ops::Col2Im, spellCol2Im},
      {&ops::RoiAlign, spellRoiAlign},
      {&ops::Unique, spellUnique},
  });
  return kOperators;
}

}  // namespace netfold::onnx::out
