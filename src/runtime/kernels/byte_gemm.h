// Matrix products of bytes, on the terms of short_sums.h.
#pragma once

#include "runtime/kernels/gemm.h"
#include "runtime/kernels/short_sums.h"

namespace netfold::kernels {

/// The depth of a product of bytes is a multiple of this.
inline constexpr size_t kByteDepthMultiple = kLaneRun / 2;

/// Whether this build has an instruction that multiplies bytes. Only then may `WindowedRows` be made and multiplied.
bool multipliesBytes();

/// Signed weights, as `packTransposed` leaves the words of their rows.
struct BytePanels {
  const uint8_t* data;
  size_t columns;
  size_t depth;
};

/// Writes the sum of each column, up to a whole panel, and tells whether every lane is within kLaneLimit.
bool sumColumns(const BytePanels& panels, int32_t* sums);
/// Writes the same weights as the panels of a product of 16-bit integers.
void widenPanels(const BytePanels& panels, void* wide);

/// What an activation has beyond its seven bits.
struct Outlier {
  /// Within its strip of rows.
  uint16_t row;
  int16_t excess;
  /// Of the weight that it meets, in bytes from the start of a panel's first column.
  uint32_t weight;
};

/// The left operand: each activation as its level within its row's window, and the outliers.
struct WindowedRows {
  /// Of a row, without padding.
  size_t depth;
  /// For each tile of rows, for each run, that run of each row.
  uint8_t* levels;
  Outlier* outliers;
  /// By row: where the outliers of each tile start, and where the last row's end. The first is 0.
  uint32_t* firstOutliers;

  /// The most outliers that so many rows may have between them. The first few rows may have more than their share.
  size_t allowanceOf(size_t rows) const { return (rows + 2 * kTileRows) * depth / kFewestPerOutlier; }

  /// These two put rows in order, from `row` on, and give false as soon as there are more outliers than the allowance.
  /// By then they have written at most a tile's worth too many. This one starts at a tile.
  bool put(size_t row, size_t count, const ByteCoding& coding, const uint8_t* x, size_t stride) const;
  /// One row of distances from the zero point, whose window starts at the distance `start`.
  bool put(size_t row, const int16_t* x, int32_t start) const;
};

/// When the products of bytes reach their 32-bit sums.
enum class Widening : uint8_t {
  /// After each run, which takes weights that `sumColumns` approved.
  EachRun,
  EachStep,
  /// In the instruction that multiplies them, which is fast only where the processor has a dot product of bytes.
  Fused,
};

struct ByteProduct {
  WindowedRows left;
  size_t rows;
  /// The distance from the zero point to the start of the window: of all rows, unless each has its own in `starts`.
  int32_t start;
  const int32_t* starts;
  BytePanels panels;
  const int32_t* columnSums;
  Widening widening;
  /// As in a Product.
  const uint8_t* streamedEnd;
};

/// The destination has scales.
void multiply(const ByteProduct& product, const Destination& destination);

}  // namespace netfold::kernels
