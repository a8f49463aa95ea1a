#include "ops/selection.h"

#include "ops/define.h"
#include "ops/ranking.h"

namespace netfold::ops {
namespace {

void inferArg(const ArgAttrs& attrs, ShapeContext& context) {
  if (!context.dims(0)) return context.addResult(DType::Int64, std::nullopt);
  const Dims& dims = *context.dims(0);
  const size_t axis = resolveAxis(attrs.axis, dims.size());
  const Dims result = collapseAxes(dims, 1U << axis, attrs.keepDims);
  if (dims[axis] == 0 && productOf(result).isAtLeast(1)) reject("axis ", axis, " of ", dims, " has no element to pick");
  context.addResult(DType::Int64, result);
}

/// A sort key that is highest for the element to pick first.
int64_t preference(const Array& x, size_t index, bool largest) { return orderKey(x, index) ^ (largest ? 0 : -1); }

void runArg(const ArgAttrs& attrs, bool largest, KernelContext& context) {
  const Array& x = context.operand(0);
  const AxisSplit split(x.shape, attrs.axis);
  for (size_t line = 0; line < split.lineCount(); ++line) {
    const size_t start = split.lineStart(line);
    Ranked best{INT64_MIN, 0};
    for (size_t i = 0; i < split.length; ++i) {
      const int64_t key = preference(x, start + i * split.inner, largest);
      if (key > best.key || (attrs.selectLast && key == best.key)) best = {key, i};
    }
    context.result().setInteger(line, static_cast<int64_t>(best.index));
  }
}

void runArgMax(const ArgAttrs& attrs, KernelContext& context) { runArg(attrs, true, context); }
void runArgMin(const ArgAttrs& attrs, KernelContext& context) { runArg(attrs, false, context); }

void inferTopK(const TopKAttrs& attrs, ShapeContext& context) {
  const Dim k = context.scalar(1, "k");
  std::optional<Dims> dims = context.dims(0);
  if (dims) {
    Dim& size = (*dims)[resolveAxis(attrs.axis, dims->size())];
    if ((k.isStatic() && k.value() < 0) || (k - size).isAtLeast(1)) reject("cannot pick the top ", k, " of ", size);
    size = k;
  }
  context.addResult(context.dtype(0), dims);
  context.addResult(DType::Int64, dims);
}

void runTopK(const TopKAttrs& attrs, KernelContext& context) {
  const Array& x = context.operand(0);
  const Array& values = context.result(0);
  const AxisSplit from(x.shape, attrs.axis);
  const AxisSplit to(values.shape, attrs.axis);
  const std::span<Ranked> entries = context.scratch().take<Ranked>(from.length);
  for (size_t line = 0; line < from.lineCount(); ++line) {
    const size_t start = from.lineStart(line);
    for (size_t i = 0; i < from.length; ++i) entries[i] = {preference(x, start + i * from.inner, attrs.largest), i};
    rankBest(entries, to.length);
    for (size_t i = 0, target = to.lineStart(line); i < to.length; ++i, target += to.inner) {
      copyBytes(values.address(target), x.address(start + entries[i].index * from.inner), x.elementSize);
      context.result(1).setInteger(target, static_cast<int64_t>(entries[i].index));
    }
  }
}

void inferNonZero(ShapeContext& context) {
  Dims dims = unknownDims(2);
  // A scalar counts as a list of one, as in onnxruntime.
  if (context.dims(0)) dims[0] = std::max<int64_t>(std::ssize(*context.dims(0)), 1);
  if (const std::optional<Tensor> data = context.data(0)) {
    const Array x = Array::of(data->view());
    int64_t found = 0;
    for (size_t i = 0; i < x.count; ++i) found += orderKey(x, i) != 0 ? 1 : 0;
    dims[1] = found;
  }
  context.addResult(DType::Int64, std::move(dims));
}

void runNonZero(KernelContext& context) {
  const Array& x = context.operand(0);
  const Array& y = context.result();
  if (x.rank() == 0) return y.setInteger(0, 0);
  for (size_t i = 0, column = 0; i < x.count && column < y.size(1); ++i) {
    if (orderKey(x, i) == 0) continue;
    for (size_t axis = x.rank(), rest = i; axis-- > 0; rest /= x.size(axis)) {
      y.setInteger(axis * y.size(1) + column, static_cast<int64_t>(rest % x.size(axis)));
    }
    ++column;
  }
}

}  // namespace

constinit const OpKind<ArgAttrs> ArgMax = define<ArgAttrs, inferArg, runArgMax>("ArgMax", {1});
constinit const OpKind<ArgAttrs> ArgMin = define<ArgAttrs, inferArg, runArgMin>("ArgMin", {1});
constinit const OpKind<TopKAttrs> TopK = define<TopKAttrs, inferTopK, runTopK>("TopK", {2});
constinit const OpKind<NoAttrs> NonZero = define<NoAttrs, inferNonZero, runNonZero>("NonZero", {1});

}  // namespace netfold::ops
