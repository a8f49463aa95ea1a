#include "frontend/lowerings.h"
#include "ops/binary.h"
#include "ops/unary.h"

namespace netfold::frontend {
namespace {

Value* nearZeroOrElse(Emitter& emit, Value* x, Value* nearZero, Value* elsewhere) {
  return emit.apply(ops::Where(), {emit.apply(ops::Less(), {emit.apply(ops::Abs(), {x}), 0.5}), nearZero, elsewhere});
}

}  // namespace

Value* softsignOf(Emitter& emit, Value* x) {
  return emit.add(ops::Div(), {x, emit.apply(ops::Add(), {emit.add(ops::Abs(), {x}), 1})});
}

Value* thresholded(Emitter& emit, Value* x, float threshold) {
  return emit.apply(ops::Where(), {emit.apply(ops::Greater(), {x, threshold}), x, 0});
}

Value* seluOf(Emitter& emit, Value* x, float alpha, float gamma) {
  return emit.apply(ops::Mul(), {emit.add(ops::Elu({alpha}), {x}), gamma});
}

/// Near zero, where 1 + x would lose x's digits, it is 2 atanh(x / (2 + x)).
Value* log1pOf(Emitter& emit, Value* x) {
  Value* half = emit.apply(ops::Atanh(), {emit.apply(ops::Div(), {x, emit.apply(ops::Add(), {x, 2})})});
  return nearZeroOrElse(emit, x, emit.apply(ops::Mul(), {half, 2}),
                        emit.apply(ops::Log(), {emit.apply(ops::Add(), {x, 1})}));
}

/// Near zero it is tanh(x / 2) (exp(x) + 1).
Value* expm1Of(Emitter& emit, Value* x) {
  Value* power = emit.apply(ops::Exp(), {x});
  Value* tangent = emit.apply(ops::Tanh(), {emit.apply(ops::Mul(), {x, 0.5})});
  Value* nearZero = emit.apply(ops::Mul(), {tangent, emit.apply(ops::Add(), {power, 1})});
  return nearZeroOrElse(emit, x, nearZero, emit.apply(ops::Sub(), {power, 1}));
}

}  // namespace netfold::frontend
