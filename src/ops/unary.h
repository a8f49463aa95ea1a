// Elementwise operators of one operand. They mean what ONNX's of the same name mean.
#pragma once

#include "ops/clamp.h"
#include "ops/op.h"

namespace netfold::ops {

struct AlphaAttrs {
  float alpha = 1;
  void fields(Fields& field) { field("alpha", alpha); }
};

struct HardSigmoidAttrs {
  float alpha = 0.2F;
  float beta = 0.5F;
  void fields(Fields& field) {
    field("alpha", alpha);
    field("beta", beta);
  }
};

struct GeluAttrs {
  /// The tanh approximation, in place of erf.
  bool approximate = false;
  void fields(Fields& field) { field("approximate", approximate); }
};

extern const OpKind<NoAttrs> Abs, Neg, Sign, Ceil, Floor, Round, Sqrt, Reciprocal, Exp, Log, Erf;
extern const OpKind<NoAttrs> Sin, Cos, Tan, Asin, Acos, Atan, Sinh, Cosh, Tanh, Asinh, Acosh, Atanh;
extern const OpKind<NoAttrs> Not, BitwiseNot, IsNaN;
extern const OpKind<NoAttrs> Relu, Sigmoid, HardSwish, Softplus, Mish;
/// x * sigmoid(x).
extern const OpKind<NoAttrs> Silu;
/// Of floats, with constant bounds. Other clips are Max and Min.
extern const OpKind<Clamp> Clip;
extern const OpKind<AlphaAttrs> LeakyRelu, Elu;
extern const OpKind<HardSigmoidAttrs> HardSigmoid;
extern const OpKind<GeluAttrs> Gelu;

}  // namespace netfold::ops
