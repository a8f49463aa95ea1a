#include "quant/transform/gains.h"

#include <cmath>

#include "base/encoding.h"
#include "measure/comparison.h"
#include "quant/transform/weight_shape.h"

namespace netfold::quant {
namespace {

void replaceOperand(Node& node, size_t index, const Floats& values) {
  const Value* old = node.operand(index);
  node.graph().redirect({&node, index},
                        node.graph().addConstant(Tensor::of(old->constant()->shape(), values), old->name));
}

}  // namespace

bool canRescale(const Layer* layer) {
  return layer != nullptr && layer->kind == Layer::Kind::Weighted && layer->hasInt8Kernel() &&
         layer->sharing == Layer::Sharing::None && layer->node->operand(1)->onlyUser() != nullptr;
}

void divideInput(const Layer& layer, const Floats& gains, Calibration& calibration) {
  const WeightShape shape(layer);
  Floats weights = toFloats(layer.weights());
  for (size_t output = 0; output < shape.outputs; ++output) {
    const float* const divisors = &gains[shape.firstChannelOf(output)];
    for (size_t tap = 0; tap < shape.taps; ++tap) {
      float* const row = &weights[output * shape.size() + tap * shape.depth];
      for (size_t c = 0; c < shape.depth; ++c) row[c] /= divisors[c];
    }
  }
  replaceOperand(*layer.node, 1, weights);
  if (calibration.correlations.contains(layer.node)) calibration.correlations[layer.node].amplify(shape, gains);
}

void multiplyOperand(Node& node, size_t index, const Floats& gains) {
  if (node.operand(index) == nullptr) return;
  Floats values = toFloats(*node.operand(index)->constant());
  const size_t length = values.size() / gains.size();
  for (size_t c = 0; c < gains.size(); ++c) {
    const float gain = gains[c];
    for (float& value : std::span(values).subspan(c * length, length)) value *= gain;
  }
  replaceOperand(node, index, values);
}

void multiplyResult(const Layer& layer, const Floats& gains) {
  for (const size_t index : {1, 2}) multiplyOperand(*layer.node, index, gains);
}

float recognizableGain(float gain) {
  return std::exp2(std::floor(std::log2(gain) * kGainsPerOctave) / kGainsPerOctave);
}

}  // namespace netfold::quant
