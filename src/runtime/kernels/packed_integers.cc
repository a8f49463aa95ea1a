// Packed weights in integer arithmetic.
//
// A row is rounded in groups, each with a scale. The weights are multiplied as the unsigned integers that they are
// stored as, and each sum starts from what makes up for their zero. Quantized rows lie in tiles: for each group, a
// header for each of the tile's rows, and then for each step of eight elements, those of each row.
#include <algorithm>
#include <limits>
#include <numeric>

#include "runtime/kernels/packed_panel.h"

namespace netfold::kernels {
namespace {

struct GroupHeader {
  float scale;
  /// What each 32 bits of the sums start from.
  int32_t start;
  int32_t negatedSum;
};

/// A group against 4-bit weights has at most this many steps, so that its sums fit 16 bits.
constexpr size_t kMostNibbleSteps = 4;

size_t groupSizeOf(const PackedMatrix& matrix) {
  return matrix.bits == 4 ? std::gcd(matrix.blockSize, kMostNibbleSteps * kPackedStep) : matrix.blockSize;
}

/// The sums of one group, for `Rows` rows and `Panels` panels, and where its operands go on.
template <size_t Rows, size_t Panels>
struct Tile {
  v128_t sums[Rows][Panels][2];
  const uint8_t* words[Panels];
  const uint8_t* rows;

  /// Adds the products of a word of each column with a word of each row, whose words lie `rowPitch` apart.
  /// `unpack` takes one field out of the former, and `add` adds its products with the latter to a sum.
  template <class Unpack, class Add>
  NETFOLD_INLINE void addWord(size_t wordOffset, size_t rowOffset, size_t rowPitch, Unpack unpack, Add add) {
    v128_t x[Rows];
#pragma unroll
    for (size_t p = 0; p < Panels; ++p) {
      const v128_t low = unpack(wasm_v128_load(words[p] + wordOffset));
      const v128_t high = unpack(wasm_v128_load(words[p] + wordOffset + 16));
#pragma unroll
      for (size_t r = 0; r < Rows; ++r) {
        if (p == 0) x[r] = wasm_v128_load32_splat(rows + rowOffset + r * rowPitch);
        sums[r][p][0] = pinned(add(sums[r][p][0], x[r], low));
        sums[r][p][1] = pinned(add(sums[r][p][1], x[r], high));
      }
    }
  }

  NETFOLD_INLINE void advance(size_t wordBytes, size_t rowBytes) {
#pragma unroll
    for (const uint8_t*& panel : words) panel = pinned(panel + wordBytes);
    rows = pinned(rows + rowBytes);
  }
};

/// Multiplies 16-bit integers. Each 16 bits of a word hold several weights, which are masked out in turn.
template <size_t Bits>
struct WideProducts {
  static constexpr size_t kStepBytes = 2 * kPackedStep;
  static constexpr size_t kFields = 16 / Bits;
  static constexpr uint32_t kMask = ((1 << Bits) - 1) * 0x00010001;

  /// Puts the elements that meet one field of a word side by side.
  NETFOLD_INLINE static void storeStep(uint8_t* to, v128_t x) {
    store(to, Bits == 4 ? wasm_i16x8_shuffle(x, x, 0, 4, 1, 5, 2, 6, 3, 7)
                        : wasm_i16x8_shuffle(x, x, 0, 2, 1, 3, 4, 6, 5, 7));
  }
  NETFOLD_INLINE static int32_t startOf(int32_t first, int32_t second) { return first + second; }
  NETFOLD_INLINE static I32x4 totalOf(v128_t sum) { return sum; }

  template <size_t Rows, size_t Panels>
  NETFOLD_INLINE static void addGroup(Tile<Rows, Panels>& tile, size_t steps, v128_t mask) {
    const auto add = [](v128_t sum, v128_t x, v128_t weights) {
      return wasm_i32x4_add(sum, wasm_i32x4_dot_i16x8(x, weights));
    };
    const uint8_t* const end = tile.rows + steps * Rows * kStepBytes;
    do {
#pragma unroll
      for (size_t pair = 0; pair < kPackedStep / 2; ++pair) {
        const size_t field = pair % kFields;
        const auto unpack = [&](v128_t word) {
          const v128_t shifted = field == 0 ? word : wasm_u16x8_shr(word, field * Bits);
          return field + 1 == kFields ? shifted : wasm_v128_and(shifted, mask);
        };
        tile.addWord(pair / kFields * kPanelWordBytes, 4 * pair, kStepBytes, unpack, add);
        // This never leaves. Without a branch, an engine would do all the loads first, and run out of registers.
        if (Rows > 1 && pinned(steps) == 0) return;
      }
      tile.advance(Bits / 4 * kPanelWordBytes, Rows * kStepBytes);
    } while (tile.rows != end);
  }
};

#ifdef __wasm_relaxed_simd__
/// Multiplies bytes, twice as many in an instruction, and keeps two 16-bit sums for each column.
struct NibbleProducts {
  static constexpr size_t kStepBytes = kPackedStep;
  static constexpr uint32_t kMask = 0x0f0f0f0f;

  /// The even elements meet the low halves of a word's bytes, and the odd ones the high halves.
  NETFOLD_INLINE static void storeStep(uint8_t* to, v128_t x) {
    wasm_v128_store64_lane(to, wasm_i8x16_shuffle(x, x, 0, 4, 8, 12, 2, 6, 10, 14, 0, 0, 0, 0, 0, 0, 0, 0), 0);
  }
  NETFOLD_INLINE static int32_t startOf(int32_t first, int32_t second) { return (first & 0xffff) | second << 16; }
  NETFOLD_INLINE static I32x4 totalOf(v128_t sum) { return wasm_i32x4_extadd_pairwise_i16x8(sum); }

  template <size_t Rows, size_t Panels>
  NETFOLD_INLINE static void addGroup(Tile<Rows, Panels>& tile, size_t steps, v128_t mask) {
    const auto add = [](v128_t sum, v128_t x, v128_t weights) {
      return wasm_i16x8_add(sum, wasm_i16x8_relaxed_dot_i8x16_i7x16(x, weights));
    };
    const auto low = [&](v128_t word) { return wasm_v128_and(word, mask); };
    const auto high = [&](v128_t word) { return wasm_v128_and(wasm_u16x8_shr(word, 4), mask); };
#pragma unroll
    for (size_t step = 0; step < kMostNibbleSteps; ++step) {
      tile.addWord(step * kPanelWordBytes, step * Rows * kStepBytes, kStepBytes, low, add);
      tile.addWord(step * kPanelWordBytes, step * Rows * kStepBytes + 4, kStepBytes, high, add);
      if (steps == step + 1) break;
    }
    tile.advance(steps * kPanelWordBytes, steps * Rows * kStepBytes);
  }
};
#else
using NibbleProducts = WideProducts<4>;
#endif

template <class Products>
size_t groupBytesOf(size_t groupSize) {
  return sizeof(GroupHeader) + groupSize / kPackedStep * Products::kStepBytes;
}

NETFOLD_INLINE int32_t sumOfLanes(I32x4 lanes) { return lanes[0] + lanes[1] + lanes[2] + lanes[3]; }

/// Writes one row of a tile of `height` rows.
template <class Products>
void quantizeRowOfTile(const PackedMatrix& matrix, const float* x, size_t length, uint8_t* tile, size_t row,
                       size_t height) {
  const size_t groupSize = groupSizeOf(matrix);
  const size_t largest = matrix.bits == 4 ? INT8_MAX : std::min<size_t>(INT16_MAX, INT32_MAX / UINT8_MAX / groupSize);
  const auto at = [&](size_t i) {
    if (i + 4 <= length) [[likely]]
      return load(x + i);
    return i < length ? as<F32x4>(load<I32x4>(x + i) & firstLanes(length - i)) : F32x4{};
  };
  for (size_t first = 0; first < matrix.depth(); first += groupSize) {
    // As integers, magnitudes keep their order, and NaN is above them all.
    v128_t peaks{};
    for (size_t i = first; i < first + groupSize; i += 4) peaks = wasm_i32x4_max(peaks, raw(magnitude(at(i))));
    const auto peak = std::bit_cast<float>(std::max({peaks[0], peaks[1], peaks[2], peaks[3]}));
    const float scale = peak / static_cast<float>(largest);
    const F32x4 factor = splat(scale >= std::numeric_limits<float>::min() ? 1 / scale : 0);
    const auto rounded = [&](size_t i) {
      return wasm_i32x4_sub(raw(at(i) * factor + kRoundingBias), wasm_i32x4_splat(kRoundingBiasBits));
    };

    I32x4 sums[2] = {};
    uint8_t* step = tile + height * sizeof(GroupHeader) + row * Products::kStepBytes;
    for (size_t i = first; i < first + groupSize; i += kPackedStep, step += height * Products::kStepBytes) {
      const v128_t integers = wasm_i16x8_narrow_i32x4(rounded(i), rounded(i + 4));
      sums[0] -= wasm_i32x4_extend_low_i16x8(integers);
      sums[1] -= wasm_i32x4_extend_high_i16x8(integers);
      Products::storeStep(step, integers);
    }
    // The integers of a group that is not finite mean nothing, and could overflow.
    const int32_t low = factor[0] > 0 ? sumOfLanes(sums[0]) : 0;
    const int32_t high = factor[0] > 0 ? sumOfLanes(sums[1]) : 0;
    reinterpret_cast<GroupHeader*>(tile)[row] = {scale, Products::startOf(low * matrix.zero, high * matrix.zero),
                                                 low + high};
    tile += height * groupBytesOf<Products>(groupSize);
  }
}

/// What all the tiles of a product share.
struct Grouping {
  explicit Grouping(const PackedMatrix& matrix)
      : steps(groupSizeOf(matrix) / kPackedStep),
        groupsInBlock(matrix.blockSize / groupSizeOf(matrix)),
        rowBytes(quantizedRowBytes(matrix)) {}

  size_t steps;
  size_t groupsInBlock;
  size_t rowBytes;
};

/// Computes `Rows` rows of `Panels` panels, which start `pitch` columns apart. The totals are [Rows][Panels][2].
template <class Products, size_t Rows, size_t Panels>
[[gnu::noinline]] void multiplyTile(const PackedMatrix& matrix, const Grouping& grouping, const uint8_t* rows,
                                    size_t column, size_t pitch, F32x4* totals) {
  constexpr size_t kVectors = Rows * Panels * 2;
  PanelCursor cursor(matrix, column);
  const size_t parameterPitch = pitch * matrix.blocks;
  const v128_t mask = heldConstant<Products::kMask>();
  const size_t steps = grouping.steps;
  Tile<Rows, Panels> tile;
  tile.rows = rows;
#pragma unroll
  for (size_t p = 0; p < Panels; ++p) tile.words[p] = cursor.words + p * pitch * matrix.columnBytes();
  std::fill_n(totals, kVectors, F32x4{});
  size_t groupsLeft = grouping.groupsInBlock;
  for (const uint8_t* end = rows + Rows * grouping.rowBytes; tile.rows != end;) {
    const auto* headers = reinterpret_cast<const GroupHeader*>(tile.rows);
    tile.rows = pinned(tile.rows + Rows * sizeof(GroupHeader));
#pragma unroll
    for (size_t i = 0; i < kVectors; ++i) {
      tile.sums[i / 2 / Panels][i / 2 % Panels][i % 2] = wasm_v128_load32_splat(&headers[i / 2 / Panels].start);
    }
    Products::addGroup(tile, steps, mask);

#pragma unroll
    for (size_t i = 0; i < kVectors; ++i) {
      v128_t& sum = tile.sums[i / 2 / Panels][i / 2 % Panels][i % 2];
      sum = pinned(Products::totalOf(sum));
    }
    if (cursor.hasZeroOffsets()) [[unlikely]] {
#pragma unroll
      for (size_t i = 0; i < kVectors; ++i) {
        v128_t& sum = tile.sums[i / 2 / Panels][i / 2 % Panels][i % 2];
        const I32x4 offsets = cursor.zeroOffsets(i % 2, i / 2 % Panels * parameterPitch);
        sum =
            pinned(wasm_i32x4_add(sum, wasm_i32x4_mul(offsets, wasm_i32x4_splat(headers[i / 2 / Panels].negatedSum))));
      }
    }
#pragma unroll
    for (size_t p = 0; p < Panels; ++p) {
      const std::array<F32x4, 2> scales = cursor.scales(p * parameterPitch);
#pragma unroll
      for (size_t i = 0; i < Rows * 2; ++i) {
        F32x4& total = totals[(i / 2 * Panels + p) * 2 + i % 2];
        total = multiplyAdd(toFloat(tile.sums[i / 2][p][i % 2]) * headers[i / 2].scale, scales[i % 2], total);
      }
    }
    if (--groupsLeft == 0) {
      groupsLeft = grouping.groupsInBlock;
      cursor.nextBlock();
    }
  }
}

/// A single row is bound by memory, which delivers more from several places at once than from one. So its columns are
/// cut into this many runs, and a tile takes a panel from each.
constexpr size_t kStreams = 4;

template <class Products>
void multiplyWith(const PackedMatrix& matrix, const uint8_t* quantized, size_t rows, Columns columns,
                  const FinishFloats& finish) {
  const Grouping grouping(matrix);
  F32x4 totals[2 * std::max(kTileRows, kStreams)];
  const size_t pitch = rows == 1 ? columns.count / kPanel / kStreams * kPanel : 0;
  for (size_t column = 0; column < pitch; column += kPanel) {
    multiplyTile<Products, 1, kStreams>(matrix, grouping, quantized, columns.first + column, pitch, totals);
#pragma clang loop unroll(disable)
    for (size_t p = 0; p < kStreams; ++p) finish.panel(column + p * pitch, kPanel)(0, totals[2 * p], totals[2 * p + 1]);
  }
  for (size_t column = kStreams * pitch; column < columns.count; column += kPanel) {
    const auto putRow = finish.panel(column, columns.count - column);
    for (size_t row = 0; row < rows;) {
      const size_t height = rows - row >= kTileRows ? kTileRows : 1;
      (height > 1 ? multiplyTile<Products, kTileRows, 1>
                  : multiplyTile<Products, 1, 1>)(matrix, grouping, quantized + row * grouping.rowBytes,
                                                  columns.first + column, 0, totals);
#pragma clang loop unroll(disable)
      for (size_t r = 0; r < height; ++r) putRow(row++, totals[2 * r], totals[2 * r + 1]);
    }
  }
}

}  // namespace

size_t quantizedRowBytes(const PackedMatrix& matrix) {
  const size_t groupSize = groupSizeOf(matrix);
  return matrix.depth() / groupSize *
         (matrix.bits == 4 ? groupBytesOf<NibbleProducts> : groupBytesOf<WideProducts<8>>)(groupSize);
}

void quantizeRows(const PackedMatrix& matrix, FloatRows rows, uint8_t* quantized) {
  const size_t rowBytes = quantizedRowBytes(matrix);
  const auto quantize = matrix.bits == 4 ? quantizeRowOfTile<NibbleProducts> : quantizeRowOfTile<WideProducts<8>>;
  for (size_t row = 0; row < rows.count; ++row) {
    const size_t height = row < rows.count / kTileRows * kTileRows ? kTileRows : 1;
    quantize(matrix, rows.data + row * rows.length, rows.length, quantized + row / height * height * rowBytes,
             row % height, height);
  }
}

void multiplyQuantized(const PackedMatrix& matrix, const uint8_t* quantized, size_t rows, Columns columns,
                       const Destination& destination) {
  (matrix.bits == 4 ? multiplyWith<NibbleProducts> : multiplyWith<WideProducts<8>>)(matrix, quantized, rows, columns,
                                                                                    FinishFloats{destination});
}

}  // namespace netfold::kernels
