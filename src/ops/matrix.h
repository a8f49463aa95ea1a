#pragma once

#include "ops/clamp.h"
#include "ops/op.h"

namespace netfold::ops {

struct LinearAttrs {
  Clamp clamp;
  /// With quantized weights and a float operand: the runtime may quantize each row to 8 bits as it comes.
  bool dynamicInt8 = false;
  /// With `dynamicInt8`: a row may be rounded so coarsely that all but its few outliers fit 7 bits.
  bool sevenBitRows = false;
  void fields(Fields& field) {
    clamp.fields(field);
    field("dynamic_int8", dynamicInt8);
    field("seven_bit_rows", sevenBitRows);
  }
};

struct AttentionAttrs {
  float scale = 1;
  /// Whether a row of the softmax that comes out NaN, as when every key is masked, counts as zeros.
  bool zeroNanRows = false;
  void fields(Fields& field) {
    field("scale", scale);
    field("zero_nan_rows", zeroNanRows);
  }
};

/// (x [..., I], weights [O, I], bias [O]?).
extern const OpKind<LinearAttrs> Linear;
/// As NumPy's, of floats or integers.
extern const OpKind<NoAttrs> MatMul;
/// (q [..., L, D], k [..., S, D], v [..., S, E], mask?) gives softmax(scale * q kT + mask) v.
/// The leading axes and the float mask [..., L, S] broadcast, as they would in those products and that sum.
extern const OpKind<AttentionAttrs> Attention;

}  // namespace netfold::ops
