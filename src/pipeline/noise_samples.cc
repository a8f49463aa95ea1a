#include "pipeline/noise_samples.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/encoding.h"
#include "base/error.h"
#include "format/writer/writer.h"
#include "pipeline/test_inputs.h"

namespace netfold {
namespace {

/// Like sound, like a picture or a spectrum, white, and like standardized features.
constexpr FloatRange kRanges[] = {{-1, 1}, {0.01F, 1}, {-1, 1}, {-3, 3}};
/// How much of each element carries over to its neighbour.
constexpr float kSmoothness[] = {0.9F, 0.5F, 0, 0.8F};
/// A shorter axis is more likely one of channels than of time or space.
constexpr int64_t kShortestSmoothAxis = 16;
/// A model that takes this many elements is slow to run, and few inputs give it many outputs to be judged by.
constexpr double kLargeSample = 100'000;
constexpr size_t kLargeSampleCount = 2;

bool isLarge(const Value* input) {
  double elements = 1;
  for (const Dim& dim : input->type().dims.value_or(Dims()))
    elements *= dim.isStatic() ? static_cast<double>(dim.value()) : 1;
  return elements >= kLargeSample;
}

bool holdsNaN(const std::vector<Tensor>& tensors) {
  return std::ranges::any_of(tensors, [](const Tensor& tensor) {
    return std::ranges::any_of(toFloats(tensor), [](float value) { return std::isnan(value); });
  });
}

/// Real sounds and pictures are mostly low frequencies, and a model may be far touchier there than on white noise.
Tensor smoothed(const Tensor& noise, float smoothness) {
  Floats values = toFloats(noise);
  const auto [low, high] = std::ranges::minmax(values);
  if (!std::isnormal(high - low)) return noise;
  for (float& value : values) value -= std::midpoint(low, high);
  const Shape& shape = noise.shape();
  for (size_t axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] < kShortestSmoothAxis) continue;
    const size_t stride = shape.count(axis + 1, shape.rank());
    const size_t line = stride * static_cast<size_t>(shape[axis]);
    for (int pass = 0; pass < 2; ++pass) {
      for (size_t i = 0; i < values.size(); ++i) values[i] += i % line >= stride ? smoothness * values[i - stride] : 0;
    }
  }
  const auto [least, most] = std::ranges::minmax(values);
  for (float& value : values) value = std::lerp(low, high, (value - least) / (most - least));
  return fromFloats(noise.type(), shape, values);
}

/// A lone float such as `fmin` or `max_score` is a bound, and noise in it may leave nothing within.
Tensor realistic(const std::string& name, const Tensor& noise, float smoothness) {
  constexpr float kWideBound = 10'000;
  if (!isFloat(noise.dtype())) return noise;
  if (noise.count() > 1) return smoothed(noise, smoothness);
  const bool isLower = name.starts_with("min") || name.ends_with("min");
  if (!isLower && !name.starts_with("max") && !name.ends_with("max")) return noise;
  return fromFloats(noise.type(), noise.shape(), Floats(noise.count(), isLower ? 0 : kWideBound));
}

}  // namespace

quant::Samples generateNoiseSamples(const Model& model, size_t count) {
  const Values inputs = model.method().graph->inputs();
  if (std::ranges::any_of(inputs, isLarge)) count = std::min(count, kLargeSampleCount);
  GeneratedCases generated =
      generateCases(NfmFile(model), model.method(), std::span(kRanges).first(std::min(count, std::size(kRanges))));
  if (generated.cases.empty()) fail(ErrorCode::InvalidInput, generated.problem);
  quant::Samples samples;
  for (TestCase& each : generated.cases) {
    for (auto& [name, tensor] : each.inputs) tensor = realistic(name, tensor, kSmoothness[samples.size()]);
    // A NaN would agree with anything. Bounds that are wide now may have cured it.
    if (holdsNaN(each.outputs) && holdsNaN(Runner(model).answer(each.inputs))) continue;
    samples.push_back({std::move(each.inputs)});
  }
  if (samples.empty()) fail(ErrorCode::InvalidInput, "generated inputs make the model give NaN");
  return samples;
}

}  // namespace netfold
