#include "ops/matrix.h"

#include <algorithm>
#include <cmath>

#include "ops/arithmetic.h"
#include "ops/define.h"
#include "ops/float_rows.h"
#include "ops/walk.h"

namespace netfold::ops {
namespace {

void inferLinear(ShapeContext& context) {
  context.expectFloats();
  context.expectRankAtLeast(0, 1, "the input");
  const Dims weights = context.dimsOfRank(1, 2, "the weights");
  context.expectDims(2, {weights[0]}, "the bias");
  std::optional<Dims> dims = context.dims(0);
  if (dims) {
    unify(dims->back(), weights[1], "the features of the input and of the weights");
    dims->back() = weights[0];
  }
  context.addResult(DType::Float32, std::move(dims));
}

void runLinear(const LinearAttrs& attrs, KernelContext& context) {
  const Array& weights = context.operand(1);
  const Array& y = context.result();
  const ProductSize size{y.count / weights.size(0), weights.size(0), weights.size(1)};
  fillWithBias(y, context.optionalFloats(2));
  addProductTransposed(size, {context.operand(0).floats(), size.depth}, {weights.floats(), size.depth},
                       {y.floats(), size.columns});
  clampAll(y, attrs.clamp);
}

size_t batchRankOf(size_t rank) { return rank - std::min<size_t>(rank, 2); }

Dims batchDimsOf(Dims dims) {
  dims.resize(batchRankOf(dims.size()));
  return dims;
}

Shape batchShapeOf(const Array& x) { return Shape(std::span(x.shape.begin(), batchRankOf(x.rank()))); }

void inferMatMul(ShapeContext& context) {
  const DType dtype = context.commonDType();
  context.expectType(0, dtype != DType::Bool);
  context.expectRankAtLeast(0, 1, "each operand");
  context.expectRankAtLeast(1, 1, "each operand");
  if (!context.dims(0) || !context.dims(1)) return context.addResult(dtype, std::nullopt);
  const Dims& a = *context.dims(0);
  const Dims& b = *context.dims(1);
  if (a.back().neverEquals(b[batchRankOf(b.size())])) reject("cannot multiply matrices of shapes ", a, " and ", b);
  Dims dims = *broadcastDims(batchDimsOf(a), batchDimsOf(b));
  if (a.size() > 1) dims.push_back(a[a.size() - 2]);
  if (b.size() > 1) dims.push_back(b.back());
  context.addResult(dtype, std::move(dims));
}

void multiplyIntegers(ProductSize size, const int64_t* a, const int64_t* b, const Array& y, size_t target) {
  for (size_t i = 0; i < size.rows; ++i) {
    for (size_t j = 0; j < size.columns; ++j) {
      int64_t sum = 0;
      for (size_t k = 0; k < size.depth; ++k) {
        sum = scalar::add(sum, scalar::multiply(a[i * size.depth + k], b[k * size.columns + j]));
      }
      y.setInteger(target++, sum);
    }
  }
}

void runMatMul(KernelContext& context) {
  const Array& a = context.operand(0);
  const Array& b = context.operand(1);
  const Array& y = context.result();
  const ProductSize size{a.rank() > 1 ? a.size(a.rank() - 2) : 1, b.rank() > 1 ? b.lastSize() : 1, a.lastSize()};
  const Shape batches(std::span(y.shape.begin(), batchRankOf(std::max(a.rank(), b.rank()))));
  const Strides aStrides = stridesOf(batchShapeOf(a), batches.rank());
  const Strides bStrides = stridesOf(batchShapeOf(b), batches.rank());
  const int64_t* aIntegers = y.holdsFloats() ? nullptr : context.list(0).data();
  const int64_t* bIntegers = y.holdsFloats() ? nullptr : context.list(1).data();
  if (y.holdsFloats()) fillWithBias(y, nullptr);

  for (size_t batch = 0, target = 0; target < y.count; ++batch, target += size.rows * size.columns) {
    const size_t left = offsetOf(batch, batches, aStrides) * size.rows * size.depth;
    const size_t right = offsetOf(batch, batches, bStrides) * size.depth * size.columns;
    if (y.holdsFloats()) {
      addProduct(size, {a.floats() + left, size.depth}, {b.floats() + right, size.columns},
                 {y.floats() + target, size.columns});
    } else {
      multiplyIntegers(size, aIntegers + left, bIntegers + right, y, target);
    }
  }
}

void inferAttention(ShapeContext& context) {
  context.expectFloats();
  std::optional<size_t> knownRank;
  for (size_t i = 0; i < 3; ++i) {
    context.expectRankAtLeast(i, 2, "each of the queries, keys and values");
    if (!knownRank && context.dims(i)) knownRank = context.dims(i)->size();
  }
  if (!knownRank) return context.addResult(DType::Float32, std::nullopt);
  const size_t rank = *knownRank;
  Dims dims = context.dimsOfRank(0, rank, "the queries");
  const Dims keys = context.dimsOfRank(1, rank, "the keys");
  const Dims values = context.dimsOfRank(2, rank, "the values");
  unify(dims.back(), keys.back(), "the widths of the queries and the keys");

  // The shape of the scores, as it widens by each operand in turn.
  const auto widen = [&](const Dims& other) { dims = *broadcastDims(dims, other); };
  const auto batchOf = [](Dims other) {
    std::fill(other.end() - 2, other.end(), 1);
    return other;
  };
  dims.back() = keys[rank - 2];
  widen(batchOf(keys));
  widen(batchOf(values));
  if (context.has(3)) widen(context.dims(3).value_or(unknownDims(rank)));
  if (dims.size() > rank) reject("the mask of shape ", *context.dims(3), " has more axes than the queries");
  unify(dims.back(), values[rank - 2], "the numbers of keys and of values");
  dims.back() = values.back();
  context.addResult(DType::Float32, std::move(dims));
}

/// One matrix of an operand, found from its number among those of the result that it is broadcast to.
Rows matrixOf(const Array& x, size_t number, const Shape& batches) {
  const size_t index = offsetOf(number, batches, stridesOf(batchShapeOf(x)));
  return {x.floats() + index * x.size(x.rank() - 2) * x.lastSize(), x.lastSize()};
}

void runAttention(const AttentionAttrs& attrs, KernelContext& context) {
  constexpr size_t kBand = 16;
  const Array& q = context.operand(0);
  const Array& k = context.operand(1);
  const Array& y = context.result();
  const size_t last = y.rank() - 1;
  const size_t queryCount = y.size(last - 1);
  const size_t keyCount = context.operand(2).size(last - 1);
  const size_t width = y.lastSize();
  const float* mask = context.optionalFloats(3);
  const Strides maskStrides = context.has(3) ? stridesOf(context.operand(3).shape, y.rank()) : Strides{};
  const Shape batches = batchShapeOf(y);
  const Shape allQueries(std::span(y.shape.begin(), last));
  const Rows scores{context.take<float>(kBand, keyCount), keyCount};
  fillWithBias(y, nullptr);

  for (size_t batch = 0; batch < batches.count(); ++batch) {
    Rows queries = matrixOf(q, batch, batches);
    Rows keys = matrixOf(k, batch, batches);
    // A mask may widen one query, or one key, to many.
    if (q.size(last - 1) == 1) queries.stride = 0;
    if (k.size(last - 1) == 1) keys.stride = 0;
    for (size_t first = 0; first < queryCount; first += kBand) {
      const size_t rows = std::min(kBand, queryCount - first);
      const size_t firstOfAll = batch * queryCount + first;
      std::fill_n(scores.data, rows * keyCount, 0.0F);
      addProductTransposed({rows, keyCount, q.lastSize()}, {queries[first], queries.stride}, keys, scores);
      for (size_t row = 0; row < rows; ++row) {
        const size_t maskRow = offsetOf(firstOfAll + row, allQueries, maskStrides);
        for (size_t key = 0; key < keyCount; ++key) {
          scores[row][key] *= attrs.scale;
          if (mask != nullptr) scores[row][key] += mask[maskRow + key * maskStrides[last]];
        }
        softmax(scores[row], scores[row], keyCount, 1, false);
        if (attrs.zeroNanRows && keyCount > 0 && std::isnan(scores[row][0])) std::fill_n(scores[row], keyCount, 0.0F);
      }
      addProduct({rows, width, keyCount}, scores, matrixOf(context.operand(2), batch, batches),
                 {y.floats() + firstOfAll * width, width});
    }
  }
}

}  // namespace

constinit const OpKind<LinearAttrs> Linear = define<LinearAttrs, inferLinear, runLinear>("Linear", {2, 3});
constinit const OpKind<NoAttrs> MatMul = define<NoAttrs, inferMatMul, runMatMul>("MatMul", {2});
constinit const OpKind<AttentionAttrs> Attention =
    define<AttentionAttrs, inferAttention, runAttention>("Attention", {3, 4});

}  // namespace netfold::ops
