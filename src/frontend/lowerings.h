// Functions that several formats have and the IR does not, built from the IR's operators.
#pragma once

#include "frontend/emitter.h"
#include "ops/fourier.h"

namespace netfold::frontend {

// einsum.cc

/// Contracts the operands pairwise from the left, each pair with one MatMul.
Value* lowerEinsum(Emitter& emit, std::string_view equation, const Values& operands);

// fourier.cc

/// The weights [rows, samples, parts] whose product with a signal is its transform.
Value* fourierBasis(Emitter& emit, int64_t length, const ops::FourierAttrs& transform);
/// Transforms along `axis`. The last axis holds the real parts, and perhaps the imaginary ones.
Value* fourierTransform(Emitter& emit, Value* x, int64_t axis, int64_t length, const ops::FourierAttrs& transform);
/// From [batch, time, parts] to [batch, frames, bins, 2]. The window may be null.
Value* shortTimeFourier(Emitter& emit, Value* signal, Value* window, int64_t length, int64_t hop, bool oneSided);

// heads.cc. Attention heads are [batch, heads, length, size].

/// From [batch, length, heads * size], and back.
Value* splitHeads(Emitter& emit, Value* x, int64_t heads);
Value* mergeHeads(Emitter& emit, Value* x);
/// Repeats each head of the keys or values for the query heads that share it.
Value* repeatHeads(Emitter& emit, Value* x, Value* q);
/// One over the root of the size of a head. If that size is dynamic, this divides the queries instead and gives 1.
float defaultScale(Emitter& emit, Value*& q);

/// A rotary position embedding.
struct Rotation {
  /// Each is [batch, 1, length, width / 2].
  Value* cosine;
  Value* sine;
  /// How many of a head's elements it turns.
  int64_t width;
  /// Neighbours make a pair, in place of elements half the width apart.
  bool interleaved;
};
Value* rotated(Emitter& emit, Value* heads, const Rotation& by);

// norms.cc

/// With the reduced axes kept.
struct Moments {
  Moments(Emitter& emit, Value* x, const Ints& axes);
  Value* mean;
  Value* centered;
  Value* variance;
};
Value* deviationOf(Emitter& emit, Value* variance, float epsilon);
Value* normalized(Emitter& emit, Value* centered, Value* variance, Value* scale, Value* bias, float epsilon);
/// Of a channels-first `x`.
Value* groupNormalized(Emitter& emit, Value* x, int64_t groups, Value* scale, Value* bias, float epsilon);

// elementwise.cc

Value* softsignOf(Emitter& emit, Value* x);
Value* seluOf(Emitter& emit, Value* x, float alpha, float gamma);
/// Zero wherever x is not above the threshold.
Value* thresholded(Emitter& emit, Value* x, float threshold);
/// log(1 + x) and exp(x) - 1, accurate near zero.
Value* log1pOf(Emitter& emit, Value* x);
Value* expm1Of(Emitter& emit, Value* x);

}  // namespace netfold::frontend
