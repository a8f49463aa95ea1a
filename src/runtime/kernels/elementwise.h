// Every kernel in this folder may read, but never writes, up to Buffer::kPadding bytes past the end of an array.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "ops/clamp.h"
#include "ops/op.h"

namespace netfold::kernels {

/// A function of one float.
struct Unary {
  void (*loop)(const Unary& function, const float* x, float* y, size_t count);
  /// The operator's attributes of these names. For Clip, its bounds.
  float alpha = 0;
  float beta = 0;
};

/// Empty if the operator has no vector kernel.
std::optional<Unary> unaryOf(const Op& op);
/// Empty unless the exponent is 2 or 3.
std::optional<Unary> powerOf(float exponent);

struct Binary {
  enum Kind : uint8_t { Add, Sub, Mul, Div, Min, Max, PRelu };
  Kind kind;
  ops::Clamp clamp;
};

/// The result may be an operand.
inline void apply(const Unary& function, const float* x, float* y, size_t count) {
  function.loop(function, x, y, count);
}
void apply(const Binary& function, const float* a, const float* b, float* y, size_t count);

/// `count` floats, taken from every `stride`th: 1 copies and 0 fills. May also write the three floats after them.
void spread(const float* from, size_t stride, float* to, size_t count);
/// Copies `rows` runs of `size` bytes, quickly also when they are short. The strides are in bytes, and may wrap around.
void copyRows(const uint8_t* from, size_t fromStride, uint8_t* to, size_t toStride, size_t size, size_t rows);
/// y[i] = table[x[i]].
void lookUp(const uint8_t* table, const uint8_t* x, uint8_t* y, size_t count);

}  // namespace netfold::kernels
