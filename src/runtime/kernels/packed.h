// Products with 4-bit, 8-bit and float16 weights that stay packed in memory, and are decoded in registers.
#pragma once

#include "runtime/kernels/gemm.h"

namespace netfold::kernels {

/// Blocks of packed weights are a multiple of this long.
inline constexpr size_t kPackedStep = 8;

/// Packed float16 weights are this many times their real value, so that none is subnormal, which is slow to widen.
inline constexpr float kHalfGain = 1024;

/// Weights [columns][blocks * blockSize] in panels. A weight is (its unsigned integer - zero) * scale, or else its
/// finite float16 * scale.
struct PackedMatrix {
  /// 4, 8, or 16 for float16, which takes only float arithmetic.
  size_t bits;
  size_t blockSize;
  size_t blocks;
  /// As `packTransposed` leaves the rows' words.
  const uint8_t* words;
  /// [panel][block][kPanel], as float16 or float32.
  const uint8_t* scales;
  bool hasFloat16Scales;
  int32_t zero;
  /// Laid out as the scales are: how far each block's zero lies above `zero`. Null if none does.
  const int8_t* zeroOffsets;

  size_t depth() const { return blocks * blockSize; }
  size_t columnBytes() const { return depth() * bits / 8; }
};

/// Rows of floats, which may be shorter than the matrix's padded depth.
struct FloatRows {
  const float* data;
  size_t count;
  size_t length;
};

/// Writes the real weights of those columns, as the float panels of a product of that depth.
void decodePanels(const PackedMatrix& matrix, Columns columns, size_t depth, float* panels);
/// Writes the first `depth` real weights of one column.
void decodeColumn(const PackedMatrix& matrix, size_t column, size_t depth, float* out);

/// In float arithmetic. The row is padded with zeros to the matrix's depth.
void multiplyRow(const PackedMatrix& matrix, const float* row, Columns columns, const Destination& destination);

/// The size of one row after `quantizeRows`.
size_t quantizedRowBytes(const PackedMatrix& matrix);
/// Rounds rows for that matrix. Against 4-bit weights they keep 8 bits, with a scale for each run of up to 32 elements.
/// Against 8-bit weights they keep up to 16, with a scale for each block.
void quantizeRows(const PackedMatrix& matrix, FloatRows rows, uint8_t* quantized);
/// In integer arithmetic, on the rows that `quantizeRows` wrote.
void multiplyQuantized(const PackedMatrix& matrix, const uint8_t* quantized, size_t rows, Columns columns,
                       const Destination& destination);

}  // namespace netfold::kernels
