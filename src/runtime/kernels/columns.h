// Kernels that normalize the columns of a matrix, as the channels of an image are.
#pragma once

#include <cstddef>

namespace netfold::kernels {

/// For each column, the sum of its elements' differences from its first, and the sum of their squares. A large common
/// offset thus costs no precision. Both results need room for whole vectors.
void sumDeviations(const float* x, size_t rows, size_t columns, float* sums, float* squares);

/// Each has one for every column.
struct ColumnNormalization {
  const float* means;
  const float* factors;
  const float* bias;
};
/// y = (x - mean) * factor + bias.
void normalizeColumns(const ColumnNormalization& normalization, const float* x, float* y, size_t rows, size_t columns);

}  // namespace netfold::kernels
