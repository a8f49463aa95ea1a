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

  template <size_t Rows>
  NETFOLD_INLINE static void addGroup(v128_t (&sums)[Rows][2], const uint8_t*& words, const uint8_t*& rows,
                                      size_t steps, v128_t mask) {
    const uint8_t* const end = rows + steps * Rows * kStepBytes;
    for (; rows != end; rows = pinned(rows + Rows * kStepBytes), words = pinned(words + Bits / 4 * kPanelWordBytes)) {
#pragma unroll
      for (size_t pair = 0; pair < kPackedStep / 2; ++pair) {
        const size_t field = pair % kFields;
        v128_t weights[2];
#pragma unroll
        for (size_t half = 0; half < 2; ++half) {
          // Loading the word again for each field takes fewer registers than keeping it.
          const uint8_t* from = Rows > 1 ? pinned(words) : words;
          const v128_t word = wasm_v128_load(from + pair / kFields * kPanelWordBytes + 16 * half);
          const v128_t shifted = field == 0 ? word : wasm_u16x8_shr(word, field * Bits);
          weights[half] = field + 1 == kFields ? shifted : wasm_v128_and(shifted, mask);
        }
#pragma unroll
        for (size_t r = 0; r < Rows; ++r) {
          const v128_t x = wasm_v128_load32_splat(rows + r * kStepBytes + 4 * pair);
#pragma unroll
          for (size_t half = 0; half < 2; ++half) {
            sums[r][half] = pinned(wasm_i32x4_add(sums[r][half], wasm_i32x4_dot_i16x8(x, weights[half])));
          }
        }
        // This never leaves. Without a branch, an engine would do all the loads first, and run out of registers.
        if (Rows > 1 && pinned(steps) == 0) return;
      }
    }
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

  template <size_t Rows>
  NETFOLD_INLINE static void addGroup(v128_t (&sums)[Rows][2], const uint8_t*& words, const uint8_t*& rows,
                                      size_t steps, v128_t mask) {
#pragma unroll
    for (size_t step = 0; step < kMostNibbleSteps; ++step) {
#pragma unroll
      for (size_t field = 0; field < 2; ++field) {
        v128_t weights[2];
#pragma unroll
        for (size_t half = 0; half < 2; ++half) {
          const v128_t word = wasm_v128_load((Rows > 1 ? pinned(words) : words) + step * kPanelWordBytes + 16 * half);
          weights[half] = wasm_v128_and(field == 0 ? word : wasm_u16x8_shr(word, 4), mask);
        }
#pragma unroll
        for (size_t r = 0; r < Rows; ++r) {
          const v128_t x = wasm_v128_load32_splat(rows + (step * Rows + r) * kStepBytes + 4 * field);
#pragma unroll
          for (size_t half = 0; half < 2; ++half) {
            sums[r][half] = pinned(wasm_i16x8_add(sums[r][half], wasm_i16x8_relaxed_dot_i8x16_i7x16(x, weights[half])));
          }
        }
      }
      if (steps == step + 1) break;
    }
    words = pinned(words + steps * kPanelWordBytes);
    rows = pinned(rows + steps * Rows * kStepBytes);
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

/// Computes `Rows` rows of one panel.
template <class Products, size_t Rows>
[[gnu::noinline]] void multiplyTile(const PackedMatrix& matrix, const Grouping& grouping, const uint8_t* rows,
                                    size_t column, F32x4* result) {
  PanelCursor cursor(matrix, column);
  const v128_t mask = heldConstant<Products::kMask>();
  const size_t steps = grouping.steps;
  // A tall tile has no registers left for its totals.
  F32x4 held[2] = {};
  F32x4* totals = Rows > 1 ? result : held;
  std::fill_n(totals, 2 * Rows, F32x4{});
  size_t groupsLeft = grouping.groupsInBlock;
  for (const uint8_t* end = rows + Rows * grouping.rowBytes; rows != end;) {
    const auto* headers = reinterpret_cast<const GroupHeader*>(rows);
    rows = pinned(rows + Rows * sizeof(GroupHeader));
    v128_t sums[Rows][2];
#pragma unroll
    for (size_t r = 0; r < Rows; ++r) sums[r][0] = sums[r][1] = wasm_v128_load32_splat(&headers[r].start);
    Products::addGroup(sums, cursor.words, rows, steps, mask);

#pragma unroll
    for (size_t i = 0; i < 2 * Rows; ++i) sums[i / 2][i % 2] = pinned(Products::totalOf(sums[i / 2][i % 2]));
    if (cursor.hasZeroOffsets()) [[unlikely]] {
#pragma unroll
      for (size_t i = 0; i < 2 * Rows; ++i) {
        const I32x4 correction = wasm_i32x4_mul(cursor.zeroOffsets(i % 2), wasm_i32x4_splat(headers[i / 2].negatedSum));
        sums[i / 2][i % 2] = pinned(wasm_i32x4_add(sums[i / 2][i % 2], correction));
      }
    }
    const std::array<F32x4, 2> scales = cursor.scales();
#pragma unroll
    for (size_t r = 0; r < Rows; ++r) {
      const F32x4 scale = splat(headers[r].scale);
#pragma unroll
      for (size_t half = 0; half < 2; ++half) {
        totals[2 * r + half] = multiplyAdd(toFloat(sums[r][half]) * scale, scales[half], totals[2 * r + half]);
      }
    }
    if (--groupsLeft == 0) {
      groupsLeft = grouping.groupsInBlock;
      cursor.nextBlock();
    }
  }
  if (Rows == 1) std::copy_n(held, 2, result);
}

template <class Products>
void multiplyWith(const PackedMatrix& matrix, const uint8_t* quantized, size_t rows, Columns columns,
                  const FinishFloats& finish) {
  const Grouping grouping(matrix);
  F32x4 totals[2 * kTileRows];
  for (size_t column = 0; column < columns.count; column += kPanel) {
    const auto putRow = finish.panel(column, columns.count - column);
    for (size_t row = 0; row < rows;) {
      const size_t height = rows - row >= kTileRows ? kTileRows : 1;
      (height > 1 ? multiplyTile<Products, kTileRows> : multiplyTile<Products, 1>)(matrix, grouping,
                                                                                   quantized + row * grouping.rowBytes,
                                                                                   columns.first + column, totals);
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
