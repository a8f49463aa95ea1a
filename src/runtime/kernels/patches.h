#pragma once

#include "runtime/geometry.h"
#include "runtime/kernels/codec.h"

namespace netfold::kernels {

/// What a window covers at output pixels [first, first + count), each as one row for a matrix product.
struct Patches {
  const runtime::Geometry& geometry;
  size_t first;
  size_t count;
  /// Of the group, and from one input pixel to the next.
  size_t channels;
  size_t pixelStride;
  /// From one row to the next, in elements.
  size_t rowStride;
};

/// All may write 16 bytes past a row's end.
void gather(const Patches& patches, const float* x, float* rows);
void gather(const Patches& patches, const ByteCoding& coding, const uint8_t* x, uint8_t* rows);
/// Bytes become their distances from the zero point.
void gather(const Patches& patches, const ByteCoding& coding, const uint8_t* x, int16_t* rows);

}  // namespace netfold::kernels
