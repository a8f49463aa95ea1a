#include "runtime/kernels/columns.h"

#include "runtime/kernels/simd.h"

namespace netfold::kernels {

void sumDeviations(const float* x, size_t rows, size_t columns, float* sums, float* squares) {
  for (size_t c = 0; c < columns; c += 4) {
    store(sums + c, splat(0));
    store(squares + c, splat(0));
  }
  for (const float* row = x + columns; row < x + rows * columns; row += columns) {
    for (size_t c = 0; c < columns; c += 4) {
      const F32x4 deviation = load(row + c) - load(x + c);
      store(sums + c, load(sums + c) + deviation);
      store(squares + c, multiplyAdd(deviation, deviation, load(squares + c)));
    }
  }
}

void normalizeColumns(const ColumnNormalization& normalization, const float* x, float* y, size_t rows, size_t columns) {
  const auto [means, factors, bias] = normalization;
  for (size_t row = 0; row < rows; ++row, x += columns, y += columns) {
    for (size_t c = 0; c < columns; c += 4) {
      storeUpTo(y + c, multiplyAdd(load(x + c) - load(means + c), load(factors + c), load(bias + c)), columns - c);
    }
  }
}

}  // namespace netfold::kernels
