#pragma once

#include "base/tensor.h"

namespace netfold::runtime {

/// The last two axes of a tensor, and those before them.
struct Matrices {
  Matrices() = default;
  explicit Matrices(const Shape& shape)
      : batch(std::span(shape.begin(), shape.rank() - 2)),
        rows(static_cast<size_t>(shape[shape.rank() - 2])),
        columns(static_cast<size_t>(shape.back())) {}

  float* at(const TensorView& tensor, size_t matrix, size_t row = 0) const {
    return tensor.data<float>() + (matrix * rows + row) * columns;
  }

  Shape batch;
  size_t rows = 0;
  size_t columns = 0;
};

}  // namespace netfold::runtime
