#include "runtime/kernels/codec.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/kernels/bytes.h"

namespace netfold::kernels {
namespace {

/// The difference between the two exponent biases, where a float32 has its exponent.
constexpr int32_t kRebias = (127 - 15) << 23;
/// At 0.5 a float32 has the spacing of the subnormal float16 numbers.
constexpr int32_t kHalfBits = std::bit_cast<int32_t>(0.5F);

NETFOLD_INLINE F32x4 widenHalves(I32x4 bits) {
  const I32x4 size = bits & 0x7fff;
  const I32x4 normal = (size << 13) + kRebias + ((size >= 0x7c00) & kRebias);
  const auto subnormal = as<I32x4>(as<F32x4>(size | kHalfBits) - 0.5F);
  return as<F32x4>(as<U32x4>(select(size < 0x0400, subnormal, normal)) | as<U32x4>(bits & 0x8000) << 16);
}

NETFOLD_INLINE I32x4 narrowToHalves(F32x4 value) {
  const F32x4 size = atMost(magnitude(value), splat(65536));
  const auto bits = as<I32x4>(size);
  const I32x4 normal = (bits - kRebias + 0x0fff + ((bits >> 13) & 1)) >> 13;
  const I32x4 finite = select(size < 0x1p-14F, as<I32x4>(size + 0.5F) - kHalfBits, normal);
  return select(size >= 0, finite, I32x4{} + 0x7e00) | ((as<I32x4>(value) >> 16) & 0x8000);
}

NETFOLD_INLINE F32x4 lowFloats(I16x8 words) { return toFloat(wasm_i32x4_extend_low_i16x8(raw(words))); }
NETFOLD_INLINE F32x4 highFloats(I16x8 words) { return toFloat(wasm_i32x4_extend_high_i16x8(raw(words))); }

template <class InSteps>
NETFOLD_INLINE void encodeWith(const ByteCoding& coding, const float* x, uint8_t* y, size_t count, InSteps inSteps) {
  const ByteWriter write(coding);
  const auto at = [&](size_t i) {
    const F32x4 steps = inSteps(load(x + i));
    return as<F32x4>(raw(steps) & wasm_f32x4_eq(raw(steps), raw(steps)));
  };
#pragma clang loop unroll(disable)
  for (const uint8_t* end = y + count / 16 * 16; y != end; x = pinned(x + 16), y = pinned(y + 16)) {
    store(y, write.pack(at(0), at(4), at(8), at(12)));
  }
  const size_t rest = count % 16;
#pragma clang loop unroll(disable)
  for (size_t i = 0; i < rest; i += 8) write(y + i, at(i), at(rest - i > 4 ? i + 4 : i), rest - i);
}

}  // namespace

void decodeBytes(const ByteCoding& coding, const uint8_t* x, float* y, size_t count) {
  const ByteReader read(coding);
  const F32x4 scale = splat(coding.scale);
  size_t i = 0;
  for (; i + 8 <= count; i += 8) {
    const I16x8 words = read(x + i);
    store(y + i, lowFloats(words) * scale);
    store(y + i + 4, highFloats(words) * scale);
  }
  for (; i < count; i += 4) storeUpTo(y + i, lowFloats(read(x + i)) * scale, count - i);
}

void encodeBytes(const ByteCoding& coding, const float* x, uint8_t* y, size_t count) {
  encodeWith(coding, x, y, count, [scale = splat(coding.scale)](F32x4 value) { return value / scale; });
}

void roundToBytes(const ByteCoding& coding, const float* x, uint8_t* y, size_t count) {
  if (!std::isnormal(1 / coding.scale)) return encodeBytes(coding, x, y, count);
  encodeWith(coding, x, y, count, [factor = splat(1 / coding.scale)](F32x4 value) { return value * factor; });
}

void widenBytes(const ByteCoding& coding, const uint8_t* x, int16_t* y, size_t count) {
  const ByteReader read(coding);
  for (size_t i = 0; i < count; i += 8) store(y + i, read(x + i));
}

// In XNNPACK's fixed point, so that a TFLite model gives the bytes that it does in LiteRT. Only exact ties differ.
void addBytes(const ByteSum& sum, const uint8_t* a, const uint8_t* b, uint8_t* y, size_t count) {
  const std::array ratios{sum.a.scale / sum.result.scale, sum.b.scale / sum.result.scale};
  const int shift = 20 - std::ilogb(std::max(std::abs(ratios[0]), std::abs(ratios[1])));
  // Each multiplier has 21 bits, and is split in two for the 16-bit dot product.
  constexpr int kLowBits = 8;
  I16x8 high{};
  I16x8 low{};
  for (int lane = 0; lane < 8; ++lane) {
    const auto multiplier = static_cast<int32_t>(std::nearbyint(ratios[lane % 2] * static_cast<float>(1 << shift)));
    high[lane] = static_cast<int16_t>(multiplier >> kLowBits);
    low[lane] = static_cast<int16_t>(multiplier & ((1 << kLowBits) - 1));
  }
  const int32_t underHalf = (1 << (shift - 1)) - 1;
  const auto steps = [&](I16x8 pairs) {
    const I32x4 fixed = wasm_i32x4_shl(wasm_i32x4_dot_i16x8(raw(pairs), raw(high)), kLowBits) +
                        wasm_i32x4_dot_i16x8(raw(pairs), raw(low));
    return toFloat(wasm_i32x4_shr(fixed + underHalf + (wasm_i32x4_shr(fixed, shift) & 1), shift));
  };

  const ByteReader readA(sum.a);
  const ByteReader readB(sum.b);
  const ByteWriter write(sum.result, sum.clamp);
  for (size_t i = 0; i < count; i += 8) {
    const I16x8 u = readA(a + i);
    const I16x8 v = readB(b + i);
    write(y + i, steps(__builtin_shufflevector(u, v, 0, 8, 1, 9, 2, 10, 3, 11)),
          steps(__builtin_shufflevector(u, v, 4, 12, 5, 13, 6, 14, 7, 15)), count - i);
  }
}

void decodeHalves(const uint16_t* x, float* y, size_t count) {
  for (size_t i = 0; i < count; i += 4) storeUpTo(y + i, widenHalves(wasm_u32x4_load16x4(x + i)), count - i);
}

void encodeHalves(const float* x, uint16_t* y, size_t count) {
  for (size_t i = 0; i < count; i += 4) {
    const I32x4 halves = narrowToHalves(load(x + i));
    storeBytesUpTo8(reinterpret_cast<uint8_t*>(y + i), wasm_u16x8_narrow_i32x4(halves, halves), (count - i) * 2);
  }
}

}  // namespace netfold::kernels
