#include "ops/convolution.h"

#include <algorithm>

#include "base/checked.h"
#include "frontend/spatial.h"
#include "onnx/mappings/layers.h"
#include "ops/movement.h"
#include "ops/unary.h"

namespace netfold::onnx::importer {
namespace {

/// The rank of the input, the weights and the result. Also checks `kernel_shape`, which only repeats the weights'
/// shape.
size_t convolutionRank(Context& c, const Value* x, const Value* weights) {
  const Ints kernel = c.integers("kernel_shape");
  const size_t rank = kernel.empty() ? rankOf(weights->type().dims ? weights : x) : kernel.size() + 2;
  if (rank < 3) failInvalid("its weights have rank ", rank, ", and so no spatial axis");
  if (rank > 5) refuse(rank - 2, " spatial axes are not supported, only 1 to 3");
  for (size_t axis = 0; axis < kernel.size(); ++axis) {
    if (dimOf(weights, static_cast<int64_t>(axis) + 2).neverEquals(kernel[axis])) {
      failInvalid("its kernel_shape [", join(kernel), "] is not that of its weights, ", *weights->type().dims);
    }
  }
  return rank;
}

Results conv(Context& c) { return convolve(c, c.input(0), c.input(1), c.optionalInput(2)); }

/// Turns `output_shape` and `auto_pad` into explicit pads.
void resolveTransposedPads(Context& c, ops::ConvTransposeAttrs& attrs, size_t spatialRank) {
  ops::Window& window = attrs.window;
  Ints wanted = c.integers("output_shape");
  if (wanted.empty() && window.padding == ops::Padding::Explicit) return;
  if (wanted.size() == spatialRank + 2) wanted.erase(wanted.begin(), wanted.begin() + 2);
  for (const Ints* list : {&wanted, &window.strides, &window.dilations, &attrs.outputPadding}) {
    if (!list->empty() && list->size() != spatialRank) {
      failInvalid("the list [", join(*list), "] does not fit ", spatialRank, " spatial axes");
    }
  }
  window.pads.assign(2 * spatialRank, 0);
  for (size_t axis = 0; axis < spatialRank; ++axis) {
    const auto tensorAxis = static_cast<int64_t>(axis) + 2;
    const int64_t kernel = staticSizeOf(c.input(1), tensorAxis, "the size of the kernel");
    const int64_t extra = attrs.outputPadding.empty() ? 0 : attrs.outputPadding[axis];
    const int64_t reach = checkedAdd(checkedAdd(checkedMul(kernel - 1, window.dilation(axis)), 1), extra);
    int64_t total = std::max<int64_t>(checkedAdd(reach, checkedMul(window.stride(axis), -1)), 0);
    if (!wanted.empty()) {
      const int64_t size = staticSizeOf(c.input(0), tensorAxis, "with output_shape, the input's size");
      total = checkedAdd(checkedAdd(checkedMul(size - 1, window.stride(axis)), reach), checkedMul(wanted[axis], -1));
    }
    // An output that is larger than the natural one grows at its end.
    const int64_t start = window.padding == ops::Padding::SameUpper ? total / 2 : total - total / 2;
    window.pads[axis] = std::max<int64_t>(start, 0);
    window.pads[spatialRank + axis] = total - window.pads[axis];
  }
  window.padding = ops::Padding::Explicit;
}

Results convTranspose(Context& c) {
  const size_t rank = convolutionRank(c, c.input(0), c.input(1));
  ops::ConvTransposeAttrs attrs{readWindow(c), c.integers("output_padding"), c.integer("group", 1)};
  resolveTransposedPads(c, attrs, rank - 2);
  return convolvedTransposed(c, attrs, rank, c.input(0), c.input(1), c.optionalInput(2));
}

Results causalConvWithState(Context& c) {
  Value* x = c.input(0);
  Value* weights = c.input(1);
  const int64_t dilation = c.integer("dilation", 1);
  const int64_t history = checkedMul(staticSizeOf(weights, 2, "the size of the kernel") - 1, dilation);
  Value* past = c.optionalInput(3);
  Value* padded =
      past != nullptr ? c.add(ops::Concat({2}), {past, x}) : c.add(ops::Pad(), {x, c.ints({0, 0, history, 0, 0, 0})});
  const Op op = ops::Conv({{.dilations = {dilation}}, staticSizeOf(weights, 0, "the number of channels")});
  Value* y = c.add(op, c.withOptional({c.channelsLast(padded, 3), c.channelsLast(weights, 3)}, 2));
  if (c.choice<bool>("activation", {{"none", false}, {"silu", true}, {"swish", true}})) y = c.add(ops::Silu(), {y});
  return Values{c.channelsFirst(y, 3), c.slice(padded, 2, history > 0 ? -history : INT64_MAX, INT64_MAX)};
}

constexpr Mapping kMappings[] = {
    {"CausalConvWithState", causalConvWithState},
    {"Conv", conv, "More than 3 spatial axes"},
    {"ConvTranspose", convTranspose, "More than 3 spatial axes; `output_shape` with an input of dynamic size"},
};

}  // namespace

ops::Window readWindow(Context& c) {
  using ops::Padding;
  ops::Window window{c.integers("strides"), c.integers("dilations"), c.integers("pads")};
  window.padding = c.choice<Padding>("auto_pad", {{"NOTSET", Padding::Explicit},
                                                  {"VALID", Padding::Explicit},
                                                  {"SAME_UPPER", Padding::SameUpper},
                                                  {"SAME_LOWER", Padding::SameLower},
                                                  {"", Padding::Explicit}});
  if (window.padding != Padding::Explicit || c.text("auto_pad", "") == "VALID") window.pads.clear();
  return window;
}

Value* convolve(Context& c, Value* x, Value* weights, Value* bias, const Encoding& encoding) {
  const size_t rank = convolutionRank(c, x, weights);
  return convolved(c, {readWindow(c), c.integer("group", 1)}, rank, x, weights, bias, encoding);
}

Mappings convolutionMappings() { return kMappings; }

}  // namespace netfold::onnx::importer
