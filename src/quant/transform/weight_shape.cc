#include "quant/transform/weight_shape.h"

#include <bit>

#include "ops/convolution.h"

namespace netfold::quant {

WeightShape::WeightShape(const Layer& layer) {
  const Shape& shape = layer.weights().shape();
  outputs = static_cast<size_t>(shape[0]);
  taps = shape.count(1, shape.rank() - 1);
  depth = static_cast<size_t>(shape.back());
  const Node& node = *layer.node;
  if (node.is(ops::Conv)) groups = static_cast<size_t>(node.attrs(ops::Conv).groups);
  if (node.is(ops::ConvTranspose)) groups = static_cast<size_t>(node.attrs(ops::ConvTranspose).groups);
}

float largestMagnitude(std::span<const float> values) {
  // Without their signs, floats are ordered like their bits, and a maximum of integers vectorizes.
  uint32_t largest = 0;
  for (const float value : values) largest = std::max(largest, std::bit_cast<uint32_t>(value) & 0x7fffffff);
  return std::bit_cast<float>(largest);
}

}  // namespace netfold::quant
