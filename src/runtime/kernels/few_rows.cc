#include "runtime/kernels/few_rows.h"

#include <algorithm>

#include "runtime/kernels/simd.h"

namespace netfold::kernels {
namespace {

/// More would not fit the registers.
constexpr size_t kMostRows = 3;
/// Memory delivers more from several places at once than from one. So the matrix is cut into this many runs of rows,
/// and a band has one row of each.
constexpr size_t kBand = 3;

/// The sums of the lanes of each of three vectors.
NETFOLD_INLINE F32x4 sumsOfLanes(F32x4 a, F32x4 b, F32x4 c) {
  const F32x4 ab = __builtin_shufflevector(a, b, 0, 4, 1, 5) + __builtin_shufflevector(a, b, 2, 6, 3, 7);
  const F32x4 cc = __builtin_shufflevector(c, c, 0, 0, 1, 1) + __builtin_shufflevector(c, c, 2, 2, 3, 3);
  return __builtin_shufflevector(ab, cc, 0, 1, 4, 5) + __builtin_shufflevector(ab, cc, 2, 3, 6, 7);
}

/// The last run may be short, and then its bands repeat the matrix's last row.
template <size_t Rows>
void dotRows(const float* x, StreamedMatrix matrix, float* y, size_t stride) {
  const size_t length = matrix.length;
  const size_t run = (matrix.rows + kBand - 1) / kBand;
  for (size_t first = 0; first < run; ++first) {
    size_t places[kBand];
#pragma unroll
    for (size_t b = 0; b < kBand; ++b) places[b] = std::min(first + b * run, matrix.rows - 1);
    F32x4 sums[Rows][kBand] = {};
    for (size_t i = 0; i < length; i += 4) {
      F32x4 others[kBand];
#pragma unroll
      for (size_t b = 0; b < kBand; ++b) others[b] = load(matrix.data + places[b] * length + i);
#pragma unroll
      for (size_t r = 0; r < Rows; ++r) {
        const F32x4 own = load(x + r * length + i);
#pragma unroll
        for (size_t b = 0; b < kBand; ++b) sums[r][b] = pinned(multiplyAdd(own, others[b], sums[r][b]));
      }
    }
#pragma unroll
    for (size_t r = 0; r < Rows; ++r) {
      const F32x4 dots = sumsOfLanes(sums[r][0], sums[r][1], sums[r][2]);
#pragma unroll
      for (size_t b = 0; b < kBand; ++b) y[r * stride + places[b]] = dots[b];
    }
  }
}

/// Adds `Band` rows of the matrix, `run` apart from `row` on, to each row of y, with the weights that x has for them.
template <size_t Rows, size_t Band>
NETFOLD_INLINE void addBand(const float* x, size_t stride, StreamedMatrix matrix, size_t row, size_t run, float* y) {
  const size_t length = matrix.length;
  F32x4 weights[Rows][Band];
#pragma unroll
  for (size_t i = 0; i < Rows * Band; ++i) {
    weights[i / Band][i % Band] = splat(x[i / Band * stride + row + i % Band * run]);
  }
  for (size_t i = 0; i < length; i += 4) {
    F32x4 others[Band];
#pragma unroll
    for (size_t b = 0; b < Band; ++b) others[b] = load(matrix.data + (row + b * run) * length + i);
#pragma unroll
    for (size_t r = 0; r < Rows; ++r) {
      F32x4 sum = load(y + r * length + i);
#pragma unroll
      for (size_t b = 0; b < Band; ++b) sum = multiplyAdd(weights[r][b], others[b], sum);
      store(y + r * length + i, sum);
    }
  }
}

template <size_t Rows>
void weighRows(const float* x, size_t stride, StreamedMatrix matrix, float* y) {
  const size_t run = matrix.rows / kBand;
  std::fill_n(y, Rows * matrix.length, 0.0F);
  for (size_t row = 0; row < run; ++row) addBand<Rows, kBand>(x, stride, matrix, row, run, y);
  for (size_t row = kBand * run; row < matrix.rows; ++row) addBand<Rows, 1>(x, stride, matrix, row, 0, y);
}

}  // namespace

void multiplyByTransposed(const float* x, size_t count, StreamedMatrix matrix, float* y, size_t stride) {
  static constexpr decltype(&dotRows<1>) kKernels[kMostRows] = {dotRows<1>, dotRows<2>, dotRows<3>};
  for (size_t row = 0; row < count; row += kMostRows) {
    kKernels[std::min(kMostRows, count - row) - 1](x + row * matrix.length, matrix, y + row * stride, stride);
  }
}

void multiplyByStreamed(const float* x, size_t count, size_t stride, StreamedMatrix matrix, float* y) {
  static constexpr decltype(&weighRows<1>) kKernels[kMostRows] = {weighRows<1>, weighRows<2>, weighRows<3>};
  for (size_t row = 0; row < count; row += kMostRows) {
    kKernels[std::min(kMostRows, count - row) - 1](x + row * stride, stride, matrix, y + row * matrix.length);
  }
}

}  // namespace netfold::kernels
