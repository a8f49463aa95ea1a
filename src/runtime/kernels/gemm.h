// Matrix products. An operand is made of 32-bit words: a float each, or two neighbouring 16-bit integers of a row.
#pragma once

#include <cstddef>
#include <optional>

#include "runtime/kernels/codec.h"

namespace netfold::kernels {

inline constexpr size_t kWordSize = 4;
/// The right operand is packed into panels of this many columns, each [depth][kPanel] words.
inline constexpr size_t kPanel = 8;
/// Products are fastest on a multiple of this many rows.
inline constexpr size_t kTileRows = 4;

/// Packs a matrix stored as [columns][depth] words, `stride` words a row. The last panel is filled up with zeros.
void packTransposed(const void* matrix, size_t stride, size_t columns, size_t depth, void* panels);
/// The same for one stored as [depth][columns].
void pack(const float* matrix, size_t stride, size_t columns, size_t depth, float* panels);

struct Product {
  size_t rows;
  size_t columns;
  /// In words, as is the stride. At least 1.
  size_t depth;
  const void* left;
  size_t leftStride;
  const void* panels;
  bool isInteger = false;
  /// Of weights that are too large for the cache: the end of all the panels that will be read in order.
  const uint8_t* streamedEnd = nullptr;
};

/// The columns [first, first + count) of a product. `first` starts a panel, and the destination starts there.
struct Columns {
  size_t first;
  size_t count;
};

/// Where sums go: clamp(sum * scale * row scale + bias) or, with a coding, (sum + bias) * scale rounded to bytes.
/// Integer sums without scales are stored as the int32 that they are.
struct Destination {
  void* data;
  /// In elements.
  size_t stride;
  /// These two have one for each column, filled up to a whole panel.
  const float* bias = nullptr;
  const float* scales = nullptr;
  const float* rowScales = nullptr;
  ops::Clamp clamp;
  std::optional<ByteCoding> coding;

  /// The same from a later column on.
  Destination from(size_t column) const {
    Destination later = *this;
    later.data = static_cast<uint8_t*>(data) + column * (coding ? 1 : sizeof(float));
    if (bias != nullptr) later.bias += column;
    if (scales != nullptr) later.scales += column;
    return later;
  }
};

void multiply(const Product& product, const Destination& destination);

}  // namespace netfold::kernels
