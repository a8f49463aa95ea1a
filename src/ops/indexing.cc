#include "ops/indexing.h"

#include <utility>

#include "base/encoding.h"
#include "ops/arithmetic.h"
#include "ops/define.h"
#include "ops/walk.h"

namespace netfold::ops {
namespace {

/// Entry `entry` of the indices, which may count from the end of an axis of this size.
size_t indexAt(const Array& indices, size_t entry, int64_t size) { return resolveIndex(indices.integer(entry), size); }

Dims joined(std::span<const Dim> first, std::span<const Dim> second) {
  Dims dims(first.begin(), first.end());
  dims.insert(dims.end(), second.begin(), second.end());
  return dims;
}

void inferGather(const AxisAttrs& attrs, ShapeContext& context) {
  context.expectIndices(1, "the indices");
  if (!context.dims(0) || !context.dims(1)) return context.addResult(context.dtype(0), std::nullopt);
  const std::span<const Dim> table = *context.dims(0);
  const size_t axis = resolveAxis(attrs.axis, table.size());
  context.addResult(context.dtype(0), joined(joined(table.first(axis), *context.dims(1)), table.subspan(axis + 1)));
}

void runGather(const AxisAttrs& attrs, KernelContext& context) {
  const Array& table = context.operand(0);
  const Array& indices = context.operand(1);
  const Array& y = context.result();
  const auto [outer, length, inner] = AxisSplit(table.shape, attrs.axis);
  for (size_t row = 0, target = 0; row < outer; ++row) {
    for (size_t i = 0; i < indices.count; ++i, target += inner) {
      const size_t source = (row * length + indexAt(indices, i, static_cast<int64_t>(length))) * inner;
      if (table.dtype == y.dtype) {
        copyBytes(y.address(target), table.address(source), inner * y.elementSize);
      } else {
        decode(context.storedOperand(0), source, inner, y.floats() + target);
      }
    }
  }
}

/// The shape of what indices pick element by element along an axis: their own.
std::optional<Dims> pickedElements(int64_t axis, const ShapeContext& context) {
  context.expectIndices(1, "the indices");
  if (!context.dims(0)) return context.dims(1);
  const Dims& x = *context.dims(0);
  const size_t indexed = resolveAxis(axis, x.size());
  Dims indices = context.dimsOfRank(1, x.size(), "the indices");
  for (size_t i = 0; i < x.size(); ++i) {
    if (i != indexed && (indices[i] - x[i]).isAtLeast(1)) reject("indices of shape ", indices, " reach outside ", x);
  }
  return indices;
}

/// The shape of what rows of indices pick, each row naming a block by its leading axes.
std::optional<Dims> pickedBlocks(int64_t batchDims, const ShapeContext& context) {
  context.expectIndices(1, "the indices");
  if (batchDims < 0 || batchDims >= static_cast<int64_t>(kMaxRank)) reject("batch_dims cannot be ", batchDims);
  const auto batch = static_cast<size_t>(batchDims);
  context.expectRankAtLeast(1, batch + 1, "the indices");
  if (!context.dims(0) || !context.dims(1) || !context.dims(1)->back().isStatic()) return std::nullopt;
  const std::span<const Dim> x = *context.dims(0);
  Dims rows = *context.dims(1);
  const size_t named = batch + static_cast<size_t>(rows.back().value());
  if (named > x.size()) reject("indices of shape ", rows, " name more axes than ", *context.dims(0), " has");
  rows.pop_back();
  for (size_t axis = 0; axis < batch; ++axis) rows[axis] = unify(rows[axis], x[axis], "the batch sizes");
  return joined(rows, x.subspan(named));
}

/// Where in operand 0 each of `count` picked blocks of `blockSize` elements starts.
struct Picks {
  const size_t* offsets;
  size_t count;
  size_t blockSize;
};

Picks pickElements(int64_t axisAttribute, KernelContext& context) {
  const Array& x = context.operand(0);
  const Array& indices = context.operand(1);
  const size_t axis = resolveAxis(axisAttribute, x.rank());
  Strides strides = stridesOf(x.shape);
  const size_t stride = std::exchange(strides[axis], 0);
  auto* offsets = context.take<size_t>(indices.count);
  for (Walk walk(indices.shape, strides); !walk.isDone(); walk.nextRow()) {
    for (size_t i = 0; i < walk.rowLength(); ++i) {
      offsets[walk.position() + i] = walk.at(0, i) + indexAt(indices, walk.position() + i, x.shape[axis]) * stride;
    }
  }
  return {offsets, indices.count, 1};
}

Picks pickBlocks(size_t batchDims, KernelContext& context) {
  const Array& x = context.operand(0);
  const Array& indices = context.operand(1);
  const size_t depth = indices.lastSize();
  const size_t count = indices.shape.count(0, indices.rank() - 1);
  const size_t rowsPerBatch = indices.shape.count(batchDims, indices.rank() - 1);
  const size_t blockSize = x.shape.count(batchDims + depth, x.rank());
  auto* offsets = context.take<size_t>(count);
  for (size_t row = 0; row < count; ++row) {
    size_t block = row / rowsPerBatch;
    for (size_t i = 0; i < depth; ++i) {
      block = block * x.size(batchDims + i) + indexAt(indices, row * depth + i, x.shape[batchDims + i]);
    }
    offsets[row] = block * blockSize;
  }
  return {offsets, count, blockSize};
}

void gather(const Picks& picks, const KernelContext& context) {
  const Array& y = context.result();
  for (size_t i = 0; i < picks.count; ++i) {
    copyBytes(y.address(i * picks.blockSize), context.operand(0).address(picks.offsets[i]),
              picks.blockSize * y.elementSize);
  }
}

template <class T>
T reduced(ScatterReduction reduction, T a, T b) {
  switch (reduction) {
    case ScatterReduction::Add: return scalar::add(a, b);
    case ScatterReduction::Mul: return scalar::multiply(a, b);
    case ScatterReduction::Min: return scalar::smaller(a, b);
    default: return scalar::larger(a, b);
  }
}

void scatter(const Picks& picks, ScatterReduction reduction, KernelContext& context) {
  copyOperand(context);
  const Array& updates = context.operand(2);
  const Array& y = context.result();
  for (size_t i = 0; i < picks.count; ++i) {
    size_t source = i * picks.blockSize;
    if (reduction == ScatterReduction::None) {
      copyBytes(y.address(picks.offsets[i]), updates.address(source), picks.blockSize * y.elementSize);
      continue;
    }
    for (size_t target = picks.offsets[i]; target < picks.offsets[i] + picks.blockSize; ++target, ++source) {
      if (y.holdsFloats()) {
        y.floats()[target] = reduced(reduction, y.floats()[target], updates.floats()[source]);
      } else {
        y.setInteger(target, reduced(reduction, y.integer(target), updates.integer(source)));
      }
    }
  }
}

void inferScatter(const std::optional<Dims>& picked, ShapeContext& context) {
  if (context.dtype(2) != context.dtype(0)) reject("cannot scatter ", context.dtype(2), " into ", context.dtype(0));
  if (picked) context.expectDims(2, *picked, "the updates");
  context.addResult(context.dtype(0), context.dims(0));
}

void inferGatherElements(const AxisAttrs& attrs, ShapeContext& context) {
  context.addResult(context.dtype(0), pickedElements(attrs.axis, context));
}
void runGatherElements(const AxisAttrs& attrs, KernelContext& context) {
  gather(pickElements(attrs.axis, context), context);
}

void inferGatherND(const GatherNDAttrs& attrs, ShapeContext& context) {
  context.addResult(context.dtype(0), pickedBlocks(attrs.batchDims, context));
}
void runGatherND(const GatherNDAttrs& attrs, KernelContext& context) {
  gather(pickBlocks(static_cast<size_t>(attrs.batchDims), context), context);
}

void inferScatterElements(const ScatterAttrs& attrs, ShapeContext& context) {
  inferScatter(pickedElements(attrs.axis, context), context);
}
void runScatterElements(const ScatterAttrs& attrs, KernelContext& context) {
  scatter(pickElements(attrs.axis, context), attrs.reduction, context);
}

void inferScatterND(ShapeContext& context) { inferScatter(pickedBlocks(0, context), context); }
void runScatterND(const ScatterAttrs& attrs, KernelContext& context) {
  scatter(pickBlocks(0, context), attrs.reduction, context);
}

}  // namespace

size_t resolveIndex(int64_t index, int64_t size) {
  if (index < -size || index >= size) {
    fail(ErrorCode::InvalidInput, "the index ", index, " is out of range for an axis of size ", size);
  }
  return static_cast<size_t>(index < 0 ? index + size : index);
}

std::span<const std::string_view> namesOf(ScatterReduction) {
  static constexpr auto kNames = std::to_array<std::string_view>({"none", "add", "mul", "min", "max"});
  return kNames;
}

constinit const OpKind<AxisAttrs> Gather = define<AxisAttrs, inferGather, runGather>("Gather", {2}, kMovesData);
constinit const OpKind<AxisAttrs> GatherElements =
    define<AxisAttrs, inferGatherElements, runGatherElements>("GatherElements", {2}, kMovesData);
constinit const OpKind<GatherNDAttrs> GatherND =
    define<GatherNDAttrs, inferGatherND, runGatherND>("GatherND", {2}, kMovesData);
constinit const OpKind<ScatterAttrs> ScatterElements =
    define<ScatterAttrs, inferScatterElements, runScatterElements>("ScatterElements", {3});
constinit const OpKind<ScatterAttrs> ScatterND = define<ScatterAttrs, inferScatterND, runScatterND>("ScatterND", {3});

}  // namespace netfold::ops
