#include "ops/float_rows.h"

#include <array>
#include <cmath>

#include "ops/walk.h"

namespace netfold::ops {
namespace {

constexpr size_t kLanes = 4;
using Lanes [[gnu::vector_size(kLanes * sizeof(float))]] = float;

Lanes load(const float* from) {
  Lanes lanes;
  std::memcpy(&lanes, from, sizeof lanes);
  return lanes;
}

constexpr size_t kTileRows = 2;
constexpr size_t kTileColumns = 4;

/// A tile that hangs over the edge repeats the last row or column, and drops what it computed there.
void addTile(ProductSize size, Rows a, Rows b, Rows c) {
  std::array<const float*, kTileRows> left{};
  std::array<const float*, kTileColumns> right{};
  for (size_t i = 0; i < kTileRows; ++i) left[i] = a[std::min(i, size.rows - 1)];
  for (size_t j = 0; j < kTileColumns; ++j) right[j] = b[std::min(j, size.columns - 1)];

  std::array<Lanes, kTileRows * kTileColumns> sums{};
  const size_t whole = size.depth / kLanes * kLanes;
  for (size_t k = 0; k < whole; k += kLanes) {
#pragma GCC unroll 8
    for (size_t cell = 0; cell < sums.size(); ++cell) {
      sums[cell] += load(left[cell / kTileColumns] + k) * load(right[cell % kTileColumns] + k);
    }
  }
  for (size_t i = 0; i < std::min(kTileRows, size.rows); ++i) {
    for (size_t j = 0; j < std::min(kTileColumns, size.columns); ++j) {
      const Lanes lanes = sums[i * kTileColumns + j];
      float sum = (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]);
      for (size_t k = whole; k < size.depth; ++k) sum += left[i][k] * right[j][k];
      c[i][j] += sum;
    }
  }
}

}  // namespace

void addProduct(ProductSize size, Rows a, Rows b, Rows c) {
  for (size_t i = 0; i < size.rows; ++i) {
    float* sums = c[i];
    size_t k = 0;
    for (; k + 4 <= size.depth; k += 4) {
      const Lanes weights = load(a[i] + k);
      const Rows rows{b[k], b.stride};
      for (size_t j = 0; j < size.columns; ++j) {
        sums[j] +=
            (weights[0] * rows[0][j] + weights[1] * rows[1][j]) + (weights[2] * rows[2][j] + weights[3] * rows[3][j]);
      }
    }
    for (; k < size.depth; ++k) addScaled(a[i][k], b[k], sums, size.columns);
  }
}

void addProductTransposed(ProductSize size, Rows a, Rows b, Rows c) {
  // A band of `a` stays in the cache while all of `b` passes by.
  constexpr size_t kBand = 16;
  for (size_t band = 0; band < size.rows; band += kBand) {
    for (size_t j = 0; j < size.columns; j += kTileColumns) {
      for (size_t i = band; i < std::min(band + kBand, size.rows); i += kTileRows) {
        addTile({size.rows - i, size.columns - j, size.depth}, {a[i], a.stride}, {b[j], b.stride},
                {c[i] + j, c.stride});
      }
    }
  }
}

void addScaled(float weight, const float* x, float* y, size_t count) {
  for (size_t i = 0; i < count; ++i) y[i] += weight * x[i];
}

void fillWithBias(const Array& y, const float* bias) {
  if (bias == nullptr) {
    std::fill_n(y.floats(), y.count, 0.0F);
    return;
  }
  for (size_t row = 0; row < y.count; row += y.lastSize()) std::copy_n(bias, y.lastSize(), y.floats() + row);
}

void clampAll(const Array& y, Clamp clamp) {
  if (!clamp.isNone()) std::transform(y.floats(), y.floats() + y.count, y.floats(), clamp);
}

void softmax(const float* x, float* y, size_t count, size_t stride, bool logarithmic) {
  const size_t end = count * stride;
  float largest = -Clamp::kInfinity;
  for (size_t i = 0; i < end; i += stride) largest = std::max(largest, x[i]);
  double sum = 0;
  for (size_t i = 0; i < end; i += stride) {
    const float shifted = x[i] - largest;
    const float power = std::exp(shifted);
    sum += power;
    y[i] = logarithmic ? shifted : power;
  }
  const auto total = static_cast<float>(sum);
  // The largest element adds exactly 1, in which a float would lose the others when they are far smaller.
  const float logarithm = logarithmic ? std::log1p(static_cast<float>(sum - 1)) : 0;
  for (size_t i = 0; i < end; i += stride) y[i] = logarithmic ? y[i] - logarithm : y[i] / total;
}

void broadcastFloats(const Array& a, const Array& b, const Array& y, FloatRowFunction function) {
  // An operand that is broadcast along the row is copied out in full, so that each function needs only one loop.
  constexpr size_t kChunk = 256;
  std::array<std::array<float, kChunk>, 2> repeated;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  for (Walk walk(y.shape, stridesOf(a.shape, y.rank()), stridesOf(b.shape, y.rank())); !walk.isDone(); walk.nextRow()) {
    for (size_t i = 0; i < walk.rowLength(); i += kChunk) {
      const size_t count = std::min(kChunk, walk.rowLength() - i);
      std::array<const float*, 2> rows{a.floats() + walk.at(0, i), b.floats() + walk.at(1, i)};
      for (size_t side = 0; side < 2; ++side) {
        if (walk.step(side) != 0) continue;
        if (i == 0) std::fill_n(repeated[side].begin(), count, *rows[side]);
        rows[side] = repeated[side].data();
      }
      function(rows[0], rows[1], y.address(walk.position() + i), count);
    }
  }
}

}  // namespace netfold::ops
