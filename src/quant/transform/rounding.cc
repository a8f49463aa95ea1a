#include "quant/transform/rounding.h"

#include <algorithm>
#include <cmath>

#include "base/float16.h"
#include "quant/transform/weight_shape.h"

namespace netfold::quant {
namespace {

/// How many ever narrower ranges a least-squares fit of int8 tries.
constexpr int kClipCandidates = 10;
constexpr float kClipStep = 0.015F;
/// The levels that such a fit of int4 tries for a block's largest weight.
constexpr float kPeakLevels[] = {-8, -7, -7.25F, -7.5F, -7.75F, -8.25F, -8.5F, -8.75F, -9};
constexpr float kSmallestScale = 1e-18F;
constexpr float kSmallestFloat16 = 0x1p-24F;

/// Calls `visit(first, count, scaleIndex)` for each run of neighbouring weights that share a scale.
template <class Visit>
void forEachRun(const Shape& shape, size_t axis, size_t blockSize, size_t scaleCount, Visit visit) {
  const size_t length = blockSize > 0 ? blockSize : shape.count(axis + 1, shape.rank());
  const size_t runs = shape.count() / length;
  for (size_t run = 0; run < runs; ++run) visit(run * length, length, run % scaleCount);
}

Floats chooseInt8Scales(std::span<const float> weights, const Shape& shape, const WeightFormat& format) {
  const auto count = static_cast<size_t>(shape[format.axis]);
  const size_t distinct = format.perChannel ? count : 1;
  const Levels levels = levelsOf(DType::Int8);
  Floats scales(distinct);
  forEachRun(shape, format.axis, 0, distinct, [&](size_t first, size_t length, size_t index) {
    scales[index] = std::max(scales[index], largestMagnitude(weights.subspan(first, length)) / levels.highest);
  });

  const int candidates = format.leastSquares ? kClipCandidates : 0;
  const Floats widest = scales;
  Floats leastErrors(distinct, INFINITY);
  for (int candidate = 0; candidate < candidates; ++candidate) {
    const float share = 1 - static_cast<float>(candidate) * kClipStep;
    Floats errors(distinct);
    forEachRun(shape, format.axis, 0, distinct, [&](size_t first, size_t length, size_t index) {
      const float scale = std::max(widest[index] * share, kSmallestScale);
      for (const float weight : weights.subspan(first, length)) {
        const float error = levels.nearest(weight / scale) * scale - weight;
        errors[index] += error * error;
      }
    });
    for (size_t index = 0; index < distinct; ++index) {
      if (errors[index] < leastErrors[index]) scales[index] = widest[index] * share;
      leastErrors[index] = std::min(leastErrors[index], errors[index]);
    }
  }
  scales.resize(count, scales[0]);
  return scales;
}

/// Rounds the block with each of several scales, fits a scale to the levels that come out, and keeps the best fit.
float fitScale(const float* block, const float* importance, float peak) {
  const Levels levels = levelsOf(DType::Int4);
  float best = peak / levels.lowest;
  float leastError = INFINITY;
  for (const float peakLevel : kPeakLevels) {
    const float tried = peak / peakLevel;
    Lanes squares{};
    Lanes products{};
    Lanes errors{};
    for (size_t i = 0; i < kInt4Block; i += kLanes) {
      const Lanes steps = loadLanes(block + i) * (1 / tried);
      const Lanes level = levels.nearest(steps);
      const Lanes rest = steps - level;
      const Lanes counts = loadLanes(importance + i);
      squares += counts * level * level;
      products += counts * level * rest;
      errors += counts * rest * rest;
    }
    // Where nothing counts this is NaN, and no candidate is taken.
    const float stretch = sumOf(products) / sumOf(squares);
    const float error = (sumOf(errors) - stretch * sumOf(products)) / (peakLevel * peakLevel);
    if (error < leastError) {
      leastError = error;
      best = tried * (1 + stretch);
    }
  }
  return best;
}

Floats chooseInt4Scales(std::span<const float> weights, const WeightFormat& format) {
  const Floats alike(kInt4Block, 1);
  const Floats& importance = format.importance.empty() ? alike : format.importance;
  Floats scales;
  scales.reserve(weights.size() / kInt4Block);
  for (size_t first = 0; first < weights.size(); first += kInt4Block) {
    const std::span<const float> block = weights.subspan(first, kInt4Block);
    const float magnitude = largestMagnitude(block);
    const float peak = std::ranges::find(block, magnitude) != block.end() ? magnitude : -magnitude;
    const float scale = format.leastSquares ? fitScale(block.data(), &importance[first % importance.size()], peak)
                                            : peak / levelsOf(DType::Int4).lowest;
    scales.push_back(std::abs(scale) < kSmallestFloat16 ? kSmallestFloat16 : float16ToFloat(floatToFloat16(scale)));
  }
  return scales;
}

}  // namespace

Floats chooseScales(std::span<const float> weights, const Shape& shape, const WeightFormat& format) {
  return format.storage == DType::Int4 ? chooseInt4Scales(weights, format) : chooseInt8Scales(weights, shape, format);
}

ElementType weightType(Floats scales, const Shape& shape, const WeightFormat& format) {
  if (format.storage == DType::Int4) {
    const auto last = static_cast<int32_t>(shape.rank() - 1);
    return {DType::Int4, {.scales = std::move(scales), .zeroPoints = {0}, .axis = last, .blockSize = kInt4Block}};
  }
  for (float& scale : scales) scale = std::max(scale, kSmallestScale);
  if (!format.perChannel) return ElementType::perTensor(format.storage, largestMagnitude(scales), 0);
  std::vector<int32_t> zeroPoints(scales.size());
  return {
      format.storage,
      {.scales = std::move(scales), .zeroPoints = std::move(zeroPoints), .axis = static_cast<int32_t>(format.axis)}};
}

Tensor roundToNearest(std::span<const float> weights, const Shape& shape, const ElementType& type) {
  const Quantization& quantization = *type.quantization();
  const Levels levels = levelsOf(type.storage());
  const Tensor rounded(type, shape);
  auto* const bytes = rounded.view().data<uint8_t>();
  const auto roundRun = [&](size_t first, size_t length, size_t index) {
    const float scale = quantization.scales[index];
    const auto levelAt = [&](size_t i) { return static_cast<int32_t>(levels.nearest(weights[i] / scale)); };
    if (type.storage() == DType::Int8) {
      for (size_t i = first; i < first + length; ++i) bytes[i] = static_cast<uint8_t>(levelAt(i));
    } else {
      for (size_t i = first; i < first + length; i += 2) {
        bytes[i / 2] = static_cast<uint8_t>((levelAt(i) & 15) | (levelAt(i + 1) & 15) << 4);
      }
    }
  };
  forEachRun(shape, static_cast<size_t>(std::max(quantization.axis, 0)), static_cast<size_t>(quantization.blockSize),
             quantization.scales.size(), roundRun);
  return rounded;
}

}  // namespace netfold::quant
