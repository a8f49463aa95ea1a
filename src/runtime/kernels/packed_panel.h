// Walks along one panel of a PackedMatrix.
#pragma once

#include "runtime/kernels/finish.h"
#include "runtime/kernels/packed.h"

namespace netfold::kernels {

/// The bytes of one word of each column of a panel.
inline constexpr size_t kPanelWordBytes = kPanel * kWordSize;

/// Widens finite float16 whose bits have been shifted, with their sign, to the places of a float32's.
struct HalfWidener {
  /// The product corrects the exponent's bias.
  NETFOLD_INLINE F32x4 operator()(v128_t shifted) const { return as<F32x4>(wasm_v128_and(shifted, mask)) * factor; }

  v128_t mask = heldConstant<0x8fffe000>();
  F32x4 factor = held<0x1p112F>();
};

/// Each half of a panel has four columns, and so one vector of each parameter.
class PanelCursor {
 public:
  NETFOLD_INLINE PanelCursor(const PackedMatrix& matrix, size_t column)
      : words(matrix.words + column * matrix.columnBytes()),
        scaleBytes_(matrix.hasFloat16Scales ? 2 : 4),
        scales_(matrix.scales + column * matrix.blocks * scaleBytes_),
        zeroOffsets_(matrix.zeroOffsets != nullptr ? matrix.zeroOffsets + column * matrix.blocks : nullptr) {}

  /// This and `zeroOffsets` read the block that lies `ahead` parameters further on, as in another panel.
  NETFOLD_INLINE std::array<F32x4, 2> scales(size_t ahead = 0) const {
    if (scaleBytes_ == 2) return {widened(scales_ + 2 * ahead), widened(scales_ + 2 * ahead + 8)};
    return {load(scales_ + 4 * ahead), load(scales_ + 4 * ahead + 16)};
  }

  NETFOLD_INLINE bool hasZeroOffsets() const { return zeroOffsets_ != nullptr; }
  NETFOLD_INLINE I32x4 zeroOffsets(size_t half, size_t ahead = 0) const {
    return as<I32x4>(wasm_i32x4_extend_low_i16x8(wasm_i16x8_load8x8(zeroOffsets_ + ahead + 4 * half)));
  }

  /// Moves the parameters on. Whoever reads the words moves those.
  NETFOLD_INLINE void nextBlock() {
    scales_ += kPanel * scaleBytes_;
    if (hasZeroOffsets()) zeroOffsets_ += kPanel;
  }

  const uint8_t* words;

 private:
  NETFOLD_INLINE static F32x4 widened(const uint8_t* halves) {
    return HalfWidener()(wasm_i32x4_shl(wasm_i32x4_load16x4(halves), 13));
  }

  size_t scaleBytes_;
  const uint8_t* scales_;
  const int8_t* zeroOffsets_;
};

}  // namespace netfold::kernels
