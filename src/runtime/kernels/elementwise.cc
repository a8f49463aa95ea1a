#include "runtime/kernels/elementwise.h"

#include "runtime/kernels/math.h"

namespace netfold::kernels {
namespace {

/// Stores `vectorAt(i)` at y + i for every fourth i.
template <class VectorAt>
NETFOLD_INLINE void generate(float* y, size_t count, VectorAt vectorAt) {
  size_t i = 0;
  for (; i + 4 <= count; i += 4) store(y + i, vectorAt(i));
  if (i < count) storeUpTo(y + i, vectorAt(i), count - i);
}

}  // namespace

void apply(const Unary& function, const float* x, float* y, size_t count) {
  const auto map = [&](auto f) { generate(y, count, [&](size_t i) { return as<F32x4>(f(load(x + i))); }); };
  const auto mapWide = [&](auto f) {
    for (; count >= kWideLanes; count -= kWideLanes, x += kWideLanes, y += kWideLanes) store(y, f(loadWide(x)));
    map(f);
  };
  const F32x4 alpha = splat(function.alpha);
  const F32x4 beta = splat(function.beta);
  const Bounds unit({0, 1});
  switch (function.kind) {
    case Unary::Clip: return map([&](F32x4 v) { return atMost(atLeast(v, alpha), beta); });
    case Unary::Abs: return map([](F32x4 v) { return magnitude(v); });
    case Unary::Neg: return map([](F32x4 v) { return -v; });
    case Unary::Square: return map([](F32x4 v) { return v * v; });
    case Unary::Cube: return map([](F32x4 v) { return v * v * v; });
    case Unary::Sqrt: return map([](F32x4 v) { return wasm_f32x4_sqrt(raw(v)); });
    case Unary::Reciprocal: return map([](F32x4 v) { return 1 / v; });
    case Unary::Floor: return map([](F32x4 v) { return wasm_f32x4_floor(raw(v)); });
    case Unary::Ceil: return map([](F32x4 v) { return wasm_f32x4_ceil(raw(v)); });
    case Unary::Round: return map([](F32x4 v) { return wasm_f32x4_nearest(raw(v)); });
    case Unary::Exp: return mapWide([](auto v) { return exp(v); });
    case Unary::Erf: return mapWide([](auto v) { return erf(v); });
    case Unary::Tanh: return mapWide([](auto v) { return tanh(v); });
    case Unary::Sigmoid: return mapWide([](auto v) { return sigmoid(v); });
    case Unary::Silu: return mapWide([](auto v) { return v * sigmoid(v); });
    case Unary::HardSigmoid: return map([&](F32x4 v) { return unit(multiplyAdd(v, alpha, beta)); });
    case Unary::HardSwish: return map([&](F32x4 v) { return v * unit(v * (1.0F / 6) + 0.5F); });
    case Unary::LeakyRelu: return map([&](F32x4 v) { return select(v < 0, v * alpha, v); });
    case Unary::Elu: return map([&](F32x4 v) { return select(v < 0, expMinusOne(atMost(v, splat(0))) * alpha, v); });
    case Unary::Gelu:
      return mapWide([](auto v) { return v * multiplyAdd(erf(v * 0.707106781F), splat(0.5F), splat(0.5F)); });
    // (1 + tanh(u)) / 2 is sigmoid(2 u).
    case Unary::GeluByTanh:
      return mapWide([](auto v) { return v * sigmoid(v * polynomial(v * v, 1.59576912F, 0.0713548163F)); });
  }
}

void apply(const Binary& function, const float* a, const float* b, float* y, size_t count) {
  const Bounds bounds(function.clamp);
  const auto zip = [&](auto f) {
    generate(y, count, [&](size_t i) { return bounds(as<F32x4>(f(load(a + i), load(b + i)))); });
  };
  switch (function.kind) {
    case Binary::Add: return zip([](F32x4 u, F32x4 v) { return u + v; });
    case Binary::Sub: return zip([](F32x4 u, F32x4 v) { return u - v; });
    case Binary::Mul: return zip([](F32x4 u, F32x4 v) { return u * v; });
    case Binary::Div: return zip([](F32x4 u, F32x4 v) { return u / v; });
    case Binary::Min: return zip([](F32x4 u, F32x4 v) { return wasm_f32x4_min(raw(u), raw(v)); });
    case Binary::Max: return zip([](F32x4 u, F32x4 v) { return wasm_f32x4_max(raw(u), raw(v)); });
    case Binary::PRelu: return zip([](F32x4 u, F32x4 v) { return select(u < 0, u * v, u); });
  }
}

// A build without this attribute turns the loops into calls that cost more than a short row does.
[[clang::no_builtin]] void spread(const float* from, size_t stride, float* to, size_t count) {
  if (stride == 0) {
    const F32x4 value = splat(*from);
    for (size_t i = 0; i < count; i += 4) store(to + i, value);
  } else {
    for (size_t i = 0; i < count; i += 4) store(to + i, load(from + i));
  }
}

[[clang::no_builtin]] void copyRows(const uint8_t* from, size_t fromStride, uint8_t* to, size_t toStride, size_t size,
                                    size_t rows) {
  // In pieces of one size, the last of which overlaps the one before.
  const auto copyIn = [&]<size_t Piece>() {
    for (size_t row = 0; row < rows; ++row) {
      const uint8_t* source = from + static_cast<ptrdiff_t>(row * fromStride);
      uint8_t* target = to + row * toStride;
      for (size_t i = 0; Piece == sizeof(v128_t) && i + Piece < size; i += Piece) store(target + i, load(source + i));
      if constexpr (Piece < sizeof(v128_t)) __builtin_memcpy_inline(target, source, Piece);
      __builtin_memcpy_inline(target + size - Piece, source + size - Piece, Piece);
    }
  };
  if (size >= 16) return copyIn.operator()<16>();
  if (size >= 8) return copyIn.operator()<8>();
  if (size >= 4) return copyIn.operator()<4>();
  if (size >= 2) return copyIn.operator()<2>();
  if (size == 1) copyIn.operator()<1>();
}

void lookUp(const uint8_t* table, const uint8_t* x, uint8_t* y, size_t count) {
#pragma clang loop unroll_count(4)
  for (size_t i = 0; i < count; ++i) y[i] = table[x[i]];
}

}  // namespace netfold::kernels
