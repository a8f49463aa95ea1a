#include "runtime/steps/sliding_lines.h"

#include "runtime/steps/layout.h"

namespace netfold::runtime {

bool SlidingLines::suits(const Filter& filter) {
  return filter.isDepthwise() && filter.geometry.rank() <= 2 && filter.geometry.rows().kernel <= kMostLines;
}

SlidingLines::SlidingLines(Engine& engine, const Filter& filter, const std::optional<Requantization>& integer)
    : geometry_(filter.geometry), channels_(filter.groups), clamp_(filter.clamp) {
  const size_t taps = geometry_.taps();
  packed_ = engine.allocateWeights(roundUp<size_t>(channels_, 4) * (2 + taps) * sizeof(float));
  const std::optional<ByteWeights> bytes = integer ? ByteWeights::of(filter) : std::nullopt;
  const float* floats = filter.weights.view().data<float>();
  std::vector<int16_t> widened(taps);
  for (size_t channel = 0; channel < channels_; ++channel) {
    float* lane = arrayAt<float>(packed_.mutableData(), 0) + channel / 4 * 4 * (2 + taps) + channel % 4;
    lane[0] = integer ? integer->scales[channel] : 1;
    lane[4] = (integer ? integer->bias : filter.bias)[channel];
    if (bytes) bytes->widen(channel, widened.data());
    for (size_t tap = 0; tap < taps; ++tap) {
      lane[4 * (2 + tap)] = bytes ? static_cast<float>(widened[tap]) : floats[channel * taps + tap];
    }
  }
}

uint64_t SlidingLines::reshape(const Shape& input, const Shape& output) {
  geometry_.reshape(input, output);
  lineSize_ = checkedCast<size_t>(kernels::lineWidthFor(geometry_.columns()) * channels_);
  return uint64_t{lineSize_} * geometry_.rows().kernel;
}

void SlidingLines::clearPadding(float* memory) const {
  const Geometry::Axis& columns = geometry_.columns();
  for (size_t line = 0; line < geometry_.rows().kernel; ++line, memory += lineSize_) {
    std::fill_n(memory, columns.padStart * channels_, 0.0F);
    std::fill(memory + (columns.padStart + columns.input) * channels_, memory + lineSize_, 0.0F);
  }
}

}  // namespace netfold::runtime
