// Between float32 and the compact types, with the rounding of base/encoding.h.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ops/clamp.h"

namespace netfold::kernels {

/// A quantized byte. An unsigned one is handled as the signed byte that flipping its top bit gives.
struct ByteCoding {
  float scale = 1;
  /// That of the signed byte.
  int32_t zeroPoint = 0;
  /// 0x80 for unsigned bytes, else 0.
  uint8_t flip = 0;

  /// The stored byte that stands for zero.
  uint8_t zeroByte() const { return static_cast<uint8_t>(zeroPoint) ^ flip; }
};

void decodeBytes(const ByteCoding& coding, const uint8_t* x, float* y, size_t count);
void encodeBytes(const ByteCoding& coding, const float* x, uint8_t* y, size_t count);
/// Multiplies where `encodeBytes` divides, so a near tie may go the other way. For values that are no more exact.
void roundToBytes(const ByteCoding& coding, const float* x, uint8_t* y, size_t count);
/// Gives the distances from the zero point. May also write the seven elements after them.
void widenBytes(const ByteCoding& coding, const uint8_t* x, int16_t* y, size_t count);

/// clamp(a + b) on their real values, or with a negated scale for b, clamp(a - b).
struct ByteSum {
  ByteCoding a;
  ByteCoding b;
  ByteCoding result;
  ops::Clamp clamp;
};
void addBytes(const ByteSum& sum, const uint8_t* a, const uint8_t* b, uint8_t* y, size_t count);

void decodeHalves(const uint16_t* x, float* y, size_t count);
void encodeHalves(const float* x, uint16_t* y, size_t count);

}  // namespace netfold::kernels
