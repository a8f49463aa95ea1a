#include "ops/unique.h"

#include <numeric>
#include <utility>

#include "ops/define.h"
#include "ops/ranking.h"

namespace netfold::ops {
namespace {

/// The slices of an array along one axis, in ascending order. Of equal ones, the earlier leads.
class SortedSlices {
 public:
  SortedSlices(const Array& x, int64_t axis, Scratch& scratch)
      : x_(x), split_(x.shape, axis), order_(scratch.take<size_t>(split_.length)) {
    std::iota(order_.begin(), order_.end(), 0);
    std::sort(order_.begin(), order_.end(), [&](size_t a, size_t b) {
      const int sign = compare(a, b);
      return sign != 0 ? sign < 0 : a < b;
    });
  }

  size_t size() const { return order_.size(); }
  size_t operator[](size_t rank) const { return order_[rank]; }
  bool differsFromPrevious(size_t rank) const { return rank == 0 || compare(order_[rank - 1], order_[rank]) != 0; }

 private:
  int compare(size_t a, size_t b) const {
    for (size_t line = 0; line < split_.lineCount(); ++line) {
      const int64_t first = orderKey(x_, split_.lineStart(line) + a * split_.inner);
      const int64_t second = orderKey(x_, split_.lineStart(line) + b * split_.inner);
      if (first != second) return first < second ? -1 : 1;
    }
    return 0;
  }

  const Array& x_;
  AxisSplit split_;
  std::span<size_t> order_;
};

int64_t countDistinct(const Tensor& data, int64_t axis) {
  const Array x = Array::of(data.view());
  // An empty tensor may have more slices than there is memory to sort.
  if (x.count == 0) return std::min<int64_t>(x.shape[resolveAxis(axis, x.rank())], 1);
  Scratch scratch;
  const SortedSlices slices(x, axis, scratch);
  int64_t count = 0;
  for (size_t rank = 0; rank < slices.size(); ++rank) count += slices.differsFromPrevious(rank) ? 1 : 0;
  return count;
}

void inferUnique(const UniqueAttrs& attrs, ShapeContext& context) {
  std::optional<Dims> dims = context.dims(0);
  Dim length = Dim::unknown();
  Dim distinct = Dim::unknown();
  if (dims) {
    Dim& size = (*dims)[resolveAxis(attrs.axis, dims->size())];
    if (const std::optional<Tensor> data = context.data(0)) distinct = countDistinct(*data, attrs.axis);
    length = std::exchange(size, distinct);
  }
  context.addResult(context.dtype(0), std::move(dims));
  for (const Dim& size : {distinct, length, distinct}) context.addResult(DType::Int64, Dims{size});
}

void runUnique(const UniqueAttrs& attrs, KernelContext& context) {
  const Array& x = context.operand(0);
  const Array& y = context.result(0);
  const Array& firsts = context.result(1);
  const Array& kinds = context.result(2);
  const Array& counts = context.result(3);
  const SortedSlices slices(x, attrs.axis, context.scratch());
  // For each slice, the first that equals it.
  auto* leaders = context.take<size_t>(slices.size());
  for (size_t rank = 0; rank < slices.size(); ++rank) {
    leaders[slices[rank]] = slices.differsFromPrevious(rank) ? slices[rank] : leaders[slices[rank - 1]];
  }

  const AxisSplit from(x.shape, attrs.axis);
  const AxisSplit to(y.shape, attrs.axis);
  for (size_t i = 0, found = 0; i < slices.size(); ++i) {
    const size_t slice = attrs.sorted ? slices[i] : i;
    if (leaders[slice] == slice) {
      for (size_t line = 0; line < from.lineCount(); ++line) {
        copyBytes(y.address(to.lineStart(line) + found * to.inner),
                  x.address(from.lineStart(line) + slice * from.inner), x.elementSize);
      }
      firsts.setInteger(found, static_cast<int64_t>(slice));
      counts.setInteger(found, 0);
      kinds.setInteger(slice, static_cast<int64_t>(found++));
    }
    const int64_t kind = kinds.integer(leaders[slice]);
    kinds.setInteger(slice, kind);
    counts.setInteger(static_cast<size_t>(kind), counts.integer(static_cast<size_t>(kind)) + 1);
  }
}

}  // namespace

constinit const OpKind<UniqueAttrs> Unique = define<UniqueAttrs, inferUnique, runUnique>("Unique", {1});

}  // namespace netfold::ops
