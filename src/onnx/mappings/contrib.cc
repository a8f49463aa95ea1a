// The fused float operators that onnxruntime's optimizer writes.
#include <functional>

#include "onnx/mappings/layers.h"
#include "onnx/mappings/quantization.h"
#include "ops/binary.h"
#include "ops/indexing.h"
#include "ops/normalization.h"
#include "ops/unary.h"

namespace netfold::onnx::importer {
namespace {

template <bool Approximate>
Results biasGelu(Context& c) {
  return c.add(ops::Gelu({Approximate}), {c.plusOptional(c.input(0), 1)});
}

Value* activated(Context& c, Value* x, const Floats& parameters) {
  const std::string_view name = c.text("activation", "");
  const auto parameter = [&](size_t index) {
    if (index >= parameters.size()) failInvalid("its activation lacks a parameter");
    return parameters[index];
  };
  if (name.empty()) return x;
  if (name == "Relu") return c.add(ops::Relu(), {x});
  if (name == "Tanh") return c.add(ops::Tanh(), {x});
  if (name == "Sigmoid") return c.add(ops::Sigmoid(), {x});
  if (name == "HardSwish") return c.add(ops::HardSwish(), {x});
  if (name == "Softplus") return c.add(ops::Softplus(), {x});
  if (name == "Softsign") return softsignOf(c, x);
  if (name == "LeakyRelu") return c.add(ops::LeakyRelu({parameter(0)}), {x});
  if (name == "Elu") return c.add(ops::Elu({parameter(0)}), {x});
  if (name == "Selu") return seluOf(c, x, parameter(0), parameter(1));
  if (name == "ThresholdedRelu") return thresholded(c, x, parameter(0));
  if (name == "HardSigmoid") return c.add(ops::HardSigmoid({parameter(0), parameter(1)}), {x});
  if (name == "Clip") return c.add(ops::Clip({parameter(0), parameter(1)}), {x});
  refuse("the activation ", quote(name), " is not supported");
}

Results fusedConv(Context& c) {
  const AttributeProto* parameters = c.attribute("activation_params", AttributeType::Floats);
  Value* sum = c.plusOptional(convolve(c, c.input(0), c.input(1), c.optionalInput(2)), 3);
  return activated(c, sum, parameters != nullptr ? parameters->reals : Floats());
}

Results fusedGemm(Context& c) {
  Floats parameters;
  for (const std::string_view name : {"activation_alpha", "activation_beta", "activation_gamma"}) {
    if (c.has(name)) parameters.push_back(c.real(name, 0));
  }
  return activated(c, gemm(c, c.input(0), c.input(1), c.optionalInput(2), c.real("beta", 1)), parameters);
}

ops::NormAttrs overLastAxis(Context& c) { return {-1, c.real("epsilon", 1e-12F)}; }

Results skipLayerNorm(Context& c) {
  Value* sum = c.add(ops::Add(), {c.plusOptional(c.input(0), 4), c.input(1)});
  return Values{c.add(ops::LayerNormalization(overLastAxis(c)), c.withOptional({sum, c.input(2)}, 3)), nullptr, nullptr,
                sum};
}

Results skipRmsNorm(Context& c) {
  Value* sum = c.add(ops::Add(), {c.plusOptional(c.input(0), 3), c.input(1)});
  return Values{c.add(ops::RMSNormalization(overLastAxis(c)), {sum, c.input(2)}), nullptr, nullptr, sum};
}

enum Embedding : uint8_t { kIds, kSegmentIds, kWords, kPositions, kSegments, kScale, kBias, kMask, kPositionIds };

/// `realInput` gives a table, the scale or the bias. Without `positionIds`, the tokens count from zero.
Values embed(Context& c, const std::function<Value*(Embedding)>& realInput, Value* positionIds) {
  Value* ids = c.input(kIds);
  const auto lookUp = [&](Embedding table, Value* indices) {
    return c.add(ops::Gather(), {realInput(table), indices});
  };
  if (positionIds == nullptr) positionIds = c.iota(c.size(ids, 1));
  Value* sum = c.add(ops::Add(), {lookUp(kWords, ids), lookUp(kPositions, positionIds)});
  if (Value* segmentIds = c.optionalInput(kSegmentIds)) sum = c.add(ops::Add(), {sum, lookUp(kSegments, segmentIds)});
  Value* mask = c.optionalInput(kMask);
  Value* counts = nullptr;
  if (c.wants(1)) counts = mask != nullptr ? c.reduce(ops::ReduceSum, mask, {1}, false) : c.zeros(ids, c.size(ids, 0));
  return {c.add(ops::LayerNormalization(overLastAxis(c)), {sum, realInput(kScale), realInput(kBias)}), counts, sum};
}

Results embedLayerNorm(Context& c) {
  c.ignore({"mask_index_type"});
  return embed(c, [&](Embedding input) { return c.input(input); }, c.optionalInput(kPositionIds));
}

Results quantizedEmbedLayerNorm(Context& c) {
  // After the mask come five scales, and then five zero points.
  const auto realInput = [&](Embedding input) {
    return realNumbers(c, c.input(input), {c.input(input + 6), c.input(input + 11)});
  };
  return embed(c, realInput, nullptr);
}

constexpr Mapping kMappings[] = {
    {"com.microsoft.BiasGelu", biasGelu<false>},
    {"com.microsoft.EmbedLayerNormalization", embedLayerNorm},
    {"com.microsoft.FastGelu", biasGelu<true>},
    {"com.microsoft.FusedConv", fusedConv},
    {"com.microsoft.FusedGemm", fusedGemm},
    {"com.microsoft.QEmbedLayerNormalization", quantizedEmbedLayerNorm},
    {"com.microsoft.SkipLayerNormalization", skipLayerNorm, "The mean and deviation outputs"},
    {"com.microsoft.SkipSimplifiedLayerNormalization", skipRmsNorm, "The mean and deviation outputs"},
};

}  // namespace

Mappings contribMappings() { return kMappings; }

}  // namespace netfold::onnx::importer
