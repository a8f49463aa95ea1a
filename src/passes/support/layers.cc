#include "passes/support/layers.h"

#include <algorithm>
#include <cmath>

#include "base/encoding.h"
#include "ir/constants.h"
#include "ops/convolution.h"
#include "passes/support/facts.h"

namespace netfold::passes {
namespace {

/// Rounding to float16 leaves noise of at most 2^-22 of the signal. More means that weights left its range.
constexpr double kMaxWeightNoise = 0x1p-21;

bool allEqual(const Floats& values, float wanted) {
  return std::all_of(values.begin(), values.end(), [&](float value) { return value == wanted; });
}

bool allFinite(const Floats& values) {
  return std::all_of(values.begin(), values.end(), [](float value) { return std::isfinite(value); });
}

size_t groupsOf(const Node& layer) {
  if (layer.is(ops::Conv)) return static_cast<size_t>(layer.attrs(ops::Conv).groups);
  return layer.is(ops::ConvTranspose) ? static_cast<size_t>(layer.attrs(ops::ConvTranspose).groups) : 1;
}

/// Calls `visit(index, output channel, input channel)` for each weight.
template <class Visit>
void forEachWeight(const Node& layer, const Shape& shape, Visit visit) {
  const auto outputs = static_cast<size_t>(shape[0]);
  const auto depth = static_cast<size_t>(shape.back());
  const size_t taps = shape.count(1, shape.rank() - 1);
  for (size_t output = 0, index = 0; output < outputs; ++output) {
    const size_t first = output / (outputs / groupsOf(layer)) * depth;
    for (size_t tap = 0; tap < taps; ++tap) {
      for (size_t input = first; input < first + depth; ++input) visit(index++, output, input);
    }
  }
}

enum class Side : uint8_t { Inputs, Outputs };

/// The weights in their own type, or nothing if that cannot hold them.
std::optional<Tensor> scaledWeights(const Node& layer, const Tensor& original, const Floats& scale, Side side) {
  const Tensor weights = decoded(original);
  const float* from = weights.elements<float>().data();
  Tensor exact(DType::Float32, weights.shape());
  float* to = exact.mutableElements<float>().data();
  bool isFinite = true;
  forEachWeight(layer, weights.shape(), [&](size_t index, size_t output, size_t input) {
    to[index] = from[index] * scale[side == Side::Inputs ? input : output];
    isFinite &= std::isfinite(to[index]);
  });
  if (!isFinite) return std::nullopt;
  if (original.dtype() == DType::Float32) return exact;

  const Tensor stored = fromFloats(original.type(), weights.shape(), exact.elements<float>());
  const Floats rounded = toFloats(stored);
  double signal = 0;
  double noise = 0;
  forEachWeight(layer, weights.shape(), [&](size_t index, size_t, size_t input) {
    // An input channel that is scaled down was large before, and so will be the errors of its weights.
    const double gain = side == Side::Inputs && scale[input] != 0 ? 1.0 / scale[input] : 1.0;
    const double error = (static_cast<double>(rounded[index]) - to[index]) * gain;
    signal += to[index] * gain * to[index] * gain;
    noise += error * error;
  });
  return noise <= signal * kMaxWeightNoise ? std::optional(stored) : std::nullopt;
}

/// A bias of zeros if the layer has none.
std::optional<Floats> biasOf(const Node& layer, size_t channels) {
  return layer.operand(2) == nullptr ? Floats(channels) : constantFloats(layer.operand(2));
}

/// `weights` is empty where they stay as they are.
Verdict rebuild(Op op, const Node& layer, Value* x, const Affine& first, std::optional<Tensor> weights, Floats bias,
                Encoding encoding) {
  if (!allFinite(bias)) return decline("the bias of ", describe(layer), " would not be finite");
  return replaceBy([op = std::move(op), &layer, x, first, weights = std::move(weights), bias = std::move(bias),
                    encoding = std::move(encoding)](Rewriter& rewriter) {
    const auto successor = [&](const Tensor& tensor, const Value* old) {
      return rewriter.graph().addConstant(tensor, old != nullptr && old->uses().size() == 1 ? old->name : "");
    };
    Values operands{buildAffine(rewriter, x, first, {}),
                    weights ? successor(*weights, layer.operand(1)) : layer.operand(1)};
    if (!allEqual(bias, 0)) operands.push_back(successor(Tensor::list(bias), layer.operand(2)));
    return rewriter.add(op, operands, encoding);
  });
}

Verdict declineWeights(const Node& layer) {
  return decline("the weights of ", describe(layer), " would leave the range of ", layer.operand(1)->dtype());
}

}  // namespace

bool readsNoPadding(const Node& layer) {
  if (!layer.is(ops::Conv)) return !layer.is(ops::ConvTranspose);
  const ops::Window& window = layer.attrs(ops::Conv).window;
  const Shape& weights = layer.operand(1)->constant()->shape();
  if (window.padding != ops::Padding::Explicit) return weights.count(1, weights.rank() - 1) == 1;
  return std::all_of(window.pads.begin(), window.pads.end(), [](int64_t pad) { return pad == 0; });
}

Verdict foldAfter(const Node& layer, const ChannelAffine& affine, const Node& root, const ops::Clamp& clamp) {
  if (clampOf(layer) != ops::Clamp{}) return decline(describe(layer), " clamps its result first");
  if (layer.encoding()) return decline(describe(layer), " rounds its result to ", layer.result()->dtype(), " first");
  if (layer.operand(0)->type().element.isQuantized()) return decline(describe(layer), " runs on quantized numbers");
  std::optional<Floats> bias = biasOf(layer, affine.shift.size());
  if (!bias) return decline("the bias of ", describe(layer), " is not constant");
  for (size_t i = 0; i < bias->size(); ++i) (*bias)[i] = (*bias)[i] * affine.scale[i] + affine.shift[i];

  std::optional<Tensor> weights;
  if (!allEqual(affine.scale, 1)) {
    const Tensor* original = layer.operand(1)->constant();
    if (original == nullptr) return decline("the weights of ", describe(layer), " are not constant");
    if (original->type().isQuantized()) return decline("the weights of ", describe(layer), " are quantized");
    weights = scaledWeights(layer, *original, affine.scale, Side::Outputs);
    if (!weights) return declineWeights(layer);
  }
  return rebuild(withClamp(layer.op(), clamp), layer, layer.operand(0), {}, weights, std::move(*bias), root.encoding());
}

Verdict foldBefore(const Node& layer, Value* x, const ChannelAffine& affine, const Affine& remaining) {
  const Tensor* original = layer.operand(1)->constant();
  if (original == nullptr) return decline("the weights of ", describe(layer), " are not constant");
  std::optional<Floats> bias = biasOf(layer, static_cast<size_t>(original->shape()[0]));
  if (!bias) return decline("the bias of ", describe(layer), " is not constant");
  if (original->type().isQuantized()) return decline("the weights of ", describe(layer), " are quantized");

  if (!allEqual(affine.shift, 0)) {
    if (!readsNoPadding(layer)) {
      return decline(describe(layer), " pads with zeros, which the shift must not reach");
    }
    if (largestMagnitude(Tensor::list(affine.shift)) > kMaxCancellation) {
      return decline("the shift is so large that precision would be lost");
    }
    const Floats weights = toFloats(*original);
    std::vector<double> sums(bias->begin(), bias->end());
    forEachWeight(layer, original->shape(), [&](size_t index, size_t output, size_t input) {
      sums[output] += static_cast<double>(weights[index]) * affine.shift[input];
    });
    std::transform(sums.begin(), sums.end(), bias->begin(), [](double sum) { return static_cast<float>(sum); });
  }
  std::optional<Tensor> weights;
  if (!allEqual(affine.scale, 1)) {
    weights = scaledWeights(layer, *original, affine.scale, Side::Inputs);
    if (!weights) return declineWeights(layer);
  }
  return rebuild(layer.op(), layer, x, remaining, weights, std::move(*bias), layer.encoding());
}

std::optional<size_t> outputChannelsOf(const Node& layer) {
  const std::optional<Shape> shape = layer.operand(1)->type().staticShape();
  return shape ? std::optional(static_cast<size_t>((*shape)[0])) : std::nullopt;
}

std::optional<size_t> inputChannelsOf(const Node& layer) {
  const std::optional<Shape> shape = layer.operand(1)->type().staticShape();
  return shape ? std::optional(static_cast<size_t>(shape->back()) * groupsOf(layer)) : std::nullopt;
}

}  // namespace netfold::passes
