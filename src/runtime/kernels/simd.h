// 128-bit vectors with arithmetic operators. For this folder's .cc files alone, which are built once for plain SIMD
// and once for relaxed SIMD.
#pragma once

#include <wasm_simd128.h>

#include <bit>
#include <cstddef>
#include <cstdint>

#include "ops/clamp.h"

#define NETFOLD_INLINE [[gnu::always_inline]] inline

namespace netfold::kernels {

using F32x4 = float __attribute__((vector_size(16)));
using I32x4 = int32_t __attribute__((vector_size(16)));
/// Wraps on overflow.
using U32x4 = uint32_t __attribute__((vector_size(16)));
using I16x8 = int16_t __attribute__((vector_size(16)));

template <class To, class From>
NETFOLD_INLINE To as(From vector) {
  return std::bit_cast<To>(vector);
}
template <class Vector>
NETFOLD_INLINE v128_t raw(Vector vector) {
  return as<v128_t>(vector);
}

template <class Vector = F32x4>
NETFOLD_INLINE Vector load(const void* from) {
  return as<Vector>(wasm_v128_load(from));
}
template <class Vector>
NETFOLD_INLINE void store(void* to, Vector vector) {
  wasm_v128_store(to, raw(vector));
}

/// The first `count` lanes, or all if there are fewer than that.
NETFOLD_INLINE void storeUpTo(float* to, F32x4 vector, size_t count) {
  if (count >= 4) return store(to, vector);
  if (count > 0) to[0] = vector[0];
  if (count > 1) to[1] = vector[1];
  if (count > 2) to[2] = vector[2];
}

/// The first `count` of the low eight bytes.
NETFOLD_INLINE void storeBytesUpTo8(uint8_t* to, v128_t bytes, size_t count) {
  if (count >= 8) return wasm_v128_store64_lane(to, bytes, 0);
  auto word = static_cast<uint64_t>(wasm_i64x2_extract_lane(bytes, 0));
#pragma clang loop unroll(disable) vectorize(disable)
  for (size_t i = 0; i < count; ++i, word >>= 8) to[i] = static_cast<uint8_t>(word);
}

NETFOLD_INLINE F32x4 splat(float value) { return as<F32x4>(wasm_f32x4_splat(value)); }

/// The value, computed at this point and opaque from here on. Engines allocate registers in the order in which the
/// compiler leaves the code, and its own order keeps so many operands waiting that they spill. A pinned pointer keeps
/// the constant offsets that are added to it, which cost nothing in a load.
template <class Value>
NETFOLD_INLINE Value pinned(Value value) {
  asm volatile("" : "+r"(value));
  return value;
}

/// A constant that an engine keeps in a register. One that it can see through, it builds anew at each use.
template <uint32_t Lane>
NETFOLD_INLINE v128_t heldConstant() {
  static constexpr uint32_t kLane = Lane;
  return wasm_v128_load32_splat(pinned(&kLane));
}

template <float Lane>
NETFOLD_INLINE F32x4 held() {
  return as<F32x4>(heldConstant<std::bit_cast<uint32_t>(Lane)>());
}

/// WebAssembly cannot prefetch, so tiles read a byte or two of the weights that come next with each turn of their loop.
/// Memory then delivers those evenly, in place of all at once for the first tile that needs them.
struct ReadAhead {
  const volatile uint8_t* next;
  size_t pitch;
};

#ifdef __wasm_relaxed_simd__
inline constexpr bool kHasFusedMultiplyAdd = true;
#else
inline constexpr bool kHasFusedMultiplyAdd = false;
#endif

/// a * b + c, rounded once or twice.
NETFOLD_INLINE F32x4 multiplyAdd(F32x4 a, F32x4 b, F32x4 c) {
#ifdef __wasm_relaxed_simd__
  return as<F32x4>(wasm_f32x4_relaxed_madd(raw(a), raw(b), raw(c)));
#else
  return a * b + c;
#endif
}

/// These two let a NaN in `value` through.
NETFOLD_INLINE F32x4 atLeast(F32x4 value, F32x4 bound) { return as<F32x4>(wasm_f32x4_pmax(raw(value), raw(bound))); }
NETFOLD_INLINE F32x4 atMost(F32x4 value, F32x4 bound) { return as<F32x4>(wasm_f32x4_pmin(raw(value), raw(bound))); }

struct Bounds {
  explicit Bounds(ops::Clamp clamp) : min(splat(clamp.min)), max(splat(clamp.max)) {}
  NETFOLD_INLINE F32x4 operator()(F32x4 value) const { return atMost(atLeast(value, min), max); }
  F32x4 min;
  F32x4 max;
};

/// Each lane of `mask` is all ones or all zeros, as comparisons give.
template <class Vector>
  requires(sizeof(Vector) == sizeof(v128_t))
NETFOLD_INLINE Vector select(I32x4 mask, Vector whenSet, Vector otherwise) {
  return as<Vector>(wasm_v128_bitselect(raw(whenSet), raw(otherwise), mask));
}

NETFOLD_INLINE F32x4 magnitude(F32x4 value) { return as<F32x4>(wasm_f32x4_abs(raw(value))); }
NETFOLD_INLINE F32x4 toFloat(I32x4 value) { return as<F32x4>(wasm_f32x4_convert_i32x4(value)); }
/// Set in the first `count` lanes, for a count of up to 4.
NETFOLD_INLINE I32x4 firstLanes(size_t count) { return I32x4{0, 1, 2, 3} < static_cast<int32_t>(count); }

/// Adding this to a float of magnitude under 2^22 rounds it, ties to even, and leaves the integer in the low bits.
inline constexpr float kRoundingBias = 0x1.8p23F;
inline constexpr int32_t kRoundingBiasBits = std::bit_cast<int32_t>(kRoundingBias);

}  // namespace netfold::kernels
