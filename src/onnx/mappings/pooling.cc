#include <algorithm>

#include "base/checked.h"
#include "ir/permutation.h"
#include "onnx/mappings/layers.h"
#include "ops/binary.h"
#include "ops/indexing.h"
#include "ops/movement.h"
#include "ops/selection.h"
#include "ops/unary.h"

namespace netfold::onnx::importer {
namespace {

Value* pool(Context& c, const Op& op, Value* x) {
  const size_t rank = op.attrs(ops::MaxPool).kernel.size() + 2;
  Value* input = c.channelsLast(x, rank);
  return c.channelsFirst(op.is(ops::MaxPool) ? c.addMove(op, {input}).front() : c.add(op, {input}), rank);
}

/// What is padded before one spatial axis, along which the input has `size` and the result `windows`.
Value* leadingPad(Context& c, const ops::PoolAttrs& attrs, size_t axis, Value* size, Value* windows) {
  const ops::Window& window = attrs.window;
  if (window.padding == ops::Padding::Explicit) return c.ints({window.pads.empty() ? 0 : window.pads[axis]});
  const int64_t overlap = (attrs.kernel[axis] - 1) * window.dilation(axis) + 1 - window.stride(axis);
  Value* covered = c.apply(ops::Add(), {c.apply(ops::Mul(), {windows, window.stride(axis)}), overlap});
  Value* total = c.apply(ops::Max(), {c.apply(ops::Sub(), {covered, size}), 0});
  return c.apply(ops::Div(), {c.apply(ops::Add(), {total, window.padding == ops::Padding::SameLower}), 2});
}

/// Along one spatial axis: for each window and each of its taps, the position that is read. A tap in the padding
/// repeats the nearest one that is not.
Value* tapPositions(Context& c, const ops::PoolAttrs& attrs, size_t axis, Value* size, Value* windows) {
  const int64_t dilation = attrs.window.dilation(axis);
  Value* starts = c.apply(ops::Mul(), {c.unsqueeze(c.iota(windows), {1}), attrs.window.stride(axis)});
  Value* origins = c.apply(ops::Sub(), {starts, leadingPad(c, attrs, axis, size, windows)});
  Value* first = c.apply(ops::Div(), {c.apply(ops::Sub(), {dilation - 1, origins}), dilation});
  Value* last = c.apply(ops::Div(), {c.apply(ops::Sub(), {c.apply(ops::Sub(), {size, 1}), origins}), dilation});
  Value* taps = c.apply(ops::Min(), {c.apply(ops::Max(), {c.iota(c.ints({attrs.kernel[axis]})), first}), last});
  return c.apply(ops::Add(), {origins, c.apply(ops::Mul(), {taps, dilation})});
}

/// MaxPool's second output: gathers each window, and looks up where its first maximum came from.
Value* maximumPositions(Context& c, const ops::PoolAttrs& attrs, Value* x, Value* pooled, bool columnMajor) {
  const size_t axes = attrs.kernel.size();
  const auto countOf = [&](int64_t start, int64_t end) {
    return c.reduce(ops::ReduceProd, c.sizes(x, start, end), {0});
  };
  // Both are [windows..., taps...].
  Value* read = c.ints({0});
  Value* reported = read;
  for (size_t axis = 0; axis < axes; ++axis) {
    const auto own = static_cast<int64_t>(axis) + 2;
    Ints others = countingUp(0, 2 * axes);
    std::erase_if(others, [&](int64_t other) { return static_cast<size_t>(other) % axes == axis; });
    Value* positions = c.unsqueeze(tapPositions(c, attrs, axis, c.size(x, own), c.size(pooled, own)), others);
    const auto plus = [&](Value* sum, Value* step) {
      return c.apply(ops::Add(), {sum, c.apply(ops::Mul(), {positions, step})});
    };
    read = plus(read, countOf(own + 1, INT64_MAX));
    reported = columnMajor ? plus(reported, countOf(2, own)) : read;
  }
  const size_t taps = Shape(attrs.kernel).count();
  Value* outer = c.sizes(x, 0, 2);
  Value* plane = countOf(2, INT64_MAX);
  Value* windows = c.add(ops::Gather({2}), {c.reshape(x, {outer, plane}), c.reshape(read, {-1, taps})});
  Value* tap = c.add(ops::ArgMax({.axis = 3, .keepDims = false}), {windows});
  Value* entry = c.apply(ops::Add(), {tap, c.apply(ops::Mul(), {c.iota(c.size(windows, 2)), taps})});
  Value* inPlane = c.add(ops::Gather(), {c.reshape(reported, {-1}), entry});
  Value* planeNumbers = c.reshape(c.iota(countOf(0, 2)), {outer, 1});
  Value* positions = c.apply(ops::Add(), {inPlane, c.apply(ops::Mul(), {planeNumbers, plane})});
  return c.reshape(positions, {c.sizes(pooled)});
}

Results maxPool(Context& c) {
  const ops::PoolAttrs attrs = readPool(c);
  const bool columnMajor = c.flag("storage_order");
  Values results{pool(c, ops::MaxPool(attrs), c.input(0))};
  if (c.wants(1)) results.push_back(maximumPositions(c, attrs, c.input(0), results[0], columnMajor));
  return results;
}

Results maxUnpool(Context& c) {
  Value* x = c.input(0);
  const ops::PoolAttrs attrs = readPool(c);
  const size_t axes = attrs.kernel.size();
  const ops::Window& window = attrs.window;
  const bool fits = (window.strides.empty() || window.strides.size() == axes) &&
                    (window.pads.empty() || window.pads.size() == 2 * axes);
  if (!fits || rankOf(x) != axes + 2) failInvalid("its kernel_shape, strides and pads do not fit its input");
  Ints strides{1, 1};
  Ints growth{0, 0};
  for (size_t axis = 0; axis < axes; ++axis) {
    const int64_t pads = window.pads.empty() ? 0 : checkedAdd(window.pads[axis], window.pads[axes + axis]);
    strides.push_back(window.stride(axis));
    growth.push_back(checkedAdd(attrs.kernel[axis], checkedMul(checkedAdd(strides.back(), pads), -1)));
  }
  Value* shape = c.apply(ops::Add(), {c.apply(ops::Mul(), {c.sizes(x), c.ints(strides)}), c.ints(growth)});
  if (c.optionalInput(2) != nullptr) {
    // The indices count in that shape, as those of a MaxPool and of onnxruntime do. In ONNX's own example they count in
    // the natural one, so with a shape that only the caller knows, either may be meant.
    if (!c.input(2)->info().elements) refuse("an output_shape must be a constant or the shape of a tensor");
    shape = c.indexInput(2);
  }
  Value* empty = c.zeros(x, c.reduce(ops::ReduceProd, shape, {0}));
  return c.reshape(c.add(ops::ScatterElements(), {empty, c.reshape(c.input(1), {-1}), c.reshape(x, {-1})}), {shape});
}

Results averagePool(Context& c) {
  ops::PoolAttrs attrs = readPool(c);
  attrs.countPads = c.flag("count_include_pad");
  return pool(c, ops::AveragePool(attrs), c.input(0));
}

template <const auto& Kind>
Results globalPool(Context& c) {
  Value* x = c.input(0);
  return c.add(Kind({.emptyMeansNone = rankOf(x) <= 2}), {x, c.ints(countingUp(2, rankOf(x)))});
}

/// The p-th root of what `sum` makes of the magnitudes' p-th powers.
template <class Sum>
Value* lpNorm(Context& c, Sum sum) {
  const int64_t p = c.integer("p", 2);
  if (p < 1) failInvalid("p is ", p);
  Value* powers = c.apply(ops::Pow(), {c.add(ops::Abs(), {c.input(0)}), p});
  return c.apply(ops::Pow(), {sum(powers), 1 / static_cast<double>(p)});
}

Results lpPool(Context& c) {
  c.expect("ceil_mode", 0);
  ops::PoolAttrs attrs = readPool(c);
  attrs.countPads = true;
  return lpNorm(c, [&](Value* powers) {
    return c.apply(ops::Mul(), {pool(c, ops::AveragePool(attrs), powers), Shape(attrs.kernel).count()});
  });
}

Results globalLpPool(Context& c) {
  return lpNorm(c, [&](Value* powers) { return c.reduce(ops::ReduceSum, powers, countingUp(2, rankOf(powers))); });
}

constexpr Mapping kMappings[] = {
    {"AveragePool", averagePool, "More than 3 spatial axes"},
    {"GlobalAveragePool", globalPool<ops::ReduceMean>},
    {"GlobalLpPool", globalLpPool},
    {"GlobalMaxPool", globalPool<ops::ReduceMax>},
    {"LpPool", lpPool, "More than 3 spatial axes; `ceil_mode`"},
    {"MaxPool", maxPool, "More than 3 spatial axes"},
    {"MaxUnpool", maxUnpool, "An `output_shape` that is neither a constant nor the shape of a tensor"},
};

}  // namespace

ops::PoolAttrs readPool(Context& c) {
  const Ints& kernel = c.required("kernel_shape", AttributeType::Ints).integers;
  if (kernel.size() > 3) refuse(kernel.size(), " spatial axes are not supported, only 1 to 3");
  return {kernel, readWindow(c), c.flag("ceil_mode")};
}

Mappings poolingMappings() { return kMappings; }

}  // namespace netfold::onnx::importer
