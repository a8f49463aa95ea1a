#include <algorithm>

#include "frontend/spatial.h"
#include "ops/binary.h"
#include "ops/indexing.h"
#include "ops/matrix.h"
#include "torch/aten/mapping.h"

namespace netfold::torch {
namespace {

ops::PoolAttrs poolOf(Call& c) {
  const size_t axes = spatialRankOf(c);
  return {c.integers("kernel_size", axes), windowOf(c, axes), c.flag("ceil_mode")};
}

Result maxPool(Call& c) {
  const ops::PoolAttrs attrs = poolOf(c);
  const size_t rank = attrs.kernel.size() + 2;
  Value* maxima = batched(c, c.self(), rank, [&](Value* x) { return pooled(c, ops::MaxPool(attrs), x); });
  if (!c.name().ends_with("indices")) return maxima;
  const Ints batch = rankOf(maxima) < rank ? Ints{0} : Ints{};
  Value* positions = positionsOfMaxima(c, attrs, c.unsqueeze(c.self(), batch), c.unsqueeze(maxima, batch));
  return Values{maxima, c.reshaped(positions, c.sizes(maxima))};
}

Result maxUnpool(Call& c) {
  const size_t axes = spatialRankOf(c);
  Value* outer = c.sizes(c.self(), 0, -static_cast<int64_t>(axes));
  Value* plane = c.sizeList("output_size");
  Value* empty = c.zeros(c.self(), c.list({outer, c.reduce(ops::ReduceProd, plane, {0})}));
  const Values operands{empty, c.reshape(c.indices(c["indices"]), {outer, -1}), c.reshape(c.self(), {outer, -1})};
  return c.reshape(c.add(ops::ScatterElements({-1}), operands), {outer, plane});
}

Result averagePool(Call& c) {
  ops::PoolAttrs attrs = poolOf(c);
  const bool overrides = c.has("divisor_override");
  if (overrides && attrs.ceilMode) refuse("divisor_override is not supported with ceil_mode");
  attrs.countPads = (c.flag("count_include_pad") || overrides) && !attrs.window.pads.empty();
  Value* y =
      batched(c, c.self(), attrs.kernel.size() + 2, [&](Value* x) { return pooled(c, ops::AveragePool(attrs), x); });
  if (!overrides) return y;
  return c.apply(ops::Mul(), {y, static_cast<double>(Shape(attrs.kernel).count()) / c.real("divisor_override")});
}

/// The windows of an adaptive pool along one axis, as columns [windows, 1].
struct Bins {
  Bins(Call& c, Value* size, Value* count) {
    Value* scaled = c.apply(ops::Mul(), {c.unsqueeze(c.iota(count), {1}), size});
    starts = c.apply(ops::Div(), {scaled, count});
    ends = c.apply(ops::Add(),
                   {c.apply(ops::Div(), {c.apply(ops::Add(), {scaled, c.apply(ops::Sub(), {size, 1})}), count}), 1});
  }
  Value* starts;
  Value* ends;
};

Value* averagedAlong(Call& c, Value* x, int64_t axis, Value* count) {
  const Bins bins(c, c.size(x, axis), count);
  Value* positions = c.iota(c.size(x, axis));
  Value* isInside = c.apply(ops::And(), {c.apply(ops::GreaterOrEqual(), {positions, bins.starts}),
                                         c.apply(ops::Less(), {positions, bins.ends})});
  Value* lengths = c.cast(c.apply(ops::Sub(), {bins.ends, bins.starts}), DType::Float32);
  Value* shares = c.apply(ops::Div(), {c.cast(isInside, DType::Float32), lengths});
  Value* last = c.read(c.call("transpose", {c.wrap(x), axis, -1}));
  return c.read(c.call("transpose", {c.wrap(c.add(ops::MatMul(), {last, c.swapLastAxes(shares)})), axis, -1}));
}

/// Short windows repeat their last element.
Value* largestAlong(Call& c, Value* x, int64_t axis, Value* count) {
  const Bins bins(c, c.size(x, axis), count);
  Value* longest = c.apply(ops::Add(), {c.apply(ops::Div(), {c.size(x, axis), count}), 2});
  Value* taps =
      c.apply(ops::Min(), {c.apply(ops::Add(), {bins.starts, c.iota(longest)}), c.apply(ops::Sub(), {bins.ends, 1})});
  return c.reduce(ops::ReduceMax, c.add(ops::Gather({axis}), {x, taps}), {axis + 1}, false);
}

Value* adaptivelyPooled(Call& c, Value* x, const Data& counts, bool takesMax) {
  const Ints axes = countingUp(2, counts.size() + 2);
  if (std::ranges::count(counts, Datum(1)) == std::ssize(counts)) {
    return c.reduce(takesMax ? ops::ReduceMax : ops::ReduceMean, x, axes);
  }
  Ints kernel;
  for (const int64_t axis : axes) {
    const Dim size = dimOf(x, axis);
    const Datum& count = counts[axis - 2];
    if (!size.isStatic() || count.is<Symbol>() || count.integer() < 1 || size.value() % count.integer() != 0) break;
    kernel.push_back(size.value() / count.integer());
  }
  if (kernel.size() == axes.size()) {
    if (Shape(kernel).count() == 1) return x;
    return pooled(c, (takesMax ? ops::MaxPool : ops::AveragePool)({kernel, {.strides = kernel}}), x);
  }
  for (const int64_t axis : axes)
    x = (takesMax ? largestAlong : averagedAlong)(c, x, axis, c.listOfOne(counts[axis - 2]));
  return x;
}

Result adaptivePool(Call& c) {
  const size_t axes = spatialRankOf(c);
  const bool takesMax = c.name().find("max") != std::string_view::npos;
  Data counts = c.items("output_size");
  for (Datum& count : counts) count = c.unwrapped(count);
  if (counts.size() == 1) counts = Data(axes, counts[0]);
  if (counts.size() != axes) failInvalid("it has ", counts.size(), " sizes for ", axes, " axes");
  Value* y = batched(c, c.self(), axes + 2, [&](Value* x) { return adaptivelyPooled(c, x, counts, takesMax); });
  return takesMax ? Result(Values{y, nullptr}) : y;
}

constexpr Mapping kMappings[] = {
    {"max_pool1d max_pool2d max_pool3d max_pool1d_with_indices max_pool2d_with_indices max_pool3d_with_indices",
     "self kernel_size stride=None padding=0 dilation=1 ceil_mode=False", maxPool, kKeepsScale},
    {"max_unpool2d max_unpool3d", "self indices output_size stride=None padding=None", maxUnpool},
    {"avg_pool1d avg_pool2d avg_pool3d",
     "self kernel_size stride=None padding=0 ceil_mode=False count_include_pad=True divisor_override=None", averagePool,
     kKeepsScale},
    {"adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d _adaptive_avg_pool2d _adaptive_avg_pool3d",
     "self output_size", adaptivePool, kKeepsScale},
    {"adaptive_max_pool1d adaptive_max_pool2d adaptive_max_pool3d", "self output_size", adaptivePool},
};

}  // namespace

Mappings poolingMappings() { return kMappings; }

}  // namespace netfold::torch
