#include "ops/heads.h"

#include <algorithm>
#include <cmath>

#include "base/encoding.h"
#include "ops/define.h"
#include "ops/float_rows.h"
#include "ops/walk.h"

namespace netfold::ops {
namespace {

using namespace cached;

void inferRotary(const RotaryAttrs& attrs, ShapeContext& context) {
  context.expectFloats();
  for (size_t i = 0; i < 3; ++i) context.expectRankAtLeast(i, 1, "each operand");
  const int64_t width = attrs.width;
  std::optional<Dims> rows = context.dims(0);
  if (width < 2 || width % 2 != 0 || width > kMaxSize || (rows && (width - rows->back()).isAtLeast(1))) {
    reject("cannot rotate ", width, " elements of each row");
  }
  if (rows) rows->back() = Dim::unknown();
  context.expectBroadcastsTo(1, rows, "the cosines");
  if (const std::optional<Dims>& table = context.dims(1)) {
    context.expectDims(2, *table, "the sines");
    if (table->back().neverEquals(width) && table->back().neverEquals(width / 2)) {
      reject("cosines of shape ", *table, " do not suit a rotation of ", width, " elements");
    }
  }
  context.addResult(DType::Float32, context.dims(0));
}

void runRotary(const RotaryAttrs& attrs, KernelContext& context) {
  const Array& y = context.result();
  const Array& table = context.operand(1);
  const size_t size = y.lastSize();
  const auto width = static_cast<size_t>(attrs.width);
  const bool hasOneForEach = table.lastSize() == width;
  const Shape rows(std::span(y.shape.begin(), y.rank() - 1));
  const Strides strides = stridesOf(table.shape, y.rank());
  for (size_t row = 0; row < y.count / size; ++row) {
    const size_t offset = offsetOf(row, rows, strides);
    const float* cosines = table.floats() + offset;
    const float* sines = context.operand(2).floats() + offset;
    const float* from = context.operand(0).floats() + row * size;
    float* to = y.floats() + row * size;
    for (size_t pair = 0; pair < width / 2; ++pair) {
      const size_t a = attrs.interleaved ? 2 * pair : pair;
      const size_t b = attrs.interleaved ? a + 1 : a + width / 2;
      const size_t ofA = hasOneForEach ? a : pair;
      const size_t ofB = hasOneForEach ? b : pair;
      to[a] = from[a] * cosines[ofA] - from[b] * sines[ofA];
      to[b] = from[b] * cosines[ofB] + from[a] * sines[ofB];
    }
    std::copy(from + width, from + size, to + width);
  }
}

void inferCachedAttention(const CachedAttentionAttrs& attrs, ShapeContext& context) {
  context.expectFloats(0, kLastPositions);
  const Dims q = context.dimsOfRank(kQueries, 4, "the queries");
  const Dims k = context.dimsOfRank(kKeys, 4, "the keys");
  const Dims v = context.dimsOfRank(kValues, 4, "the values");
  const Dims past = context.dimsOfRank(kPastKeys, 4, "the past keys");
  context.expectDims(kKeys, {q[0], k[1], k[2], q[3]}, "the keys");
  context.expectDims(kValues, {k[0], k[1], k[2], v[3]}, "the values");
  context.expectDims(kPastKeys, {k[0], k[1], past[2], k[3]}, "the past keys");
  context.expectDims(kPastValues, {k[0], k[1], past[2], v[3]}, "the past values");
  if (k[1] == 0 || k[3] == 0 || v[3] == 0 || (q[1].isStatic() && k[1].isStatic() && q[1].value() % k[1].value() != 0)) {
    reject("queries of shape ", q, " cannot share keys of shape ", k, " and values of shape ", v);
  }

  Dim length = past[2] + k[2];
  const bool isCausal = context.has(kLastPositions);
  if (isCausal) {
    if (!context.has(kLeastLength)) reject("the last positions come with a length");
    unify(q[2], k[2], "the numbers of queries and of new keys");
    context.expectIndices(kLastPositions, "the last positions");
    context.expectDims(kLastPositions, {q[0]}, "the last positions");
    length = maximum(context.scalar(kLeastLength, "the length"), past[2]);
  } else if (attrs.window > 0) {
    reject("only causal attention has a window");
  }
  // A causal mask need reach no further than the last position, which is data.
  context.expectBroadcastsTo(kMask, Dims{q[0], q[1], q[2], isCausal ? Dim::unknown() : length}, "the mask");
  context.addResult(DType::Float32, Dims{q[0], q[1], q[2], v[3]});
  for (const Dims& now : {k, v}) context.addResult(DType::Float32, Dims{now[0], now[1], length, now[3]});
}

Rows headOf(const Array& x, size_t head) { return {x.floats() + head * x.size(2) * x.lastSize(), x.lastSize()}; }

void runCachedAttention(const CachedAttentionAttrs& attrs, KernelContext& context) {
  const Array& q = context.operand(kQueries);
  const Array& y = context.result();
  const size_t sharedHeads = context.operand(kKeys).size(1);
  const size_t groupRows = q.size(1) / sharedHeads * q.size(2);
  const float* mask = context.optionalFloats(kMask);
  const Strides maskStrides = mask != nullptr ? stridesOf(context.operand(kMask).shape, 4) : Strides{};
  const Shape allQueries(std::span(q.shape.begin(), 3));
  auto* scores = context.take<float>(context.result(1).size(2));
  for (const Array& result : context.results()) std::fill_n(result.floats(), result.count, 0.0F);

  for (size_t head = 0; head < q.size(0) * sharedHeads; ++head) {
    const Placement placement(attrs, context.storedOperands(), head / sharedHeads);
    for (size_t i = 0; i < 2; ++i) {
      const Array& now = context.operand(kKeys + i);
      const Rows present = headOf(context.result(1 + i), head);
      std::copy_n(headOf(context.operand(kPastKeys + i), head).data, placement.kept() * present.stride, present.data);
      std::copy_n(headOf(now, head).data, now.size(2) * present.stride, present[placement.kept()]);
    }
    const Rows keys = headOf(context.result(1), head);
    const Rows values = headOf(context.result(2), head);
    for (size_t row = head * groupRows; row < (head + 1) * groupRows; ++row) {
      const size_t first = placement.firstKey(row % q.size(2));
      const size_t count = placement.endKey(row % q.size(2)) - first;
      const size_t maskRow = offsetOf(row, allQueries, maskStrides);
      std::fill_n(scores, count, 0.0F);
      addProductTransposed({1, count, keys.stride}, {q.floats() + row * keys.stride}, {keys[first], keys.stride},
                           {scores});
      for (size_t key = 0; key < count; ++key) {
        scores[key] *= attrs.scale;
        if (attrs.softcap > 0) scores[key] = attrs.softcap * std::tanh(scores[key] / attrs.softcap);
        if (mask != nullptr) scores[key] += mask[maskRow + (first + key) * maskStrides[3]];
      }
      softmax(scores, scores, count, 1, false);
      if (attrs.zeroNanRows && count > 0 && std::isnan(scores[0])) continue;
      addProduct({1, values.stride, count}, {scores}, {values[first], values.stride},
                 {y.floats() + row * values.stride});
    }
  }
}

}  // namespace

int64_t cached::presentLength(std::span<const TensorView> operands) {
  const int64_t past = operands[kPastKeys].shape[kPositionAxis];
  if (operands.size() > kLeastLength) return std::max(past, storedInteger(operands[kLeastLength], 0));
  return past + operands[kKeys].shape[kPositionAxis];
}

cached::Placement::Placement(const CachedAttentionAttrs& attrs, std::span<const TensorView> operands, size_t sample)
    : isCausal_(operands.size() > kLastPositions),
      kept_(static_cast<size_t>(operands[kPastKeys].shape[kPositionAxis])),
      end_(static_cast<size_t>(presentLength(operands))) {
  if (!isCausal_) return;
  const int64_t last = storedInteger(operands[kLastPositions], sample);
  const int64_t count = operands[kKeys].shape[kPositionAxis];
  const auto past = static_cast<int64_t>(kept_);
  const auto length = static_cast<int64_t>(end_);
  const Shape& mask = operands[kMask].shape;
  const int64_t masked = mask.rank() == 0 || mask.back() == 1 ? length : std::min(length, mask.back());
  if (last < 0 || last >= masked || count > length || last + 1 - count > past) {
    fail(ErrorCode::InvalidInput, count, " new positions cannot end at position ", last, " after a past of ", past,
         ", with a mask of ", masked, "; the mask must cover the past and the new positions");
  }
  window_ = static_cast<size_t>(std::clamp<int64_t>(attrs.window, 0, length));
  kept_ = static_cast<size_t>(std::max<int64_t>(last + 1 - count, 0));
  end_ = static_cast<size_t>(last + 1);
}

constinit const OpKind<RotaryAttrs> Rotary = define<RotaryAttrs, inferRotary, runRotary>("Rotary", {3});
constinit const OpKind<CachedAttentionAttrs> CachedAttention =
    define<CachedAttentionAttrs, inferCachedAttention, runCachedAttention>("CachedAttention", {5, 8});

}  // namespace netfold::ops
