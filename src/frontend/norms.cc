#include "frontend/lowerings.h"
#include "ops/binary.h"
#include "ops/normalization.h"
#include "ops/unary.h"

namespace netfold::frontend {

Moments::Moments(Emitter& emit, Value* x, const Ints& axes)
    : mean(emit.reduce(ops::ReduceMean, x, axes)),
      centered(emit.apply(ops::Sub(), {x, mean})),
      variance(emit.reduce(ops::ReduceMean, emit.apply(ops::Mul(), {centered, centered}), axes)) {}

Value* deviationOf(Emitter& emit, Value* variance, float epsilon) {
  return emit.apply(ops::Sqrt(), {emit.apply(ops::Add(), {variance, epsilon})});
}

Value* normalized(Emitter& emit, Value* centered, Value* variance, Value* scale, Value* bias, float epsilon) {
  Value* factor = emit.apply(ops::Div(), {scale, deviationOf(emit, variance, epsilon)});
  return emit.add(ops::Add(), {emit.add(ops::Mul(), {centered, factor}), bias});
}

Value* groupNormalized(Emitter& emit, Value* x, int64_t groups, Value* scale, Value* bias, float epsilon) {
  const size_t rank = rankOf(x);
  const Op op = ops::GroupNormalization({groups, epsilon});
  if (rank == 2) return emit.squeeze(emit.add(op, {emit.unsqueeze(x, {1}), scale, bias}), {1});
  return emit.channelsFirst(emit.add(op, {emit.channelsLast(x, rank), scale, bias}), rank);
}

}  // namespace netfold::frontend
