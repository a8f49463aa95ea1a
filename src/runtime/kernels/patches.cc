#include "runtime/kernels/patches.h"

#include <algorithm>

#include "runtime/kernels/bytes.h"

namespace netfold::kernels {
namespace {

using Axis = runtime::Geometry::Axis;

/// Writes whole vectors, and so may write past the end of a run. The next run overwrites that.
template <class From, class To, class Read>
struct RowWriter {
  static constexpr size_t kLanes = sizeof(v128_t) / sizeof(To);
  Read read;
  /// What stands for zero.
  v128_t padding;
  To* out = nullptr;

  NETFOLD_INLINE void copy(const From* from, size_t count) {
#pragma clang loop unroll(disable)
    for (size_t i = 0; i < count; i += kLanes) store(out + i, read(from + i));
    out += count;
  }
  NETFOLD_INLINE void zero(size_t count) {
#pragma clang loop unroll(disable)
    for (size_t i = 0; i < count; i += kLanes) store(out + i, padding);
    out += count;
  }

  /// A patch that lies inside the image, as `runs` runs of `size` elements that start `pitch` apart.
  NETFOLD_INLINE void inner(const From* from, size_t runs, size_t size, size_t pitch) {
#pragma clang loop unroll(disable)
    for (; runs > 0; --runs, from += pitch) {
      store(out, read(from));
#pragma clang loop unroll(disable)
      for (size_t i = kLanes; i < size; i += kLanes) store(out + i, read(from + i));
      out += size;
    }
  }

  /// The taps along one line of the input, the first of them at `origin`.
  NETFOLD_INLINE void line(const Patches& patches, const Axis& axis, const From* pixels, int32_t origin) {
    const size_t channels = patches.channels;
    for (uint32_t tap = 0; tap < axis.kernel; ++tap, origin += static_cast<int32_t>(axis.dilation)) {
      axis.holds(origin) ? copy(pixels + static_cast<size_t>(origin) * patches.pixelStride, channels) : zero(channels);
    }
  }
};

// Without the attribute, short loops become calls of memset and memcpy.
template <class From, class To, class Read>
[[clang::no_builtin]] void gatherWith(const Patches patches, const From* x, To* out, Read read, v128_t padding = {}) {
  const Axis planes = patches.geometry.planes();
  const Axis rows = patches.geometry.rows();
  const Axis columns = patches.geometry.columns();
  const size_t lineSize = columns.input * patches.pixelStride;
  const bool hasWholeLines = columns.dilation == 1 && patches.channels == patches.pixelStride;
  RowWriter<From, To, Read> writer{read, padding};
  for (size_t pixel = patches.first, end = pixel + patches.count; pixel < end;) {
    const size_t line = pixel / columns.output;
    const int32_t top = rows.origin(line % rows.output);
    const int32_t front = planes.origin(line / rows.output % planes.output);
    const From* image = x + line / rows.output / planes.output * planes.input * rows.input * lineSize;
    const bool hasInnerPatches = hasWholeLines && planes.kernel == 1 && planes.holds(front) && rows.holds(top) &&
                                 rows.holds(top + static_cast<int32_t>(rows.extent()) - 1);
    const From* topLine = image + (static_cast<size_t>(front) * rows.input + static_cast<size_t>(top)) * lineSize;
    for (size_t column = pixel % columns.output; column < columns.output && pixel < end; ++column, ++pixel) {
      writer.out = out;
      out += patches.rowStride;
      const int32_t left = columns.origin(column);
      if (hasInnerPatches && left >= 0 && left + columns.kernel <= columns.input) [[likely]] {
        writer.inner(topLine + static_cast<size_t>(left) * patches.channels, rows.kernel,
                     columns.kernel * patches.channels, rows.dilation * lineSize);
        continue;
      }
      for (uint32_t plane = 0; plane < planes.kernel; ++plane) {
        const int32_t z = front + static_cast<int32_t>(plane * planes.dilation);
        for (uint32_t row = 0; row < rows.kernel; ++row) {
          const int32_t y = top + static_cast<int32_t>(row * rows.dilation);
          if (planes.holds(z) && rows.holds(y)) {
            const size_t index = static_cast<size_t>(z) * rows.input + static_cast<size_t>(y);
            writer.line(patches, columns, image + index * lineSize, left);
          } else {
            writer.zero(columns.kernel * patches.channels);
          }
        }
      }
    }
  }
}

}  // namespace

void gather(const Patches& patches, const float* x, float* rows) {
  gatherWith(patches, x, rows, [](const float* from) { return load(from); });
}

void gather(const Patches& patches, const ByteCoding& coding, const uint8_t* x, uint8_t* rows) {
  gatherWith(patches, x, rows, [](const uint8_t* from) { return load(from); }, wasm_u8x16_splat(coding.zeroByte()));
}

void gather(const Patches& patches, const ByteCoding& coding, const uint8_t* x, int16_t* rows) {
  gatherWith(patches, x, rows, ByteReader(coding));
}

}  // namespace netfold::kernels
