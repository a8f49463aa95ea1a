#include "runtime/filter.h"

#include <algorithm>
#include <cmath>

#include "base/encoding.h"
#include "ops/convolution.h"
#include "ops/matrix.h"

namespace netfold::runtime {
namespace {

ops::ConvAttrs attrsOf(const Op& op) {
  if (op.is(ops::Linear)) return {.clamp = op.attrs(ops::Linear).clamp};
  if (op.is(ops::Conv)) return op.attrs(ops::Conv);
  const auto& attrs = op.attrs(ops::ConvTranspose);
  return {attrs.window, attrs.groups, attrs.clamp};
}

}  // namespace

std::optional<Filter> Filter::of(const Node& node) {
  const Tensor* weights = node.constant(1);
  if (weights == nullptr || weights->count() == 0 || !node.isConstantOrAbsent(2)) return std::nullopt;
  const Shape& shape = weights->shape();
  const ops::ConvAttrs attrs = attrsOf(node.op);
  const std::optional<Geometry> geometry = Geometry::of(attrs.window, {shape.begin() + 1, shape.end() - 1});
  const auto outputs = static_cast<size_t>(shape[0]);
  Floats bias = node.has(2) ? toFloats(*node.constant(2)) : Floats(outputs);
  if (!geometry || bias.size() != outputs) return std::nullopt;
  const auto groups = static_cast<size_t>(attrs.groups);
  return Filter{*weights,        std::move(bias), *geometry, attrs.clamp, groups, static_cast<size_t>(shape.back()),
                outputs / groups};
}

bool isFloatFilter(const Node& node) {
  return node.type(0) == DType::Float32 && node.type(1) == DType::Float32 && node.resultType() == DType::Float32;
}

bool mayQuantizeInput(const Node& node) {
  return node.op.is(ops::Linear) && node.op.attrs(ops::Linear).dynamicInt8 && node.type(0) == DType::Float32 &&
         node.type(1).isQuantized() && node.resultType() == DType::Float32;
}

bool mayRoundToSevenBits(const Node& node) { return mayQuantizeInput(node) && node.op.attrs(ops::Linear).sevenBitRows; }

std::optional<ByteWeights> ByteWeights::of(const Filter& filter) {
  const Quantization* quantization = filter.weights.type().quantization();
  if (quantization == nullptr || bitsOf(filter.weights.dtype()) != 8 || quantization->axis > 0 ||
      quantization->blockSize > 0) {
    return std::nullopt;
  }
  ByteWeights weights(filter);
  weights.scales_ = quantization->scales;
  weights.zeroPoints_ = quantization->zeroPoints;
  weights.scales_.resize(filter.outputs(), quantization->scales[0]);
  weights.zeroPoints_.resize(filter.outputs(), quantization->zeroPoints[0]);
  const size_t largestProduct = size_t{255} * (weights.isSymmetric() ? 128 : 255);
  if (filter.depth() > INT32_MAX / largestProduct) return std::nullopt;
  return weights;
}

std::optional<Requantization> Requantization::of(const Node& node, const Filter& filter) {
  const auto input = byteCodingOf(node.type(0));
  const auto output = byteCodingOf(node.resultType());
  const auto weights = ByteWeights::of(filter);
  if (!input || !output || !weights) return std::nullopt;
  Requantization requantization{*input, *output};
  for (size_t channel = 0; channel < filter.outputs(); ++channel) {
    const float unit = input->scale * weights->scales()[channel];
    const float scale = unit / output->scale;
    const float bias = filter.bias[channel] / unit;
    if (!std::isnormal(unit) || !std::isnormal(scale) || !std::isfinite(bias)) return std::nullopt;
    const float whole = std::nearbyint(bias);
    requantization.scales.push_back(scale);
    requantization.bias.push_back(std::abs(whole - bias) * scale < 1.0F / 256 ? whole : bias);
  }
  return requantization;
}

bool ByteWeights::isSymmetric() const {
  return weights_.dtype() == DType::Int8 &&
         std::all_of(zeroPoints_.begin(), zeroPoints_.end(), [](int32_t zeroPoint) { return zeroPoint == 0; });
}

void ByteWeights::widen(size_t output, int16_t* out) const {
  const uint8_t* stored = weights_.buffer().data() + output * depth_;
  // Flipping the top bit of a signed byte adds 128.
  const int32_t flip = weights_.dtype() == DType::Int8 ? 0x80 : 0;
  const int32_t zeroPoint = zeroPoints_[output] + flip;
  for (size_t i = 0; i < depth_; ++i) out[i] = static_cast<int16_t>((stored[i] ^ flip) - zeroPoint);
}

}  // namespace netfold::runtime
