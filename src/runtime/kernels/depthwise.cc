#include "runtime/kernels/depthwise.h"

#include <algorithm>

#include "base/checked.h"
#include "runtime/kernels/bytes.h"

namespace netfold::kernels {
namespace {

constexpr size_t kTile = 4;
using Sums = std::array<F32x4, kTile>;

/// From one output of a tile to the next. Those that are a dilation apart have their inputs in common.
size_t spacingOf(const runtime::Geometry::Axis& axis) { return axis.stride == 1 ? axis.dilation : 1; }

/// Neighbouring outputs share their inputs, so each is loaded once.
template <size_t Width, size_t Stride>
struct FixedLine {
  size_t pitch;

  NETFOLD_INLINE void operator()(Sums& sums, const float* line, const float* weights) const {
#pragma unroll
    for (size_t i = 0; i < (kTile - 1) * Stride + Width; ++i, line += pitch) {
      const F32x4 input = load(line);
#pragma unroll
      for (size_t output = 0; output < kTile; ++output) {
        const size_t tap = i - output * Stride;
        if (tap < Width) sums[output] = multiplyAdd(input, load(weights + 4 * tap), sums[output]);
      }
    }
  }
};

struct AnyLine {
  size_t width;
  size_t outputStep;
  size_t tapStep;

  NETFOLD_INLINE void operator()(Sums& sums, const float* line, const float* weights) const {
    for (size_t tap = 0; tap < width; ++tap, line += tapStep) {
      const F32x4 weight = load(weights + 4 * tap);
#pragma unroll
      for (size_t output = 0; output < kTile; ++output)
        sums[output] = multiplyAdd(load(line + output * outputStep), weight, sums[output]);
    }
  }
};

/// These two store the first `outputs` sums, `pitch` elements apart, and of each the first `lanes`.
struct StoreFloats {
  float* out;
  Bounds bounds;

  NETFOLD_INLINE void operator()(const Sums& sums, const float*, size_t offset, size_t pitch, size_t outputs,
                                 size_t lanes) const {
#pragma unroll
    for (size_t i = 0; i < kTile; ++i) {
      if (i < outputs) storeUpTo(out + offset + i * pitch, bounds(sums[i]), lanes);
    }
  }
};

struct StoreBytes {
  uint8_t* out;
  ByteWriter writer;

  NETFOLD_INLINE void operator()(const Sums& sums, const float* scales, size_t offset, size_t pitch, size_t outputs,
                                 size_t lanes) const {
    const F32x4 scale = load(scales);
    const I32x4 words = writer.pack(sums[0] * scale, sums[1] * scale, sums[2] * scale, sums[3] * scale);
#pragma unroll
    for (size_t i = 0; i < kTile; ++i) {
      const int32_t word = words[i];
      if (i < outputs && lanes >= 4) __builtin_memcpy(out + offset + i * pitch, &word, sizeof word);
      if (i < outputs && lanes < 4) storeBytesUpTo8(out + offset + i * pitch, wasm_i32x4_splat(word), lanes);
    }
  }
};

template <class AddLine, class Store>
[[gnu::noinline]] void convolveWith(const DepthwiseRow row, const AddLine addLine, const Store& storeSums) {
  const runtime::Geometry::Axis axis = row.geometry.columns();
  const size_t channels = row.channels;
  const size_t spacing = spacingOf(axis);
  const size_t packedStride = 4 * (2 + row.geometry.taps());
  const size_t firstWeight = 4 * (2 + row.firstKernelRow * axis.kernel);
  for (size_t phase = 0; phase < spacing; ++phase) {
    for (size_t x = phase; x < axis.output; x += kTile * spacing) {
      const float* packed = row.packed;
      const size_t outputs = divideRoundingUp<size_t>(axis.output - x, spacing);
      for (size_t c = 0; c < channels; c += 4, packed += packedStride) {
        const F32x4 bias = load(packed + 4);
        Sums sums{bias, bias, bias, bias};
        const float* weights = packed + firstWeight;
#pragma clang loop unroll(disable)
        for (const float* line : row.lines) {
          addLine(sums, line + x * axis.stride * channels + c, weights);
          weights += 4 * axis.kernel;
        }
        if (outputs >= kTile && channels - c >= 4) [[likely]] {
          storeSums(sums, packed, x * channels + c, spacing * channels, kTile, 4);
        } else {
          storeSums(sums, packed, x * channels + c, spacing * channels, outputs, channels - c);
        }
      }
    }
  }
}

template <class Store>
void convolveInto(const DepthwiseRow& row, const Store& storeSums) {
  const runtime::Geometry::Axis& axis = row.geometry.columns();
  const size_t pitch = axis.dilation * row.channels;
  if (axis.kernel == 3 && axis.stride == 1) return convolveWith(row, FixedLine<3, 1>{pitch}, storeSums);
  if (axis.kernel == 5 && axis.stride == 1) return convolveWith(row, FixedLine<5, 1>{pitch}, storeSums);
  if (axis.kernel == 3 && axis.stride == 2 && axis.dilation == 1)
    return convolveWith(row, FixedLine<3, 2>{pitch}, storeSums);
  if (axis.kernel == 5 && axis.stride == 2 && axis.dilation == 1 && std::is_same_v<Store, StoreFloats>)
    return convolveWith(row, FixedLine<5, 2>{pitch}, storeSums);
  convolveWith(row, AnyLine{axis.kernel, spacingOf(axis) * axis.stride * row.channels, pitch}, storeSums);
}

}  // namespace

uint64_t lineWidthFor(const runtime::Geometry::Axis& columns) {
  const uint64_t outputs = roundUp<uint64_t>(columns.output, kTile * spacingOf(columns));
  return std::max<uint64_t>((outputs - 1) * columns.stride + columns.extent(), columns.padStart + columns.input);
}

void convolve(const DepthwiseRow& row, float* out) { convolveInto(row, StoreFloats{out, Bounds(row.clamp)}); }

void convolve(const DepthwiseRow& row, const ByteCoding& coding, uint8_t* out) {
  convolveInto(row, StoreBytes{out, ByteWriter(coding, row.clamp)});
}

}  // namespace netfold::kernels
