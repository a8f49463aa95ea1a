#include "quant/transform/gram_matrix.h"

#include <algorithm>
#include <cmath>

#include "base/checked.h"
#include "runtime/kernels/gemm.h"

namespace netfold::quant {
namespace {

/// So many vectors make one product, whose operands then stay in the cache.
constexpr size_t kMostVectors = 256;
/// The triangle is covered by strips of so many rows: whole tiles of either height, and whole panels.
constexpr size_t kStripRows = 24;
/// So many rows are factorized one by one before the rest is updated for them all.
constexpr size_t kBlockRows = 48;

void addMultiple(float* __restrict to, float factor, const float* __restrict from, size_t count) {
  for (size_t i = 0; i < count; ++i) to[i] += factor * from[i];
}

}  // namespace

void GramMatrix::add(const float* vectors, size_t stride, size_t count) {
  for (size_t done = 0; done < count; done += kMostVectors) {
    update(0, 1, vectors + done * stride, stride, std::min(kMostVectors, count - done));
  }
}

void GramMatrix::update(size_t first, float sign, const float* vectors, size_t stride, size_t count) {
  const size_t width = size_ - first;
  Floats transposed(width * count);
  for (size_t strip = 0; strip < width; strip += kStripRows) {
    const size_t end = std::min(strip + kStripRows, width);
    for (size_t vector = 0; vector < count; ++vector) {
      for (size_t i = strip; i < end; ++i) transposed[i * count + vector] = vectors[vector * stride + i];
    }
  }
  Floats panels(roundUp(width, kernels::kPanel) * count);
  kernels::packTransposed(transposed.data(), count, width, count, panels.data());

  Floats products(kStripRows * width);
  for (size_t strip = 0; strip < width; strip += kStripRows) {
    const size_t rows = std::min(kStripRows, width - strip);
    const size_t columns = width - strip;
    kernels::multiply({rows, columns, count, &transposed[strip * count], count, &panels[strip * count]},
                      {products.data(), columns});
    for (size_t row = 0; row < rows; ++row) {
      addMultiple((*this)[first + strip + row] + first + strip, sign, &products[row * columns], columns);
    }
  }
}

GramMatrix GramMatrix::reordered(std::span<const size_t> order) const {
  GramMatrix result(size_);
  for (size_t row = 0; row < size_; ++row) {
    for (size_t column = row; column < size_; ++column) {
      const auto [low, high] = std::minmax(order[row], order[column]);
      result[row][column] = (*this)[low][high];
    }
  }
  return result;
}

bool GramMatrix::factorize() {
  for (size_t first = 0; first < size_; first += kBlockRows) {
    const size_t end = std::min(first + kBlockRows, size_);
    for (size_t row = first; row < end; ++row) {
      float* const own = (*this)[row];
      for (size_t above = first; above < row; ++above) {
        addMultiple(own + row, -(*this)[above][row], (*this)[above] + row, size_ - row);
      }
      if (!std::isnormal(own[row]) || own[row] < 0) return false;
      const float factor = 1 / std::sqrt(own[row]);
      for (size_t column = row; column < size_; ++column) own[column] *= factor;
    }
    if (end < size_) update(end, -1, (*this)[first] + end, size_, end - first);
  }
  return true;
}

}  // namespace netfold::quant
