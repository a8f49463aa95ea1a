#include <cmath>

#include "frontend/lowerings.h"
#include "ops/binary.h"
#include "ops/heads.h"
#include "ops/movement.h"
#include "ops/unary.h"

namespace netfold::frontend {

Value* splitHeads(Emitter& emit, Value* x, int64_t heads) {
  if (heads < 1) failInvalid("it has ", heads, " heads");
  return emit.permute(emit.reshape(x, {0, 0, heads, emit.apply(ops::Div(), {emit.size(x, 2), heads})}), {0, 2, 1, 3});
}

Value* mergeHeads(Emitter& emit, Value* x) {
  return emit.reshape(emit.permute(x, {0, 2, 1, 3}),
                      {0, 0, emit.apply(ops::Mul(), {emit.size(x, 1), emit.size(x, 3)})});
}

Value* repeatHeads(Emitter& emit, Value* x, Value* q) {
  if (dimOf(x, 1) == dimOf(q, 1)) return x;
  Value* repeats = emit.apply(ops::Div(), {emit.size(q, 1), emit.size(x, 1)});
  Value* repeated = emit.add(ops::Expand(), {emit.unsqueeze(x, {2}), emit.list({repeats, 1, 1})});
  return emit.reshape(repeated, {0, emit.size(q, 1), emit.sizes(x, 2)});
}

float defaultScale(Emitter& emit, Value*& q) {
  if (const Dim size = dimOf(q, -1); size.isStatic()) return 1 / std::sqrt(static_cast<float>(size.value()));
  q = emit.add(ops::Div(), {q, emit.add(ops::Sqrt(), {emit.cast(emit.size(q, -1), DType::Float32)})});
  return 1;
}

Value* rotated(Emitter& emit, Value* heads, const Rotation& by) {
  return by.width == 0 ? heads : emit.add(ops::Rotary({by.width, by.interleaved}), {heads, by.cosine, by.sine});
}

}  // namespace netfold::frontend
