#include "quant/transform/gains.h"

#include <cmath>

#include "base/encoding.h"
#include "measure/comparison.h"
#include "quant/transform/weight_shape.h"

namespace netfold::quant {
namespace {

/// A channel whose peak is more than this many times its root mean square has a tail that calibration saw little of.
constexpr float kUsualCrest = 16;
/// One this far beyond that is all but silent, and so is taken to be as loud as most once something excites it.
constexpr float kSilentTail = 2;
/// No channel is trusted to stay more than this many times quieter than most.
constexpr float kQuietest = 4;
// The margins for a single sample and for a single row. Each falls with the root of their number.
constexpr float kMarginOfSample = 2;
constexpr float kMarginOfRow = 16;

void replaceOperand(Node& node, size_t index, const Floats& values) {
  const Value* old = node.operand(index);
  node.graph().redirect({&node, index},
                        node.graph().addConstant(Tensor::of(old->constant()->shape(), values), old->name));
}

}  // namespace

bool canRescale(const Layer* layer) {
  return layer != nullptr && layer->kind == Layer::Kind::Weighted && layer->hasInt8Kernel() &&
         layer->node->operand(1)->onlyUser() != nullptr;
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

Floats likelyPeaksOf(const TensorStatistics& tensor, size_t samples) {
  const ChannelStatistics& channels = tensor.channels;
  Floats peaks;
  for (size_t c = 0; c < channels.size(); ++c) peaks.push_back(channels.rangeOf(c).magnitude());
  Floats heard = peaks;
  std::erase(heard, 0.0F);
  if (heard.empty()) return peaks;
  std::ranges::sort(heard);
  const float typical = heard[(heard.size() - 1) / 2];

  const auto count = static_cast<float>(samples);
  const float rows = count * tensor.elementsPerSample / static_cast<float>(channels.size());
  const float margin = 1 + kMarginOfSample / std::sqrt(count) + kMarginOfRow / std::sqrt(rows);
  for (size_t c = 0; c < peaks.size(); ++c) {
    const float rootMeanSquare = std::sqrt(channels.meanSquares[c]);
    const float tail = rootMeanSquare > 0 ? std::max(peaks[c] / rootMeanSquare / kUsualCrest, 1.0F) : kSilentTail;
    const float least = tail >= kSilentTail ? typical : typical / kQuietest;
    peaks[c] = std::min(std::max(peaks[c] * tail, least) * margin, heard.back());
  }
  return peaks;
}

float recognizableGain(float gain) {
  return std::exp2(std::floor(std::log2(gain) * kGainsPerOctave) / kGainsPerOctave);
}

}  // namespace netfold::quant
