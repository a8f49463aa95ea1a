#include <algorithm>

#include "base/checked.h"
#include "frontend/spatial.h"
#include "onnx/mappings/layers.h"
#include "ops/binary.h"
#include "ops/indexing.h"
#include "ops/movement.h"
#include "ops/unary.h"

namespace netfold::onnx::importer {
namespace {

/// MaxPool's second output, which counts through the whole tensor.
Value* maximumPositions(Context& c, const ops::PoolAttrs& attrs, Value* x, Value* maxima, bool columnMajor) {
  const auto countOf = [&](int64_t start, int64_t end) {
    return c.reduce(ops::ReduceProd, c.sizes(x, start, end), {0});
  };
  Value* planeNumbers = c.reshape(c.iota(countOf(0, 2)), {c.sizes(x, 0, 2), 1});
  Value* planeStarts = c.apply(ops::Mul(), {planeNumbers, countOf(2, INT64_MAX)});
  Value* positions = c.apply(ops::Add(), {positionsOfMaxima(c, attrs, x, maxima, columnMajor), planeStarts});
  return c.reshape(positions, {c.sizes(maxima)});
}

Results maxPool(Context& c) {
  const ops::PoolAttrs attrs = readPool(c);
  const bool columnMajor = c.flag("storage_order");
  Values results{pooled(c, ops::MaxPool(attrs), c.input(0))};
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
  return pooled(c, ops::AveragePool(attrs), c.input(0));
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
    return c.apply(ops::Mul(), {pooled(c, ops::AveragePool(attrs), powers), Shape(attrs.kernel).count()});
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
