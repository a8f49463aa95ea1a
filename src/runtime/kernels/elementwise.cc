#include "runtime/kernels/elementwise.h"

#include <cmath>

#include "ops/unary.h"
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

/// The formula takes a vector, and perhaps alpha and beta.
template <class Formula>
void map(const Unary& function, const float* x, float* y, size_t count) {
  if constexpr (std::is_invocable_v<Formula, F32x4>) {
    generate(y, count, [&](size_t i) { return as<F32x4>(Formula()(load(x + i))); });
  } else {
    const F32x4 alpha = splat(function.alpha);
    const F32x4 beta = splat(function.beta);
    generate(y, count, [&](size_t i) { return Formula()(load(x + i), alpha, beta); });
  }
}

template <class Formula>
Unary plain(Formula, float alpha = 0, float beta = 0) {
  return {map<Formula>, alpha, beta};
}

/// For a long formula, which must take plain and wide vectors alike.
template <class Formula>
Unary wide(Formula) {
  return {[](const Unary& function, const float* x, float* y, size_t count) {
    for (; count >= kWideLanes; count -= kWideLanes, x += kWideLanes, y += kWideLanes) store(y, Formula()(loadWide(x)));
    map<Formula>(function, x, y, count);
  }};
}

constexpr auto kClip = [](F32x4 v, F32x4 min, F32x4 max) { return atMost(atLeast(v, min), max); };
constexpr auto kLeakyRelu = [](F32x4 v, F32x4 alpha, F32x4) { return select(v < 0, v * alpha, v); };
constexpr auto kElu = [](F32x4 v, F32x4 alpha, F32x4) {
  return select(v < 0, expMinusOne(atMost(v, splat(0))) * alpha, v);
};
constexpr auto kHardSigmoid = [](F32x4 v, F32x4 alpha, F32x4 beta) {
  return Bounds({0, 1})(multiplyAdd(v, alpha, beta));
};
constexpr auto kGelu = [](auto v) { return gelu(v); };
/// (1 + tanh(u)) / 2 is sigmoid(2 u).
constexpr auto kGeluByTanh = [](auto v) {
  return v / onePlusExpOfNegated(v * polynomial<1.59576912F, 0.0713548163F>(v * v));
};
/// tanh(softplus(x)) is n / (n + 2) for n = exp(x) (exp(x) + 2), and rounds to 1 long before x is 20.
constexpr auto kMish = [](auto v) {
  const auto e = exp(atMost(v, splat(20)));
  return v * (e * (e + 2) / (e * (e + 2) + 2));
};

/// Apart, so that the usual angles keep their constants in registers.
[[gnu::noinline]] F32x4 mendLargeAngles(F32x4 angles, F32x4 results, bool isCosine) {
#pragma clang loop unroll(disable)
  for (int lane = 0; lane < 4; ++lane) {
    if (std::abs(angles[lane]) > kLargestFastAngle) results[lane] = (isCosine ? cosf : sinf)(angles[lane]);
  }
  return results;
}

/// Alpha is 0 for the sine, and 1 for the cosine.
constexpr auto kSine = [](F32x4 v, F32x4 alpha, F32x4) {
  const int32_t quarterTurns = alpha[0] != 0;
  const F32x4 results = sine(v, quarterTurns);
  const bool hasLarge = wasm_v128_any_true(magnitude(v) > kLargestFastAngle);
  return hasLarge ? mendLargeAngles(v, results, quarterTurns != 0) : results;
};

}  // namespace

std::optional<Unary> unaryOf(const Op& op) {
  if (op.is(ops::Abs)) return plain([](F32x4 v) { return magnitude(v); });
  if (op.is(ops::Neg)) return plain([](F32x4 v) { return -v; });
  if (op.is(ops::Sqrt)) return plain([](F32x4 v) { return wasm_f32x4_sqrt(raw(v)); });
  if (op.is(ops::Reciprocal)) return plain([](F32x4 v) { return 1 / v; });
  if (op.is(ops::Floor)) return plain([](F32x4 v) { return wasm_f32x4_floor(raw(v)); });
  if (op.is(ops::Ceil)) return plain([](F32x4 v) { return wasm_f32x4_ceil(raw(v)); });
  if (op.is(ops::Round)) return plain([](F32x4 v) { return wasm_f32x4_nearest(raw(v)); });
  if (op.is(ops::Exp)) return wide([](auto v) { return exp(v); });
  if (op.is(ops::Erf)) return wide([](auto v) { return erf(v); });
  if (op.is(ops::Sin) || op.is(ops::Cos)) return plain(kSine, op.is(ops::Cos) ? 1 : 0);
  if (op.is(ops::Tanh)) return wide([](auto v) { return tanh(v); });
  if (op.is(ops::Sigmoid)) return wide([](auto v) { return sigmoid(v); });
  if (op.is(ops::Silu)) return wide([](auto v) { return v / onePlusExpOfNegated(v); });
  if (op.is(ops::Softplus)) return wide([](auto v) { return softplus(v); });
  if (op.is(ops::Mish)) return wide(kMish);
  if (op.is(ops::Gelu)) return op.attrs(ops::Gelu).approximate ? wide(kGeluByTanh) : wide(kGelu);
  if (op.is(ops::HardSwish)) return plain([](F32x4 v) { return v * Bounds({0, 1})(v * (1.0F / 6) + 0.5F); });
  if (op.is(ops::Relu)) return plain(kClip, 0, ops::Clamp::kInfinity);
  if (op.is(ops::Clip)) return plain(kClip, op.attrs(ops::Clip).min, op.attrs(ops::Clip).max);
  if (op.is(ops::LeakyRelu)) return plain(kLeakyRelu, op.attrs(ops::LeakyRelu).alpha);
  if (op.is(ops::Elu)) return plain(kElu, op.attrs(ops::Elu).alpha);
  if (op.is(ops::HardSigmoid)) {
    return plain(kHardSigmoid, op.attrs(ops::HardSigmoid).alpha, op.attrs(ops::HardSigmoid).beta);
  }
  return std::nullopt;
}

std::optional<Unary> powerOf(float exponent) {
  if (exponent == 2) return plain([](F32x4 v) { return v * v; });
  if (exponent == 3) return plain([](F32x4 v) { return v * v * v; });
  return std::nullopt;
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
