#include "runtime/kernels/gemm.h"

#include <algorithm>

#include "base/checked.h"
#include "runtime/kernels/device.h"
#include "runtime/kernels/finish.h"

namespace netfold::kernels {
namespace {

NETFOLD_INLINE F32x4 accumulate(F32x4 sum, v128_t a, v128_t b) { return multiplyAdd(as<F32x4>(a), as<F32x4>(b), sum); }
NETFOLD_INLINE I32x4 accumulate(I32x4 sum, v128_t a, v128_t b) {
  return as<I32x4>(wasm_i32x4_add(sum, wasm_i32x4_dot_i16x8(a, b)));
}

/// Words of depth in one turn of a tile's loop. Unrolling saves the instructions that only move pointers, which matters
/// on a core that shares its decoder with another thread.
constexpr size_t kTurn = 8;

/// The sums of `Rows` rows and `Panels` panels, and where their operands go on.
template <class Sum, size_t Rows, size_t Panels>
struct Tile {
  Sum sums[Rows][Panels][2] = {};
  const uint32_t* rows[Rows];
  const uint32_t* panels[Panels];

  /// Adds the products of the `k`th word from here.
  NETFOLD_INLINE void add(size_t k) {
    v128_t words[Rows];
#pragma unroll
    for (size_t p = 0; p < Panels; ++p) {
      const v128_t low = wasm_v128_load(panels[p] + k * kPanel);
      const v128_t high = wasm_v128_load(panels[p] + k * kPanel + 4);
#pragma unroll
      for (size_t r = 0; r < Rows; ++r) {
        if (p == 0) words[r] = wasm_v128_load32_splat(rows[r] + k);
        sums[r][p][0] = pinned(accumulate(sums[r][p][0], words[r], low));
        sums[r][p][1] = pinned(accumulate(sums[r][p][1], words[r], high));
      }
    }
  }

  /// Adds up to `Words` of the `left` words, and tells whether any are left then. There is a branch after each word,
  /// because an engine would otherwise do the loads of all the words first, and run out of registers.
  template <size_t Words>
  NETFOLD_INLINE bool advance(size_t& left) {
#pragma unroll
    for (size_t k = 0; k < Words; ++k) {
      add(k);
      if (left == k + 1) return false;
    }
    left = pinned(left - Words);
#pragma unroll
    for (const uint32_t*& row : rows) row = pinned(row + Words);
#pragma unroll
    for (const uint32_t*& panel : panels) panel = pinned(panel + Words * kPanel);
    return true;
  }

  /// The first `count` columns of each panel.
  template <class Finish>
  NETFOLD_INLINE void put(const Finish& finish, size_t row, size_t column, size_t count) const {
#pragma unroll
    for (size_t p = 0; p < Panels; ++p) {
      const auto putRow = finish.panel(column + p * kPanel, count);
#pragma unroll
      for (size_t r = 0; r < Rows; ++r) putRow(row + r, sums[r][p][0], sums[r][p][1]);
    }
  }
};

/// Computes `Rows` rows from `row` on, over the columns [first, last), `Panels` panels at a time.
template <size_t Rows, size_t Panels, class Finish>
[[gnu::noinline]] void multiplyTiles(const Product& product, size_t row, size_t first, size_t last, ReadAhead ahead,
                                     const Finish& finish) {
  const size_t depth = product.depth;
  const size_t stride = product.leftStride;
  const auto* left = static_cast<const uint32_t*>(product.left) + row * stride;
  for (size_t column = first; column < last; column += Panels * kPanel) {
    const uint32_t* panels = static_cast<const uint32_t*>(product.panels) + column * depth;
    Tile<typename Finish::Sum, Rows, Panels> tile;
#pragma unroll
    for (size_t r = 0; r < Rows; ++r) tile.rows[r] = left + r * stride;
#pragma unroll
    for (size_t p = 0; p < Panels; ++p) tile.panels[p] = panels + p * kPanel * depth;
    for (size_t rest = depth; tile.template advance<(Rows > 1 ? kTurn : 1)>(rest);) {
      if constexpr (Rows > 1) {
        ahead.next[0];
        ahead.next[ahead.pitch / 2];
        ahead.next += ahead.pitch;
      }
    }
    if (Panels > 1 || last - column >= kPanel) [[likely]] {
      tile.put(finish, row, column, kPanel);
    } else {
      tile.put(finish, row, column, last - column);
    }
  }
}

/// Twelve sums and three operands fill the registers that an engine has on x86. So a tile that large needs a fused
/// multiply-add, which takes no register for its product.
template <class Sum>
constexpr size_t kTallRows = kHasFusedMultiplyAdd && std::is_same_v<Sum, F32x4> ? 6 : kTileRows;

template <class Sum>
bool hasTallTiles() {
  return kTallRows<Sum> > kTileRows && keepsLoadsInPlace();
}

/// How many of the rows fall into whole tiles.
template <class Sum>
size_t tiledRowsOf(size_t rows) {
  return hasTallTiles<Sum>() && rows >= kTileRows ? rows / 2 * 2 : rows / kTileRows * kTileRows;
}

template <class Finish>
void multiplyWholeTiles(const Product& product, size_t first, size_t last, const Finish& finish) {
  constexpr size_t kTall = kTallRows<typename Finish::Sum>;
  const size_t height = hasTallTiles<typename Finish::Sum>() ? kTall : kTileRows;
  const size_t rows = tiledRowsOf<typename Finish::Sum>(product.rows);
  const size_t columnSize = product.depth * kWordSize;
  const size_t size = roundUp(last - first, kPanel) * columnSize;
  const uint8_t* own = static_cast<const uint8_t*>(product.panels) + first * columnSize;
  const bool readsAhead = product.streamedEnd > own && static_cast<size_t>(product.streamedEnd - own) / 2 >= size;
  const size_t readers = readsAhead ? std::bit_floor(std::min<size_t>(divideRoundingUp(rows, height), 8)) : 0;
  for (size_t row = 0, tile = 0; row < rows; ++tile) {
    const ReadAhead ahead = tile < readers
                                ? ReadAhead{own + size + tile * (size / readers), kTurn * kPanel * kWordSize / readers}
                                : ReadAhead{own, 0};
    // The last one or two tiles are short where that leaves no rows over.
    if (const size_t rest = rows - row; height == kTall && rest != kTileRows && rest != 2 * kTileRows) {
      multiplyTiles<kTall, 1>(product, row, first, last, ahead, finish);
      row += kTall;
    } else {
      multiplyTiles<kTileRows, 1>(product, row, first, last, ahead, finish);
      row += kTileRows;
    }
  }
}

template <class Finish>
void multiplyWith(const Product& product, const Finish& finish) {
  constexpr size_t kWide = 4;
  constexpr size_t kWideColumns = kWide * kPanel;
  // So many words of panels stay in the first-level cache while the rows pass by.
  constexpr size_t kCachedWords = 4096;
  const size_t cachedColumns = kCachedWords / product.depth;
  const size_t span = std::max(cachedColumns / kWideColumns, size_t{1}) * kWideColumns;
  const size_t pitch = cachedColumns >= kWideColumns ? span : cachedColumns >= 2 * kPanel ? 2 * kPanel : kPanel;

  for (size_t first = 0; first < product.columns; first += span) {
    const size_t last = std::min(first + span, product.columns);
    for (size_t column = first; column < last; column += pitch) {
      multiplyWholeTiles(product, column, std::min(column + pitch, last), finish);
    }
    const size_t wideLast = first + (last - first) / kWideColumns * kWideColumns;
    for (size_t row = tiledRowsOf<typename Finish::Sum>(product.rows); row < product.rows; ++row) {
      multiplyTiles<1, kWide>(product, row, first, wideLast, {}, finish);
      multiplyTiles<1, 1>(product, row, wideLast, last, {}, finish);
    }
  }
}

/// Transposes four words of each of four rows into half a panel.
NETFOLD_INLINE void packSquare(const uint32_t* from, size_t stride, uint32_t* to) {
  const auto row = [&](size_t index) { return wasm_v128_load(from + index * stride); };
  const v128_t a = wasm_i32x4_shuffle(row(0), row(1), 0, 4, 1, 5);
  const v128_t b = wasm_i32x4_shuffle(row(2), row(3), 0, 4, 1, 5);
  const v128_t c = wasm_i32x4_shuffle(row(0), row(1), 2, 6, 3, 7);
  const v128_t d = wasm_i32x4_shuffle(row(2), row(3), 2, 6, 3, 7);
  store(to, wasm_i64x2_shuffle(a, b, 0, 2));
  store(to + kPanel, wasm_i64x2_shuffle(a, b, 1, 3));
  store(to + 2 * kPanel, wasm_i64x2_shuffle(c, d, 0, 2));
  store(to + 3 * kPanel, wasm_i64x2_shuffle(c, d, 1, 3));
}

}  // namespace

void packTransposed(const void* matrix, size_t stride, size_t columns, size_t depth, void* panels) {
  for (size_t first = 0; first < columns; first += kPanel) {
    const uint32_t* from = static_cast<const uint32_t*>(matrix) + first * stride;
    uint32_t* to = static_cast<uint32_t*>(panels) + first * depth;
    const size_t count = std::min(kPanel, columns - first);
    size_t k = 0;
    for (; count == kPanel && k + 4 <= depth; k += 4) {
      packSquare(from + k, stride, to + k * kPanel);
      packSquare(from + 4 * stride + k, stride, to + k * kPanel + 4);
    }
    for (; k < depth; ++k) {
      for (size_t c = 0; c < kPanel; ++c) {
        const v128_t word = c < count ? wasm_v128_load32_zero(from + c * stride + k) : v128_t{};
        wasm_v128_store32_lane(to + k * kPanel + c, word, 0);
      }
    }
  }
}

void pack(const float* matrix, size_t stride, size_t columns, size_t depth, float* panels) {
  for (size_t first = 0; first < columns; first += kPanel) {
    const size_t count = std::min(kPanel, columns - first);
    const size_t highOffset = count > 4 ? 4 : 0;
    const I32x4 low = firstLanes(count);
    const I32x4 high = firstLanes(count > 4 ? count - 4 : 0);
    for (size_t k = 0; k < depth; ++k, panels += kPanel) {
      store(panels, load<I32x4>(matrix + k * stride + first) & low);
      store(panels + 4, load<I32x4>(matrix + k * stride + first + highOffset) & high);
    }
  }
}

void multiply(const Product& product, const Destination& destination) {
  if (!product.isInteger) {
    if (destination.bias == nullptr) return multiplyWith(product, FinishRaw<F32x4>{destination});
    return multiplyWith(product, FinishFloats{destination});
  }
  if (destination.scales == nullptr) return multiplyWith(product, FinishRaw<I32x4>{destination});
  if (destination.coding) return multiplyWith(product, FinishBytes{destination});
  multiplyWith(product, FinishScaledFloats<true>{destination});
}

}  // namespace netfold::kernels
