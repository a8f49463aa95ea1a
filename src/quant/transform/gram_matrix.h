#pragma once

#include "base/tensor.h"

namespace netfold::quant {

/// The sum of x xT over some vectors x, and later its Cholesky factor. Only the upper triangle means anything.
/// Nearly all the work on it is done in blocks, by the runtime's matrix product.
class GramMatrix {
 public:
  explicit GramMatrix(size_t size) : size_(size), elements_(size * size) {}

  size_t size() const { return size_; }
  float* operator[](size_t row) { return &elements_[row * size_]; }
  const float* operator[](size_t row) const { return &elements_[row * size_]; }

  /// Adds `count` vectors that start `stride` floats apart.
  void add(const float* vectors, size_t stride, size_t count);
  /// The matrix of the same vectors with their elements in this order.
  GramMatrix reordered(std::span<const size_t> order) const;
  /// Turns H into the U for which H = UT U. False if H is not positive definite, which leaves nothing of use.
  [[nodiscard]] bool factorize();

 private:
  /// Adds sign * x xT to the square that starts at row and column `first`, for vectors as long as that is wide.
  void update(size_t first, float sign, const float* vectors, size_t stride, size_t count);

  size_t size_;
  Floats elements_;
};

}  // namespace netfold::quant
