#include "measure/batch_norms.h"

#include <algorithm>
#include <cmath>

#include "ir/constants.h"
#include "measure/model_copy.h"
#include "measure/structure.h"
#include "ops/normalization.h"

namespace netfold {
namespace {

/// The first sees the scale and the offset of the input. Later ones add what it says of colours and sizes.
constexpr size_t kMostNorms = 4;
constexpr double kLeastValuesPerChannel = 16;

struct Norm {
  ops::NormAttrs attrs;
  Floats mean;
  Floats variance;
  // Of the samples' values, less the stored mean.
  std::vector<double> sums = std::vector<double>(mean.size());
  std::vector<double> squares = sums;
  double count = 0;

  void add(const TensorView& input) {
    Floats storage;
    const std::span<const float> values = realsOf(input, storage);
    const size_t stride = input.shape.count(resolveAxis(attrs.axis, input.shape.rank()) + 1, input.shape.rank());
    for (size_t i = 0; i < values.size(); ++i) {
      const size_t channel = i / stride % mean.size();
      const double deviation = values[i] - mean[channel];
      sums[channel] += deviation;
      squares[channel] += deviation * deviation;
    }
    count += static_cast<double>(values.size()) / static_cast<double>(mean.size());
  }

  double divergence() const {
    // Epsilon is added to both variances, as the model does, so that a dead channel counts for nothing.
    const double epsilon = std::max<double>(attrs.epsilon, 1e-12);
    double total = 0;
    for (size_t c = 0; c < mean.size(); ++c) {
      const double shift = sums[c] / count;
      const double stored = variance[c] + epsilon;
      const double ratio = (std::max(squares[c] / count - shift * shift, 0.0) + epsilon) / stored;
      total += (ratio - std::log(ratio) - 1 + shift * shift / stored) / 2;
    }
    return std::isnan(total) ? HUGE_VAL : total / static_cast<double>(mean.size());
  }
};

/// A converter may write any scale and shift as a batch norm, with the same variance in every channel.
std::optional<Norm> trainedNormOf(const Node& node) {
  if (!node.is(ops::BatchNormalization) || node.operand(0)->constant() != nullptr) return std::nullopt;
  const std::optional<Floats> mean = constantFloats(node.operand(3));
  const std::optional<Floats> variance = constantFloats(node.operand(4));
  if (!mean || !variance || mean->empty() || mean->size() != variance->size()) return std::nullopt;
  const auto [least, most] = std::ranges::minmax(*variance);
  const bool isPlaceholder = least == most && (variance->size() > 1 || mean->front() == 0);
  if (isPlaceholder) return std::nullopt;
  return Norm{node.attrs(ops::BatchNormalization), *mean, *variance};
}

}  // namespace

std::optional<double> batchNormMismatch(const Model& model, std::span<const Feeds> samples) {
  const Graph& graph = *model.method().graph;
  std::vector<Norm> norms;
  Values normalized;
  for (const Node* node : graph.nodes()) {
    std::optional<Norm> norm = trainedNormOf(*node);
    if (!norm) continue;
    norms.push_back(std::move(*norm));
    normalized.push_back(node->operand(0));
    if (norms.size() == kMostNorms) break;
  }
  if (norms.empty()) return std::nullopt;

  ModelCopy start(nodesBefore(normalized, graph), graph.inputs());
  for (const Value* input : graph.inputs()) {
    start.of(input)->name = input->name;
    start.of(input)->defaultValue = input->defaultValue;
  }
  start.tap(normalized);
  Runner runner(start.model);
  for (const Feeds& feeds : samples) {
    const std::span<const TensorView> inputs = runner.run(feeds);
    for (size_t i = 0; i < norms.size(); ++i) norms[i].add(inputs[i]);
  }

  std::erase_if(norms, [](const Norm& norm) { return norm.count < kLeastValuesPerChannel; });
  if (norms.empty()) return std::nullopt;
  double total = 0;
  for (const Norm& norm : norms) total += norm.divergence();
  return total / static_cast<double>(norms.size());
}

}  // namespace netfold
