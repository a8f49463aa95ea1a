#include "measure/training_mean.h"

#include <cmath>
#include <numeric>

#include "ir/constants.h"
#include "measure/structure.h"
#include "ops/convert.h"
#include "ops/convolution.h"

namespace netfold {
namespace {

/// In standard errors. Biases that were only learned seem to show so high a mean in about one model in fifty.
constexpr double kLeastSignificance = 2.3;
constexpr size_t kLeastChannels = 8;

bool readsInput(const Node& node) {
  const Value* value = beforeMovers(node.operand(0));
  while (value->producer() != nullptr && value->producer()->isAnyOf(ops::Quantize, ops::Dequantize)) {
    value = beforeMovers(value->producer()->operand(0));
  }
  return value->producer() == nullptr && value->constant() == nullptr;
}

std::optional<double> meanTakenOffBy(const Floats& weights, const Floats& bias) {
  const size_t length = weights.size() / bias.size();
  double gainSquares = 0;
  double products = 0;
  double biasSquares = 0;
  for (size_t channel = 0; channel < bias.size(); ++channel) {
    const std::span<const float> filter = std::span(weights).subspan(channel * length, length);
    const double gain = std::accumulate(filter.begin(), filter.end(), 0.0);
    gainSquares += gain * gain;
    products += gain * bias[channel];
    biasSquares += bias[channel] * bias[channel];
  }
  const double mean = -products / gainSquares;
  const double residual = (biasSquares + mean * products) / static_cast<double>(bias.size() - 1);
  const bool isPlain = mean > kLeastSignificance * std::sqrt(residual / gainSquares);
  return isPlain ? std::optional(mean) : std::nullopt;
}

}  // namespace

std::optional<double> trainingMeanOf(const Model& model) {
  for (const Node* node : model.method().graph->nodes()) {
    if (!node->is(ops::Conv) || !readsInput(*node)) continue;
    const std::optional<Floats> weights = constantFloats(node->operand(1));
    const std::optional<Floats> bias = constantFloats(node->operand(2));
    if (weights && bias && bias->size() >= kLeastChannels) return meanTakenOffBy(*weights, *bias);
  }
  return std::nullopt;
}

}  // namespace netfold
