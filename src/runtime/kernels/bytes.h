// Quantized bytes in vectors, eight at a time.
#pragma once

#include "runtime/kernels/codec.h"
#include "runtime/kernels/simd.h"

namespace netfold::kernels {

/// Loads bytes as their distances from the zero point.
class ByteReader {
 public:
  explicit ByteReader(const ByteCoding& coding)
      : flip_(wasm_u8x16_splat(coding.flip)),
        zeroPoint_(as<I16x8>(wasm_i16x8_splat(static_cast<int16_t>(coding.zeroPoint)))) {}

  NETFOLD_INLINE I16x8 operator()(const uint8_t* from) const {
    return as<I16x8>(wasm_i16x8_extend_low_i8x16(wasm_v128_load64_zero(from) ^ flip_)) - zeroPoint_;
  }

 private:
  v128_t flip_;
  I16x8 zeroPoint_;
};

/// Rounds distances from the zero point into bytes. They must not be NaN.
class ByteWriter {
 public:
  /// The clamp bounds the real values.
  explicit ByteWriter(const ByteCoding& coding, ops::Clamp clamp = {})
      : offset_(wasm_i32x4_splat(kRoundingBiasBits - coding.zeroPoint)), flip_(wasm_u8x16_splat(coding.flip)) {
    const ops::Clamp bounds = ops::Clamp{clamp.min / coding.scale, clamp.max / coding.scale}.then(
        {static_cast<float>(INT8_MIN - coding.zeroPoint), static_cast<float>(INT8_MAX - coding.zeroPoint)});
    lowest_ = splat(bounds.min);
    highest_ = wasm_i8x16_splat(static_cast<int8_t>((as<I32x4>(splat(bounds.max) + bias_) - offset_)[0]));
  }

  NETFOLD_INLINE void operator()(uint8_t* to, F32x4 low, F32x4 high, size_t count) const {
    const v128_t words = wasm_i16x8_narrow_i32x4(round(low), round(high));
    storeBytesUpTo8(to, narrow(words, words), count);
  }

  /// Four bytes for each of four vectors.
  NETFOLD_INLINE I32x4 pack(F32x4 a, F32x4 b, F32x4 c, F32x4 d) const {
    return narrow(wasm_i16x8_narrow_i32x4(round(a), round(b)), wasm_i16x8_narrow_i32x4(round(c), round(d)));
  }

 private:
  /// A value too large to round this way still gives a large integer, so the upper bound can wait for the bytes.
  NETFOLD_INLINE I32x4 round(F32x4 value) const { return as<I32x4>(atLeast(value, lowest_) + bias_) - offset_; }
  NETFOLD_INLINE v128_t narrow(v128_t low, v128_t high) const {
    return wasm_i8x16_min(wasm_i8x16_narrow_i16x8(low, high), highest_) ^ flip_;
  }

  F32x4 bias_ = held<kRoundingBias>();
  I32x4 offset_;
  v128_t flip_;
  F32x4 lowest_;
  v128_t highest_;
};

}  // namespace netfold::kernels
