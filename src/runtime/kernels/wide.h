// Several vectors that go through a formula side by side. One alone leaves the processor waiting on each operation.
#pragma once

#include <array>

#include "runtime/kernels/simd.h"

namespace netfold::kernels {

inline constexpr size_t kWideLanes = 16;
using WideFloats = float __attribute__((vector_size(4 * kWideLanes)));

/// The integers that have as many lanes.
template <class Floats>
using IntegersOf = decltype(Floats{} < Floats{});

/// A plain vector stands for each part of a wide one.
template <class Vector>
NETFOLD_INLINE auto partOf(Vector vector, size_t index) {
  if constexpr (sizeof(Vector) == sizeof(WideFloats)) {
    using Part = std::conditional_t<std::is_same_v<Vector, WideFloats>, F32x4, I32x4>;
    return as<std::array<Part, kWideLanes / 4>>(vector)[index];
  } else {
    return vector;
  }
}

/// Applies a function of plain vectors to each part, and finishes all before whatever comes next.
template <class Function, class... Vectors>
NETFOLD_INLINE WideFloats inParts(Function function, Vectors... vectors) {
  std::array<F32x4, kWideLanes / 4> parts;
#pragma unroll
  for (size_t i = 0; i < parts.size(); ++i) parts[i] = pinned(function(partOf(vectors, i)...));
  return as<WideFloats>(parts);
}

NETFOLD_INLINE WideFloats loadWide(const float* from) {
  WideFloats vector;
  __builtin_memcpy(&vector, from, sizeof vector);
  return vector;
}
NETFOLD_INLINE void store(void* to, WideFloats vector) { __builtin_memcpy(to, &vector, sizeof vector); }

template <class B, class C>
NETFOLD_INLINE WideFloats multiplyAdd(WideFloats a, B b, C c) {
  return inParts([](F32x4 u, F32x4 v, F32x4 w) { return multiplyAdd(u, v, w); }, a, b, c);
}
NETFOLD_INLINE F32x4 minus(F32x4 value, F32x4 other) { return value - other; }
NETFOLD_INLINE WideFloats minus(WideFloats value, F32x4 other) {
  return inParts([&](F32x4 part) { return part - other; }, value);
}
NETFOLD_INLINE WideFloats atLeast(WideFloats value, F32x4 bound) {
  return inParts([&](F32x4 part) { return atLeast(part, bound); }, value);
}
NETFOLD_INLINE WideFloats atMost(WideFloats value, F32x4 bound) {
  return inParts([&](F32x4 part) { return atMost(part, bound); }, value);
}
NETFOLD_INLINE WideFloats magnitude(WideFloats value) {
  return inParts([](F32x4 part) { return magnitude(part); }, value);
}
template <class Mask, class WhenSet>
NETFOLD_INLINE WideFloats select(Mask mask, WhenSet whenSet, WideFloats otherwise) {
  return inParts([](I32x4 m, F32x4 a, F32x4 b) { return select<F32x4>(m, a, b); }, mask, whenSet, otherwise);
}

}  // namespace netfold::kernels
