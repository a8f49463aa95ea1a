// What every depthwise convolution is made of. Input rows pass through a few padded float32 lines, so the kernel knows
// neither edges nor types, nor where its input comes from.
#pragma once

#include <utility>

#include "runtime/filter.h"
#include "runtime/kernels/depthwise.h"

namespace netfold::runtime {

class SlidingLines {
 public:
  static bool suits(const Filter& filter);

  /// With a requantization, the lines hold whole numbers, whose products with whole weights are few enough to sum
  /// exactly. Without one, the weights are float32.
  SlidingLines(Engine& engine, const Filter& filter, const std::optional<Requantization>& integer);

  /// Only the shapes' batch and pixels count. Gives the floats of memory that `slide` needs.
  uint64_t reshape(const Shape& input, const Shape& output);

  const Geometry& geometry() const { return geometry_; }
  size_t channels() const { return channels_; }
  /// Here and below, rows count through the whole batch.
  size_t outputRows() const { return geometry_.batch() * geometry_.rows().output; }

  /// Calls `take(row, work)` for the output rows [first, first + count), and before that `fill(row, line)` for each
  /// input row that it needs and the lines do not hold.
  template <class Fill, class Take>
  void slide(size_t first, size_t count, float* memory, const Fill& fill, const Take& take) const {
    const Geometry::Axis& axis = geometry_.rows();
    clearPadding(memory);
    std::array<size_t, kMostLines> held{};
    held.fill(SIZE_MAX);
    const auto fetch = [&](size_t row) {
      const size_t slot = row / axis.dilation % axis.kernel;
      float* line = memory + slot * lineSize_;
      if (std::exchange(held[slot], row) != row) fill(row, line + geometry_.columns().padStart * channels_);
      return line;
    };
    // Rows that are a dilation apart have their lines in common.
    const size_t spacing = axis.stride == 1 ? axis.dilation : 1;
    for (size_t phase = 0; phase < spacing; ++phase) {
      for (size_t row = first + phase; row < first + count; row += spacing) {
        std::array<const float*, kMostLines> inside{};
        size_t lines = 0;
        size_t skipped = 0;
        for (uint32_t tap = 0; tap < axis.kernel; ++tap) {
          const int32_t index = axis.origin(row % axis.output) + static_cast<int32_t>(tap * axis.dilation);
          if (index < 0) ++skipped;
          if (axis.holds(index)) inside[lines++] = fetch(row / axis.output * axis.input + static_cast<size_t>(index));
        }
        take(row, kernels::DepthwiseRow{std::span(inside).first(lines), skipped, geometry_, channels_,
                                        reinterpret_cast<const float*>(packed_.data()), clamp_});
      }
    }
  }

 private:
  /// There is one for each row of the kernel.
  static constexpr size_t kMostLines = 16;

  void clearPadding(float* memory) const;

  Geometry geometry_;
  size_t channels_;
  ops::Clamp clamp_;
  Buffer packed_;
  size_t lineSize_ = 0;
};

}  // namespace netfold::runtime
