// Convolutions, and the operators that cut an image into patches and put it together again.
#include <algorithm>

#include "base/checked.h"
#include "frontend/spatial.h"
#include "ops/binary.h"
#include "ops/col2im.h"
#include "ops/indexing.h"
#include "ops/movement.h"
#include "torch/aten/mapping.h"

namespace netfold::torch {
namespace {

/// What has no effect is left out, as in other formats, so that equal layers compare equal.
Ints unlessAll(Ints numbers, int64_t usual) {
  if (std::ranges::count(numbers, usual) == std::ssize(numbers)) numbers.clear();
  return numbers;
}

Result convolution(Call& c) {
  Value* weights = c.tensor("weight");
  const size_t rank = rankOf(weights);
  if (rank < 3 || rank > 5) failInvalid("its weights have rank ", rank);
  ops::Window window = windowOf(c, rank - 2);
  if (c["padding"] == Datum(std::string_view("same"))) {
    window.pads.resize(2 * (rank - 2));
    for (size_t axis = 0; axis < rank - 2; ++axis) {
      const int64_t kernel = staticSizeOf(weights, static_cast<int64_t>(axis) + 2, "the size of the kernel");
      const int64_t total = checkedMul(kernel - 1, window.dilation(axis));
      window.pads[axis] = total / 2;
      window.pads[rank - 2 + axis] = total - total / 2;
    }
  }
  Value* bias = c.optionalTensor("bias");
  return batched(c, c.self(), rank, [&](Value* x) {
    if (!c.flag("transposed")) return convolved(c, {window, c.integer("groups")}, rank, x, weights, bias);
    const Ints extra = unlessAll(c.integers("output_padding", rank - 2), 0);
    return convolvedTransposed(c, {window, extra, c.integer("groups")}, rank, x, weights, bias);
  });
}

Result imageToColumns(Call& c) {
  const ops::Window window = windowOf(c, 2);
  const Ints kernel = c.integers("kernel_size", 2);
  const Ints pads = c.integers("padding", 2);
  return batched(c, c.self(), 4, [&](Value* x) {
    if (!window.pads.empty()) x = c.add(ops::Pad(), {x, c.ints({0, 0, pads[0], pads[1], 0, 0, pads[0], pads[1]})});
    for (const size_t axis : {1, 0}) {
      const auto own = static_cast<int64_t>(axis) + 2;
      Value* taps = c.apply(ops::Mul(), {c.iota(c.ints({kernel[axis]})), window.dilation(axis)});
      Value* end =
          c.apply(ops::Sub(), {c.size(x, own), checkedMul(checkedAdd(kernel[axis], -1), window.dilation(axis))});
      Value* starts = c.apply(ops::Range(), {0, c.toScalar(end), window.stride(axis)});
      x = c.add(ops::Gather({own}), {x, c.apply(ops::Add(), {c.unsqueeze(taps, {1}), starts})});
    }
    x = c.permute(x, {0, 1, 2, 4, 3, 5});
    const auto countOf = [&](int64_t start, int64_t end) {
      return c.reduce(ops::ReduceProd, c.sizes(x, start, end), {0});
    };
    return c.reshape(x, {c.size(x, 0), countOf(1, 4), countOf(4, 6)});
  });
}

Result columnsToImage(Call& c) {
  return batched(c, c.self(), 3, [&](Value* x) {
    return c.add(ops::Col2Im(windowOf(c, 2)), {x, c.sizeList("output_size"), c.ints(c.integers("kernel_size", 2))});
  });
}

constexpr Mapping kMappings[] = {
    {"conv1d conv2d conv3d _convolution_mode", "self weight bias=None stride=1 padding=0 dilation=1 groups=1",
     convolution},
    {"conv_transpose1d conv_transpose2d conv_transpose3d",
     "self weight bias=None stride=1 padding=0 output_padding=0 groups=1 dilation=1 * transposed=True", convolution},
    {"convolution _convolution",
     "self weight bias stride padding dilation transposed output_padding groups benchmark=None deterministic=None "
     "cudnn_enabled=None allow_tf32=None",
     convolution},
    {"im2col", "self kernel_size dilation padding stride", imageToColumns},
    {"col2im", "self output_size kernel_size dilation padding stride", columnsToImage},
};

}  // namespace

ops::Window windowOf(Call& c, size_t axes) {
  ops::Window window;
  window.strides = unlessAll(c.integers(c.has("stride") ? "stride" : "kernel_size", axes), 1);
  if (c.has("dilation")) window.dilations = unlessAll(c.integers("dilation", axes), 1);
  if (c["padding"].isText()) return window;
  const Ints pads = unlessAll(c.integers("padding", axes), 0);
  for (int side = 0; side < 2; ++side) window.pads.insert(window.pads.end(), pads.begin(), pads.end());
  return window;
}

Value* batched(Call& c, Value* x, size_t rank, const std::function<Value*(Value*)>& layer) {
  return rankOf(x) + 1 == rank ? c.squeeze(layer(c.unsqueeze(x, {0})), {0}) : layer(x);
}

size_t spatialRankOf(const Call& c) { return static_cast<size_t>(c.name()[c.name().find_first_of("123")] - '0'); }

Mappings convolutionMappings() { return kMappings; }

}  // namespace netfold::torch
