#include "frontend/spatial.h"

#include "ops/binary.h"
#include "ops/indexing.h"
#include "ops/selection.h"

namespace netfold::frontend {
namespace {

/// From [C, O / groups, kernel...] to [O, kernel..., C / groups].
Value* transposedWeights(Emitter& emit, Value* weights, int64_t groups, size_t rank) {
  if (groups == 1) {
    Ints perm = countingUp(1, rank);
    perm.push_back(0);
    return emit.permute(weights, perm);
  }
  Ints perm = countingUp(1, rank + 1);
  perm.front() = 0;
  perm.push_back(1);
  Value* grouped = emit.reshape(weights, {groups, -1, emit.sizes(weights, 1)});
  return emit.reshape(emit.permute(grouped, perm), {-1, emit.sizes(weights, 2), emit.size(grouped, 1)});
}

/// What is padded before one spatial axis, along which the input has `size` and the result `windows`.
Value* leadingPad(Emitter& emit, const ops::PoolAttrs& attrs, size_t axis, Value* size, Value* windows) {
  const ops::Window& window = attrs.window;
  if (window.padding == ops::Padding::Explicit) return emit.ints({window.pads.empty() ? 0 : window.pads[axis]});
  const int64_t overlap = (attrs.kernel[axis] - 1) * window.dilation(axis) + 1 - window.stride(axis);
  Value* covered = emit.apply(ops::Add(), {emit.apply(ops::Mul(), {windows, window.stride(axis)}), overlap});
  Value* total = emit.apply(ops::Max(), {emit.apply(ops::Sub(), {covered, size}), 0});
  return emit.apply(ops::Div(), {emit.apply(ops::Add(), {total, window.padding == ops::Padding::SameLower}), 2});
}

/// Along one spatial axis: for each window and each of its taps, the position that is read. A tap in the padding
/// repeats the nearest one that is not.
Value* tapPositions(Emitter& emit, const ops::PoolAttrs& attrs, size_t axis, Value* size, Value* windows) {
  const int64_t dilation = attrs.window.dilation(axis);
  Value* starts = emit.apply(ops::Mul(), {emit.unsqueeze(emit.iota(windows), {1}), attrs.window.stride(axis)});
  Value* origins = emit.apply(ops::Sub(), {starts, leadingPad(emit, attrs, axis, size, windows)});
  Value* first = emit.apply(ops::Div(), {emit.apply(ops::Sub(), {dilation - 1, origins}), dilation});
  Value* last =
      emit.apply(ops::Div(), {emit.apply(ops::Sub(), {emit.apply(ops::Sub(), {size, 1}), origins}), dilation});
  Value* taps =
      emit.apply(ops::Min(), {emit.apply(ops::Max(), {emit.iota(emit.ints({attrs.kernel[axis]})), first}), last});
  return emit.apply(ops::Add(), {origins, emit.apply(ops::Mul(), {taps, dilation})});
}

}  // namespace

Value* convolved(Emitter& emit, const ops::ConvAttrs& attrs, size_t rank, Value* x, Value* weights, Value* bias,
                 const Encoding& encoding) {
  Values operands{emit.channelsLast(x, rank), emit.channelsLast(weights, rank)};
  if (bias != nullptr) operands.push_back(bias);
  return emit.channelsFirst(emit.add(ops::Conv(attrs), operands, encoding), rank);
}

Value* convolvedTransposed(Emitter& emit, const ops::ConvTransposeAttrs& attrs, size_t rank, Value* x, Value* weights,
                           Value* bias) {
  if (attrs.groups < 1) failInvalid("it has ", attrs.groups, " groups");
  Values operands{emit.channelsLast(x, rank), transposedWeights(emit, weights, attrs.groups, rank)};
  if (bias != nullptr) operands.push_back(bias);
  return emit.channelsFirst(emit.add(ops::ConvTranspose(attrs), operands), rank);
}

Value* pooled(Emitter& emit, const Op& pool, Value* x) {
  const size_t rank = pool.attrs(ops::MaxPool).kernel.size() + 2;
  Value* input = emit.channelsLast(x, rank);
  return emit.channelsFirst(pool.is(ops::MaxPool) ? emit.addMove(pool, {input}).front() : emit.add(pool, {input}),
                            rank);
}

/// Gathers each window, and looks up where its first maximum came from.
Value* positionsOfMaxima(Emitter& emit, const ops::PoolAttrs& attrs, Value* x, Value* maxima, bool columnMajor) {
  const size_t axes = attrs.kernel.size();
  const auto countOf = [&](int64_t start, int64_t end) {
    return emit.reduce(ops::ReduceProd, emit.sizes(x, start, end), {0});
  };
  // Both are [windows..., taps...].
  Value* read = emit.ints({0});
  Value* reported = read;
  for (size_t axis = 0; axis < axes; ++axis) {
    const auto own = static_cast<int64_t>(axis) + 2;
    Ints others = countingUp(0, 2 * axes);
    std::erase_if(others, [&](int64_t other) { return static_cast<size_t>(other) % axes == axis; });
    Value* positions =
        emit.unsqueeze(tapPositions(emit, attrs, axis, emit.size(x, own), emit.size(maxima, own)), others);
    const auto plus = [&](Value* sum, Value* step) {
      return emit.apply(ops::Add(), {sum, emit.apply(ops::Mul(), {positions, step})});
    };
    read = plus(read, countOf(own + 1, INT64_MAX));
    reported = columnMajor ? plus(reported, countOf(2, own)) : read;
  }
  const size_t taps = Shape(attrs.kernel).count();
  Value* planes = emit.reshape(x, {emit.sizes(x, 0, 2), countOf(2, INT64_MAX)});
  Value* windows = emit.add(ops::Gather({2}), {planes, emit.reshape(read, {-1, taps})});
  Value* tap = emit.add(ops::ArgMax({.axis = 3, .keepDims = false}), {windows});
  Value* entry = emit.apply(ops::Add(), {tap, emit.apply(ops::Mul(), {emit.iota(emit.size(windows, 2)), taps})});
  return emit.add(ops::Gather(), {emit.reshape(reported, {-1}), entry});
}

}  // namespace netfold::frontend
