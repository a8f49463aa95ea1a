#include <algorithm>
#include <array>

#include "ir/constants.h"
#include "ir/permutation.h"
#include "onnx/export/operators.h"
#include "ops/indexing.h"
#include "ops/sampling.h"

namespace netfold::onnx::out {
namespace {

/// Opset 13 dropped tf_half_pixel_for_nn. Its positions are half a pixel past half_pixel's, which the usual roundings
/// can make up for. With other modes it stays, since onnxruntime still reads it.
ops::ResizeAttrs inOpset21(ops::ResizeAttrs attrs) {
  using enum ops::Rounding;
  if (attrs.coordinates == ops::Coordinates::TfHalfPixelForNn && attrs.mode == ops::Interpolation::Nearest &&
      (attrs.rounding == Floor || attrs.rounding == RoundPreferFloor)) {
    attrs.coordinates = ops::Coordinates::HalfPixel;
    attrs.rounding = attrs.rounding == Floor ? RoundPreferCeil : Ceil;
  }
  return attrs;
}

/// Where too little is known of the sizes, the Gather that reordered the target still tells how the axes were moved.
std::optional<Ints> toSourceLayout(const Value& target, size_t rank) {
  const Node* gather = target.producer(ops::Gather);
  const std::optional<Ints> order = gather != nullptr ? constantInts(gather->operand(1)) : std::nullopt;
  const Ints axes = identityPermutation(rank);
  if (!order || !std::is_permutation(order->begin(), order->end(), axes.begin(), axes.end())) return std::nullopt;
  return inverse(*order);
}

/// onnxruntime interpolates only behind two axes that keep their sizes or, if linearly, between the first and the last
/// of four. The layout pass leaves the axes in any order, so this gives the transpose that mends it, if one is needed.
std::optional<Ints> keptAxesFirst(const Node& node) {
  const ops::Interpolation mode = node.attrs(ops::Resize).mode;
  const std::optional<Dims>& from = node.operand(0)->type().dims;
  const std::optional<Dims>& to = node.result()->type().dims;
  if (mode == ops::Interpolation::Nearest || !from || !to || from->size() < 4) return std::nullopt;
  const std::optional<Floats> scales = constantFloats(node.operand(1));
  const auto isKept = [&](int64_t axis) { return scales ? (*scales)[axis] == 1 : (*from)[axis] == (*to)[axis]; };
  const bool mayBeChannelsLast = mode == ops::Interpolation::Linear && from->size() == 4;
  if (isKept(0) && (isKept(1) || (mayBeChannelsLast && isKept(3)))) return std::nullopt;
  Ints perm = identityPermutation(from->size());
  std::stable_partition(perm.begin(), perm.end(), isKept);
  return isKept(perm[1]) ? perm : toSourceLayout(*node.operand(1), perm.size());
}

Names spellResize(const Node& node, GraphWriter& writer) {
  const ops::ResizeAttrs attrs = inOpset21(node.attrs(ops::Resize));
  std::string x = writer.real(node.operand(0));
  std::string target = writer.real(node.operand(1));
  const std::optional<Ints> perm = keptAxesFirst(node);
  if (perm) {
    x = writer.add("Transpose", {x}, {{"perm", *perm}});
    target = writer.add("Gather", {target, writer.ints(*perm)});
  }
  const bool hasSizes = node.operand(1)->dtype() == DType::Int64;
  const std::string y = writer.add("Resize", hasSizes ? Names{x, "", "", target} : Names{x, "", target},
                                   {{"mode", spellingOf(attrs.mode)},
                                    {"coordinate_transformation_mode", spellingOf(attrs.coordinates)},
                                    {"nearest_mode", spellingOf(attrs.rounding)},
                                    {"cubic_coeff_a", attrs.cubicCoefficient},
                                    {"exclude_outside", int64_t{attrs.excludeOutside}},
                                    {"antialias", int64_t{attrs.antialias}}});
  return {perm ? writer.add("Transpose", {y}, {{"perm", inverse(*perm)}}) : y};
}

}  // namespace

std::span<const SpecialOperator> resizingOperators() {
  static constexpr auto kOperators = std::to_array<SpecialOperator>({{&ops::Resize, spellResize}});
  return kOperators;
}

}  // namespace netfold::onnx::out
