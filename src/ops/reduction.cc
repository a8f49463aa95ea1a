#include "ops/reduction.h"

#include <limits>
#include <utility>

#include "ops/arithmetic.h"
#include "ops/define.h"
#include "ops/walk.h"

namespace netfold::ops {
namespace {

enum class Reduction : uint8_t { Sum, Mean, Max, Min, Prod };

uint32_t reducedAxes(const ReduceAttrs& attrs, std::span<const int64_t> axes, size_t rank) {
  return axes.empty() && !attrs.emptyMeansNone ? (1U << rank) - 1 : axisMask(axes, rank);
}

std::optional<Dims> reducedDims(const ReduceAttrs& attrs, const ShapeContext& context) {
  const std::optional<Dims>& dims = context.dims(0);
  const std::optional<Dims> axes = context.list(1, "the axes");
  if (!dims) {
    const bool givesScalar = axes && axes->empty() && !attrs.emptyMeansNone && !attrs.keepDims;
    return givesScalar ? std::optional(Dims()) : std::nullopt;
  }
  if (const std::optional<Ints> known = staticValuesOf(axes)) {
    return collapseAxes(*dims, reducedAxes(attrs, *known, dims->size()), attrs.keepDims);
  }
  if (axes && axes->size() > dims->size()) reject("cannot reduce ", axes->size(), " axes of ", *dims);
  if (attrs.keepDims) return unknownLike(dims);
  return axes ? std::optional(unknownDims(dims->size() - axes->size())) : std::nullopt;
}

/// A product or a sum of all of a small tensor's elements, as shape arithmetic takes.
std::optional<Dims> totalOf(Reduction reduction, const std::optional<Dims>& elements) {
  if (!elements) return std::nullopt;
  if (reduction == Reduction::Prod) return Dims{productOf(*elements)};
  if (reduction != Reduction::Sum) return std::nullopt;
  Dim sum;
  for (const Dim& element : *elements) sum = sum + element;
  return Dims{sum};
}

void inferReduce(Reduction reduction, const ReduceAttrs& attrs, ShapeContext& context) {
  context.expectType(0, context.dtype(0) != DType::Bool || reduction == Reduction::Max || reduction == Reduction::Min);
  const std::optional<Dims> dims = reducedDims(attrs, context);
  const bool isTotal = dims && productOf(*dims) == 1;
  context.addResult(context.dtype(0), dims, isTotal ? totalOf(reduction, context.elements(0)) : std::nullopt);
}

/// Combines each element with its total, which the walk's first offset locates.
template <auto Combine, class T, class Read>
void accumulate(Walk walk, Read read, T identity, std::span<T> totals) {
  std::fill(totals.begin(), totals.end(), identity);
  for (; !walk.isDone(); walk.nextRow()) {
    T* row = totals.data() + walk.at(0);
    const size_t first = walk.position();
    const size_t length = walk.rowLength();
    if (walk.step(0) == 0) {
      T total = *row;
      for (size_t i = 0; i < length; ++i) total = Combine(total, read(first + i));
      *row = total;
    } else {
      for (size_t i = 0; i < length; ++i) row[i] = Combine(row[i], read(first + i));
    }
  }
}

template <class T, class Read>
void reduce(Reduction reduction, const Walk& walk, Read read, T lowest, T highest, std::span<T> totals) {
  switch (reduction) {
    case Reduction::Max: return accumulate<scalar::larger<T>, T>(walk, read, lowest, totals);
    case Reduction::Min: return accumulate<scalar::smaller<T>, T>(walk, read, highest, totals);
    case Reduction::Prod: return accumulate<scalar::multiply<T>, T>(walk, read, 1, totals);
    default: return accumulate<scalar::add<T>, T>(walk, read, 0, totals);
  }
}

void runReduce(Reduction reduction, const ReduceAttrs& attrs, KernelContext& context) {
  const Array& x = context.operand(0);
  const Array& y = context.result();
  const uint32_t axes = reducedAxes(attrs, context.list(1), x.rank());
  Shape kept = x.shape;
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    if (hasAxis(axes, axis)) kept[axis] = 1;
  }
  const Walk walk(x.shape, stridesOf(kept));
  // The mean of nothing is zero, as in onnxruntime.
  const auto divisor = static_cast<int64_t>(reduction == Reduction::Mean && x.count != 0 ? x.count / y.count : 1);

  if (x.holdsFloats()) {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    const std::span<double> totals = context.scratch().take<double>(y.count);
    reduce(reduction, walk, [data = x.floats()](size_t i) { return data[i]; }, -kInfinity, kInfinity, totals);
    for (size_t i = 0; i < y.count; ++i) y.floats()[i] = static_cast<float>(totals[i] / static_cast<double>(divisor));
  } else {
    const std::span<int64_t> totals = context.scratch().take<int64_t>(y.count);
    reduce(reduction, walk, [&](size_t i) { return x.integer(i); }, rangeOf(x.dtype).min, rangeOf(x.dtype).max, totals);
    for (size_t i = 0; i < y.count; ++i) y.setInteger(i, totals[i] / divisor);
  }
}

template <Reduction Kind>
constexpr OpKind<ReduceAttrs> reducing(std::string_view name) {
  return define<ReduceAttrs, [](const ReduceAttrs& attrs, ShapeContext& context) { inferReduce(Kind, attrs, context); },
                [](const ReduceAttrs& attrs, KernelContext& context) { runReduce(Kind, attrs, context); }>(name, {2});
}

void inferCumSum(ShapeContext& context) {
  context.expectType(0, context.dtype(0) != DType::Bool);
  const Dim axis = context.scalar(1, "the axis");
  if (axis.isStatic() && context.dims(0)) resolveAxis(axis.value(), context.dims(0)->size());
  context.addResult(context.dtype(0), context.dims(0));
}

void runCumSum(const CumSumAttrs& attrs, KernelContext& context) {
  const Array& x = context.operand(0);
  const Array& y = context.result();
  const AxisSplit split(x.shape, context.operand(1).integer(0));
  for (size_t line = 0; line < split.lineCount(); ++line) {
    const size_t start = split.lineStart(line);
    double floatSum = 0;
    int64_t integerSum = 0;
    for (size_t i = 0; i < split.length; ++i) {
      const size_t at = start + (attrs.reverse ? split.length - 1 - i : i) * split.inner;
      if (x.holdsFloats()) {
        const double before = std::exchange(floatSum, floatSum + x.floats()[at]);
        y.floats()[at] = static_cast<float>(attrs.exclusive ? before : floatSum);
      } else {
        const int64_t before = std::exchange(integerSum, scalar::add(integerSum, x.integer(at)));
        y.setInteger(at, attrs.exclusive ? before : integerSum);
      }
    }
  }
}

}  // namespace

constinit const OpKind<ReduceAttrs> ReduceSum = reducing<Reduction::Sum>("ReduceSum");
constinit const OpKind<ReduceAttrs> ReduceMean = reducing<Reduction::Mean>("ReduceMean");
constinit const OpKind<ReduceAttrs> ReduceMax = reducing<Reduction::Max>("ReduceMax");
constinit const OpKind<ReduceAttrs> ReduceMin = reducing<Reduction::Min>("ReduceMin");
constinit const OpKind<ReduceAttrs> ReduceProd = reducing<Reduction::Prod>("ReduceProd");
constinit const OpKind<CumSumAttrs> CumSum = define<CumSumAttrs, inferCumSum, runCumSum>("CumSum", {2});

}  // namespace netfold::ops
