#include <array>
#include <utility>

#include "base/error.h"
#include "ir/permutation.h"
#include "onnx/export/operators.h"
#include "onnx/export/windows.h"
#include "ops/convolution.h"
#include "ops/movement.h"
#include "ops/normalization.h"
#include "ops/sampling.h"
#include "ops/shape_context.h"
#include "ops/transposed.h"

namespace netfold::onnx::out {
namespace {

size_t rankOf(const Node& node) { return node.result()->type().dims->size(); }

Shape weightShape(const Node& node) {
  const std::optional<Shape> shape = node.operand(1)->type().staticShape();
  if (!shape) failUnexportable("this with weights of a dynamic shape");
  return *shape;
}

std::string transposedWeights(const Value* weights, const Ints& perm, GraphWriter& writer) {
  if (weights->constant() != nullptr) return writer.constant(transposed(*weights->constant(), perm));
  return writer.add("Transpose", {writer.real(weights)}, {{"perm", perm}});
}

/// Gives the attributes that pad a Conv's input, or pads `image` itself where none can.
Attributes padForConv(const Node& node, std::string& image, GraphWriter& writer) {
  const ops::Window& window = node.attrs(ops::Conv).window;
  if (window.padding == ops::Padding::Explicit) {
    return {{"pads", window.pads.empty() ? Ints(2 * (rankOf(node) - 2)) : window.pads}};
  }
  const std::optional<Dims>& weights = node.operand(1)->type().dims;
  const std::optional<Ints> kernel =
      weights ? staticValuesOf(Dims(weights->begin() + 1, weights->end() - 1)) : std::nullopt;
  if (!kernel) {
    const bool isDilated = !canPadByItself(window, Ints(rankOf(node) - 2, INT64_MAX));
    if (isDilated) failUnexportable("SAME padding for a dilated kernel of a dynamic size");
    return {autoPad(window)};
  }
  if (const std::optional<Ints> pads = fixedPads(window, node.operand(0)->type(), *kernel)) return {{"pads", *pads}};
  if (canPadByItself(window, *kernel)) return {autoPad(window)};
  image = padImage(image, samePads(image, window, *kernel, writer), kernel->size(), writer);
  return {};
}

Names spellConv(const Node& node, GraphWriter& writer) {
  const auto& [window, groups, clamp] = node.attrs(ops::Conv);
  Names inputs{writer.real(node.operand(0)), transposedWeights(node.operand(1), toChannelsFirst(rankOf(node)), writer)};
  if (node.operand(2) != nullptr) inputs.push_back(writer.real(node.operand(2)));
  Attributes attributes = stepAttributes(window);
  for (auto& padding : padForConv(node, inputs[0], writer)) attributes.push_back(std::move(padding));
  if (const std::optional<Shape> weights = node.operand(1)->type().staticShape()) {
    attributes.push_back({"kernel_shape", Ints(weights->begin() + 1, weights->end() - 1)});
  }
  attributes.push_back({"group", groups});
  return {writer.clamp(writer.add("Conv", inputs, attributes), clamp, *node.result())};
}

/// From [O, kernel..., I / groups] to [I, O / groups, kernel...].
std::string convTransposeWeights(const Node& node, int64_t groups, GraphWriter& writer) {
  const Value* weights = node.operand(1);
  Ints perm = identityPermutation(rankOf(node) - 1);
  perm.insert(perm.begin(), std::ssize(perm));
  if (groups == 1) return transposedWeights(weights, perm, writer);

  const Shape shape = weightShape(node);
  const Shape grouped{groups, shape[0] / groups * static_cast<int64_t>(shape.count(1, shape.rank() - 1)), shape.back()};
  Ints sizes = permuted(Ints(shape.begin(), shape.end()), perm);
  sizes[0] *= groups;
  sizes[1] /= groups;
  const Tensor* constant = weights->constant();
  if (constant != nullptr && !constant->type().isQuantized()) {
    return writer.constant(transposed(constant->reshaped(grouped), {0, 2, 1}).reshaped(Shape(sizes)));
  }
  const std::string split =
      writer.add("Reshape", {writer.real(weights), writer.ints({grouped.begin(), grouped.end()})});
  return writer.add("Reshape", {writer.add("Transpose", {split}, {{"perm", Ints{0, 2, 1}}}), writer.ints(sizes)});
}

Names spellConvTranspose(const Node& node, GraphWriter& writer) {
  const auto& [window, outputPadding, groups, clamp] = node.attrs(ops::ConvTranspose);
  const size_t rank = rankOf(node);
  // ONNX's pads only crop. What ours widen is padded afterwards, before the bias is added.
  Ints crops = window.pads;
  Ints widening(2 * rank);
  bool widens = false;
  for (size_t i = 0; i < crops.size(); ++i) {
    if (crops[i] >= 0) continue;
    widening[i + (i < rank - 2 ? 2 : 4)] = -std::exchange(crops[i], 0);
    widens = true;
  }
  Attributes attributes = stepAttributes(window);
  if (!crops.empty()) attributes.push_back({"pads", crops});
  attributes.push_back({"group", groups});
  if (!outputPadding.empty()) attributes.push_back({"output_padding", outputPadding});

  const Value* bias = node.operand(2);
  Names inputs{writer.real(node.operand(0)), convTransposeWeights(node, groups, writer)};
  if (bias != nullptr && !widens) inputs.push_back(writer.real(bias));
  std::string result = writer.add("ConvTranspose", inputs, attributes);
  if (widens) result = writer.add("Pad", {result, writer.ints(widening)});
  if (bias != nullptr && widens) {
    Ints column(rank - 1, 1);
    column[0] = -1;
    result = writer.add("Add", {result, writer.add("Reshape", {writer.real(bias), writer.ints(column)})});
  }
  return {writer.clamp(result, clamp, *node.result())};
}

/// DepthToSpace or SpaceToDepth as a transpose of the image, once its blocks have axes of their own.
std::string transposeBlocks(const Node& node, GraphWriter& writer) {
  const auto& [blockSize, channelsOuter] = node.attrs(ops::DepthToSpace);
  const bool deepens = node.is(ops::SpaceToDepth);
  const std::string x = writer.real(node.operand(0));
  const auto sizesTimes = [&](const Ints& factors, const Ints& divisors) {
    return writer.add("Div",
                      {writer.add("Mul", {writer.add("Shape", {x}), writer.ints(factors)}), writer.ints(divisors)});
  };
  const Ints spatial{1, 1, blockSize, blockSize};
  const Ints depth{1, blockSize * blockSize, 1, 1};
  // The six axes are numbered (N, C, H, W, row in the block, column in the block).
  const std::string sizes =
      writer.add("Concat", {sizesTimes({1}, deepens ? spatial : depth), writer.ints({blockSize, blockSize})},
                 {{"axis", int64_t{0}}});
  const Ints wide{0, 1, 2, 4, 3, 5};
  const Ints deep = channelsOuter ? Ints{0, 1, 4, 5, 2, 3} : Ints{0, 4, 5, 1, 2, 3};
  const Ints& from = deepens ? wide : deep;
  const auto reshape = [&](const std::string& value, const std::string& shape) {
    return writer.add("Reshape", {value, shape}, {{"allowzero", int64_t{1}}});
  };
  const std::string parted = reshape(x, writer.add("Gather", {sizes, writer.ints(from)}));
  const std::string moved =
      writer.add("Transpose", {parted}, {{"perm", permuted(inverse(from), deepens ? deep : wide)}});
  return reshape(moved, deepens ? sizesTimes(depth, spatial) : sizesTimes(spatial, depth));
}

Names spellBlocks(const Node& node, GraphWriter& writer) {
  const auto& [blockSize, channelsOuter] = node.attrs(ops::DepthToSpace);
  // onnxruntime lacks both for most integers, and ONNX has SpaceToDepth in one order only.
  if (!isFloat(node.result()->type().element.decoded()) || (channelsOuter && node.is(ops::SpaceToDepth))) {
    return {transposeBlocks(node, writer)};
  }
  Attributes attributes{{"blocksize", blockSize}};
  if (node.is(ops::DepthToSpace)) attributes.push_back({"mode", channelsOuter ? "CRD" : "DCR"});
  return {writer.add(node.op().name(), writer.reals(node.operands()), attributes)};
}

Names spellGridSample(const Node& node, GraphWriter& writer) {
  const auto& [mode, border, alignCorners] = node.attrs(ops::GridSample);
  return {writer.add(
      "GridSample", writer.reals(node.operands()),
      {{"mode", spellingOf(mode)}, {"padding_mode", spellingOf(border)}, {"align_corners", int64_t{alignCorners}}})};
}

Names spellGroupNorm(const Node& node, GraphWriter& writer) {
  const auto& [groups, epsilon] = node.attrs(ops::GroupNormalization);
  const Names inputs = writer.reals(node.operands());
  if (node.result()->type().dims->back() == groups && rankOf(node) > 2) {
    return {writer.add("InstanceNormalization", inputs, {{"epsilon", epsilon}})};
  }
  return {writer.add("GroupNormalization", inputs, {{"epsilon", epsilon}, {"num_groups", groups}})};
}

Names spellLrn(const Node& node, GraphWriter& writer) {
  return {writer.add("LRN", writer.reals(node.operands()), node.op().allAttributes())};
}

}  // namespace

std::span<const SpecialOperator> spatialOperators() {
  static constexpr auto kOperators = std::to_array<SpecialOperator>({
      {&ops::Conv, spellConv},
      {&ops::ConvTranspose, spellConvTranspose},
      {&ops::DepthToSpace, spellBlocks},
      {&ops::SpaceToDepth, spellBlocks},
      {&ops::GridSample, spellGridSample},
      {&ops::GroupNormalization, spellGroupNorm},
      {&ops::LRN, spellLrn},
  });
  return kOperators;
}

}  // namespace netfold::onnx::out
