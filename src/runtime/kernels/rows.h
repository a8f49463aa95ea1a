// Kernels that need a whole row before they can give any of it.
#pragma once

#include <cstddef>
#include <cstdint>

namespace netfold::kernels {

/// y = softmax(x * scale + mask). The mask may be null, and y may be x.
void softmax(const float* x, float scale, const float* mask, float* y, size_t count);
/// The same without its last step: gives the sum that y is yet to be divided by.
float softmaxNumerators(const float* x, float scale, const float* mask, float* y, size_t count);

struct Normalization {
  /// Otherwise the mean is taken to be zero.
  bool isCentered;
  float epsilon;
  /// Each has one for every element of a row, or is null.
  const float* scale;
  const float* bias;
};
void normalize(const Normalization& normalization, const float* x, float* y, size_t count);

enum class Reduction : uint8_t { Sum, Max };
float reduceRow(Reduction reduction, const float* x, size_t count);
/// y[c] = factor * the reduction of x[row * stride + c] over the rows.
void reduceColumns(Reduction reduction, const float* x, size_t rows, size_t stride, float factor, float* y,
                   size_t columns);

}  // namespace netfold::kernels
