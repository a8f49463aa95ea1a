// Transcendental functions on plain or wide vectors, each within a few units in the last place. NaN gives NaN.
#pragma once

#include "runtime/kernels/wide.h"

namespace netfold::kernels {

/// The coefficients start with the constant one.
template <float Constant, float... Higher, class Floats>
NETFOLD_INLINE Floats polynomial(Floats x) {
  if constexpr (sizeof...(Higher) == 1) {
    return multiplyAdd(x, (held<Higher>(), ...), held<Constant>());
  } else {
    return multiplyAdd(polynomial<Higher...>(x), x, held<Constant>());
  }
}

/// exp(x) = 2^exponent * (1 + fraction).
template <class Floats>
struct Exponential {
  IntegersOf<Floats> exponent;
  Floats fraction;
};

template <class Floats>
NETFOLD_INLINE Exponential<Floats> splitExponential(Floats x) {
  const Floats biased = multiplyAdd(x, splat(1.44269504F), splat(kRoundingBias));
  const Floats n = biased - kRoundingBias;
  // ln 2 in two parts, the first so short that its product with n is exact.
  const Floats r = multiplyAdd(n, splat(2.12194440e-4F), multiplyAdd(n, splat(-0.693359375F), x));
  const Floats curve = polynomial<0.5F, 0.166665769F, 0.0416664648F, 0.00836318609F, 0.00139336578F>(r);
  return {as<IntegersOf<Floats>>(biased) - kRoundingBiasBits, multiplyAdd(r * r, curve, r)};
}

/// For exponents from -126 to 127.
template <class Floats>
NETFOLD_INLINE Floats powerOfTwo(IntegersOf<Floats> exponent) {
  return as<Floats>((exponent + 127) << 23);
}

template <class Floats>
NETFOLD_INLINE Floats exp(Floats x) {
  const auto [exponent, fraction] = splitExponential(atMost(atLeast(x, splat(-104)), splat(89)));
  const auto half = exponent >> 1;
  return (fraction + 1) * powerOfTwo<Floats>(half) * powerOfTwo<Floats>(exponent - half);
}

/// For x up to 0. What would be subnormal, and so slow to compute with, is 0.
template <class Floats>
NETFOLD_INLINE Floats expOfNonPositive(Floats x) {
  constexpr float kLowest = -86.5F;
  const auto [exponent, fraction] = splitExponential(atLeast(x, splat(kLowest)));
  return as<Floats>(as<IntegersOf<Floats>>((fraction + 1) * powerOfTwo<Floats>(exponent)) & ~(x < kLowest));
}

/// exp(x) - 1 for x up to 0, accurate near 0.
template <class Floats>
NETFOLD_INLINE Floats expMinusOne(Floats x) {
  const auto [exponent, fraction] = splitExponential(atLeast(x, splat(-20)));
  const Floats scale = powerOfTwo<Floats>(exponent);
  return multiplyAdd(scale, fraction, scale - 1);
}

/// 1 + exp(-x), which sigmoid and its relatives divide by. It is infinite where their result would be subnormal.
template <class Floats>
NETFOLD_INLINE Floats onePlusExpOfNegated(Floats x) {
  const Floats near = atMost(atLeast(x, held<-89.0F>()), held<20.0F>());
  // The low bits are then those of the power of two, with the exponent's bias.
  const F32x4 bias = held<kRoundingBias + 127>();
  const Floats biased = multiplyAdd(near, held<-1.44269504F>(), bias);
  const Floats n = minus(biased, bias);
  const Floats r = multiplyAdd(n, held<-2.12194440e-4F>(), multiplyAdd(n, held<0.693359375F>(), near));
  // The minimax polynomial for exp(-r), within 1e-7 of it.
  const Floats curve = polynomial<1.0F, -0.999999702F, 0.499991506F, -0.166676357F, 0.0418979302F, -0.00829031505F>(r);
  return multiplyAdd(curve, as<Floats>(as<IntegersOf<Floats>>(biased) << 23), held<1.0F>());
}

template <class Floats>
NETFOLD_INLINE Floats sigmoid(Floats x) {
  return 1 / onePlusExpOfNegated(x);
}

/// max(x, 0) + log(1 + e) for e = exp(-|x|). That logarithm is 2 atanh(e / (e + 2)), whose series converges quickly.
template <class Floats>
NETFOLD_INLINE Floats softplus(Floats x) {
  const Floats e = expOfNonPositive(-magnitude(x));
  const Floats s = e / (e + 2);
  // The square of a tiny s would be subnormal, and so slow.
  const Floats t = atLeast(s, splat(1e-6F));
  return atLeast(x, splat(0)) +
         s * polynomial<2.0F, 2.0F / 3, 2.0F / 5, 2.0F / 7, 2.0F / 9, 2.0F / 11, 2.0F / 13>(t * t);
}

template <class Value, class Floats>
NETFOLD_INLINE Floats withSignOf(Value value, Floats sign) {
  return select(I32x4{} + INT32_MAX, value, sign);
}

template <class Floats>
NETFOLD_INLINE Floats tanh(Floats x) {
  const Floats e = expMinusOne(magnitude(x) * -2);
  return withSignOf(e / (e + 2), x);
}

/// Up to here, the number of quarter turns in an angle has exact products with the first two parts of pi / 2.
inline constexpr float kLargestFastAngle = 8192;

/// sin(x + quarterTurns * pi / 2), from the series of the sine or the cosine of what remains within pi / 4 of zero.
NETFOLD_INLINE F32x4 sine(F32x4 x, int32_t quarterTurns) {
  const F32x4 biased = multiplyAdd(x, splat(0.636619772F), splat(kRoundingBias));
  const F32x4 n = biased - kRoundingBias;
  F32x4 r = x;
  for (const float part : {0x1.92p0F, 0x1.fb4p-12F, 0x1.4442d2p-24F}) r = multiplyAdd(n, splat(-part), r);
  const F32x4 t = r * r;
  const F32x4 odd = r * polynomial<1.0F, -1.0F / 6, 1.0F / 120, -1.0F / 5040, 1.0F / 362880>(t);
  const F32x4 even = polynomial<1.0F, -0.5F, 1.0F / 24, -1.0F / 720, 1.0F / 40320, -1.0F / 3628800>(t);
  const U32x4 quadrant = as<U32x4>(biased) + static_cast<uint32_t>(quarterTurns);
  return as<F32x4>(as<U32x4>(select((quadrant & 1) == 0, odd, even)) ^ (quadrant >> 1 << 31));
}

/// Past this, erf rounds to 1.
inline constexpr float kLargestErfArgument = 3.9115F;

/// erf(Factor * x) as a minimax ratio of polynomials. An argument past kLargestErfArgument counts as that.
template <float Factor, class Floats>
NETFOLD_INLINE Floats erfOfMultiple(Floats x) {
  constexpr auto kScaled = [](double coefficient, int power) {
    for (; power > 0; --power) coefficient *= Factor;
    return static_cast<float>(coefficient);
  };
  constexpr float kLimit = kLargestErfArgument / Factor;
  const Floats near = atMost(atLeast(x, held<-kLimit>()), held<kLimit>());
  const Floats t = near * near;
  const Floats above = polynomial<kScaled(1.12837915, 1), kScaled(0.190406729, 3), kScaled(0.0527487621, 5),
                                  kScaled(0.00376562923, 7), kScaled(2.84883177e-4, 9), kScaled(2.05008762e-6, 11)>(t);
  const Floats below = polynomial<1.0F, kScaled(0.502076311, 2), kScaled(0.114109224, 4), kScaled(0.0149692412, 6),
                                  kScaled(0.0011625388, 8), kScaled(3.8091742e-5, 10)>(t);
  return near * above / below;
}

template <class Floats>
NETFOLD_INLINE Floats erf(Floats x) {
  return select(magnitude(x) > kLargestErfArgument, withSignOf(splat(1), x), erfOfMultiple<1.0F>(x));
}

template <class Floats>
NETFOLD_INLINE Floats gelu(Floats x) {
  constexpr float kRootOfHalf = 0.707106781F;
  const F32x4 half = held<0.5F>();
  const Floats share = multiplyAdd(erfOfMultiple<kRootOfHalf>(x), half, half);
  // Far below zero, the last bit of the share would grow with x.
  return x * as<Floats>(as<IntegersOf<Floats>>(share) & (x > -kLargestErfArgument / kRootOfHalf));
}

}  // namespace netfold::kernels
