// Products of a few rows with a matrix that is read once, in order and where it lies. With so few rows, as when one
// token attends to a cache, packing the matrix would take longer than using it.
#pragma once

#include <cstddef>

namespace netfold::kernels {

/// A dense matrix whose rows are a positive multiple of 4 long.
struct StreamedMatrix {
  const float* data;
  size_t rows;
  size_t length;
};

/// y [count][matrix.rows] = x [count][matrix.length] times the matrix's transpose. The rows of y are `stride` apart.
void multiplyByTransposed(const float* x, size_t count, StreamedMatrix matrix, float* y, size_t stride);
/// y [count][matrix.length] = x [count][matrix.rows] times the matrix. The rows of x are `stride` apart.
void multiplyByStreamed(const float* x, size_t count, size_t stride, StreamedMatrix matrix, float* y);

}  // namespace netfold::kernels
