#include "quant/transform/rounding.h"

#include <algorithm>
#include <cmath>

#include "base/encoding.h"
#include "quant/transform/weight_shape.h"

namespace netfold::quant {
namespace {

/// How many ever narrower ranges a least-squares fit tries.
constexpr int kClipCandidates = 10;
constexpr float kSmallestScale = 1e-18F;

/// Calls `visit(first, count, scaleIndex)` for each run of neighbouring weights that share a scale.
template <class Visit>
void forEachRun(const Shape& shape, size_t axis, size_t blockSize, size_t scaleCount, Visit visit) {
  const size_t length = blockSize > 0 ? blockSize : shape.count(axis + 1, shape.rank());
  const size_t runs = shape.count() / length;
  for (size_t run = 0; run < runs; ++run) visit(run * length, length, run % scaleCount);
}

float levelOf(float weight, float scale, float largestLevel) {
  return std::clamp(std::nearbyint(weight / scale), -largestLevel, largestLevel);
}

}  // namespace

float largestLevelOf(DType storage) { return static_cast<float>(rangeOf(storage).max); }

float nearestLevel(float weight, float scale, float largestLevel) {
  return levelOf(weight, scale, largestLevel) * scale;
}

Floats chooseScales(std::span<const float> weights, const Shape& shape, const WeightFormat& format) {
  const size_t blockSize = format.storage == DType::Int4 ? kInt4Block : 0;
  const size_t count = blockSize > 0 ? weights.size() / blockSize : static_cast<size_t>(shape[format.axis]);
  const size_t distinct = blockSize > 0 || format.perChannel ? count : 1;
  const float largestLevel = largestLevelOf(format.storage);
  Floats scales(distinct);
  forEachRun(shape, format.axis, blockSize, distinct, [&](size_t first, size_t length, size_t index) {
    scales[index] = std::max(scales[index], largestMagnitude(weights.subspan(first, length)) / largestLevel);
  });

  const int candidates = format.leastSquares ? kClipCandidates : 0;
  const Floats widest = scales;
  Floats leastErrors(distinct, INFINITY);
  for (int candidate = 0; candidate < candidates; ++candidate) {
    const float share = 1 - static_cast<float>(candidate) * (blockSize > 0 ? 0.03F : 0.015F);
    Floats errors(distinct);
    forEachRun(shape, format.axis, blockSize, distinct, [&](size_t first, size_t length, size_t index) {
      for (const float weight : weights.subspan(first, length)) {
        const float error =
            nearestLevel(weight, std::max(widest[index] * share, kSmallestScale), largestLevel) - weight;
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

ElementType weightType(Floats scales, const Shape& shape, const WeightFormat& format) {
  for (float& scale : scales) scale = std::max(scale, kSmallestScale);
  const bool inBlocks = format.storage == DType::Int4;
  if (!inBlocks && !format.perChannel) return ElementType::perTensor(format.storage, largestMagnitude(scales), 0);
  std::vector<int32_t> zeroPoints(scales.size());
  return {format.storage,
          {.scales = std::move(scales),
           .zeroPoints = std::move(zeroPoints),
           .axis = static_cast<int32_t>(inBlocks ? shape.rank() - 1 : format.axis),
           .blockSize = inBlocks ? kInt4Block : 0}};
}

Tensor roundToNearest(std::span<const float> weights, const Shape& shape, const ElementType& type) {
  const Quantization& quantization = *type.quantization();
  const float largestLevel = largestLevelOf(type.storage());
  const Tensor rounded(type, shape);
  const TensorView& view = rounded.view();
  const auto roundRun = [&](size_t first, size_t length, size_t index) {
    const float scale = quantization.scales[index];
    int8_t* const bytes = view.dtype() == DType::Int8 ? view.data<int8_t>() : nullptr;
    for (size_t i = first; i < first + length; ++i) {
      const auto level = static_cast<int8_t>(levelOf(weights[i], scale, largestLevel));
      if (bytes != nullptr) {
        bytes[i] = level;
      } else {
        storeInteger(view, i, level);
      }
    }
  };
  forEachRun(shape, static_cast<size_t>(std::max(quantization.axis, 0)), static_cast<size_t>(quantization.blockSize),
             quantization.scales.size(), roundRun);
  return rounded;
}

}  // namespace netfold::quant
