// Packed weights in float arithmetic.
#include <algorithm>

#include "base/float16.h"
#include "runtime/kernels/packed_panel.h"

namespace netfold::kernels {
namespace {

/// Reads the weights of one block of a panel, as distances from their zeros.
template <size_t Bits>
class BlockReader {
 public:
  static constexpr size_t kInWord = 32 / Bits;

  NETFOLD_INLINE BlockReader(const PackedMatrix& matrix, const PanelCursor& cursor) {
    for (size_t half = 0; half < 2; ++half) {
      zeros_[half] = (cursor.hasZeroOffsets() ? cursor.zeroOffsets(half) : I32x4{}) + matrix.zero;
    }
  }

  /// Calls `use(k, half, weights)` for each weight of the word at the cursor, and moves on.
  template <class Use>
  NETFOLD_INLINE void readWord(PanelCursor& cursor, Use use) const {
    const U32x4 words[2] = {load<U32x4>(cursor.words), load<U32x4>(cursor.words + 16)};
    cursor.words += kPanelWordBytes;
#pragma unroll
    for (size_t k = 0; k < kInWord; ++k) {
#pragma unroll
      for (size_t half = 0; half < 2; ++half) {
        if constexpr (Bits == 16) {
          use(k, half, widen_(as<I32x4>(words[half] << (16 - k * Bits)) >> 3));
        } else {
          use(k, half, toFloat((as<I32x4>(words[half] >> (k * Bits)) & mask_) - zeros_[half]));
        }
      }
    }
  }

 private:
  I32x4 mask_ = heldConstant<(1 << Bits) - 1>();
  I32x4 zeros_[2];
  std::conditional_t<Bits == 16, HalfWidener, bool> widen_{};
};

template <size_t Bits>
void decodePanel(const PackedMatrix& matrix, size_t column, size_t depth, float* out) {
  PanelCursor cursor(matrix, column);
  for (size_t done = 0; done < depth; cursor.nextBlock()) {
    const BlockReader<Bits> reader(matrix, cursor);
    const std::array<F32x4, 2> scales = cursor.scales();
    for (const size_t end = std::min(depth, done + matrix.blockSize); done < end; done += reader.kInWord) {
      reader.readWord(cursor, [&](size_t k, size_t half, F32x4 weights) {
        store(out + (done + k) * kPanel + 4 * half, weights * scales[half]);
      });
    }
  }
}

template <size_t Bits>
void multiplyRowBy(const PackedMatrix& matrix, const float* row, Columns columns, const FinishFloats& finish) {
  for (size_t column = 0; column < columns.count; column += kPanel) {
    PanelCursor cursor(matrix, columns.first + column);
    F32x4 totals[2] = {};
    const float* x = row;
    for (size_t block = 0; block < matrix.blocks; ++block, cursor.nextBlock()) {
      const BlockReader<Bits> reader(matrix, cursor);
      // Two sums for each half, so that no addition waits for the one before.
      F32x4 sums[2][2] = {};
      for (const float* end = x + matrix.blockSize; x < end; x += reader.kInWord) {
        reader.readWord(cursor, [&](size_t k, size_t half, F32x4 weights) {
          sums[half][k % 2] = pinned(multiplyAdd(weights, splat(x[k]), sums[half][k % 2]));
        });
      }
      const std::array<F32x4, 2> scales = cursor.scales();
      for (size_t half = 0; half < 2; ++half) {
        totals[half] = multiplyAdd(sums[half][0] + sums[half][1], scales[half], totals[half]);
      }
    }
    finish.panel(column, columns.count - column)(0, totals[0], totals[1]);
  }
}

}  // namespace

void decodePanels(const PackedMatrix& matrix, Columns columns, size_t depth, float* panels) {
  const auto decode = matrix.bits == 4 ? decodePanel<4> : matrix.bits == 8 ? decodePanel<8> : decodePanel<16>;
  for (size_t column = 0; column < columns.count; column += kPanel) {
    decode(matrix, columns.first + column, depth, panels + column * depth);
  }
}

void decodeColumn(const PackedMatrix& matrix, size_t column, size_t depth, float* out) {
  const size_t lane = column % kPanel;
  PanelCursor cursor(matrix, column - lane);
  const uint32_t* words = reinterpret_cast<const uint32_t*>(cursor.words) + lane;
  const uint32_t mask = (1U << matrix.bits) - 1;
  for (size_t k = 0; k < depth; cursor.nextBlock()) {
    const float scale = cursor.scales()[lane / 4][lane % 4];
    const int32_t zero = matrix.zero + (cursor.hasZeroOffsets() ? cursor.zeroOffsets(lane / 4)[lane % 4] : 0);
    for (const size_t end = std::min(depth, k + matrix.blockSize); k < end; ++k) {
      const size_t bit = k * matrix.bits;
      const auto field = static_cast<uint16_t>(words[bit / 32 * kPanel] >> (bit % 32) & mask);
      out[k] = (matrix.bits == 16 ? float16ToFloat(field) : static_cast<float>(field - zero)) * scale;
    }
  }
}

void multiplyRow(const PackedMatrix& matrix, const float* row, Columns columns, const Destination& destination) {
  const auto multiplyBy = matrix.bits == 4 ? multiplyRowBy<4> : matrix.bits == 8 ? multiplyRowBy<8> : multiplyRowBy<16>;
  multiplyBy(matrix, row, columns, FinishFloats{destination});
}

}  // namespace netfold::kernels
