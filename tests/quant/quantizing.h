// What the quantizer's tests share. Expected values come from the interpreter, which is independent of the runtime.
#pragma once

#include <gmock/gmock.h>

#include "base/encoding.h"
#include "base/noise.h"
#include "ir/verifier.h"
#include "quant/quantizer.h"
#include "support/ir.h"

namespace netfold::quant {

using testing::failsWith;
using testing::interpret;
using testing::randomFeeds;

inline std::vector<Feeds> samplesFor(const Model& model, size_t count, uint64_t firstSeed = 1) {
  std::vector<Feeds> samples;
  for (size_t i = 0; i < count; ++i) samples.push_back(randomFeeds(model, firstSeed + i));
  return samples;
}

inline Quantized quantize(const Model& model, const Options& options, const std::vector<Feeds>& samples) {
  Quantizer quantizer(model, options);
  for (const Feeds& feeds : samples) quantizer.addSample({feeds});
  while (!quantizer.isDone()) quantizer.step();
  Quantized result = quantizer.takeResult();
  verify(result.model);
  return result;
}

inline Quantized quantize(const Model& model, const Options& options = {}, size_t samples = 24) {
  return quantize(model, options, samplesFor(model, samples));
}

/// Of the first output, on samples that did not calibrate unless others are given.
inline double decibelsKept(const Model& exact, const Model& quantized, std::vector<Feeds> samples = {}) {
  if (samples.empty()) samples = samplesFor(exact, 8, 1000);
  NoiseMeter meter;
  for (const Feeds& feeds : samples)
    meter.add(toFloats(interpret(exact, feeds)[0]), toFloats(interpret(quantized, feeds)[0]));
  return meter.decibels();
}

/// Each node's operator, with ":int8" if it declares an encoding.
inline std::vector<std::string> operatorsOf(const Model& model) {
  std::vector<std::string> names;
  for (const Node* node : model.method().graph->nodes()) {
    names.push_back(concat(node->op().name(), node->encoding() ? ":int8" : ""));
  }
  return names;
}

inline const Node& nodeFrom(const Model& model, std::string_view source) {
  const std::vector<Node*> nodes = model.method().graph->nodes();
  return **std::find_if(nodes.begin(), nodes.end(), [&](const Node* node) { return node->sources.first() == source; });
}

inline const LayerReport& layerFrom(const Quantized& result, std::string_view source) {
  return *std::find_if(result.report.layers.begin(), result.report.layers.end(),
                       [&](const LayerReport& layer) { return layer.sources.first() == source; });
}

/// Each finding's check, with "!" if it is not mended.
inline std::vector<std::string> checksOf(const Quantized& result) {
  std::vector<std::string> checks;
  for (const Finding& finding : result.report.lint) {
    checks.push_back(concat(namesOf(finding.check)[static_cast<size_t>(finding.check)], finding.mended ? "" : "!"));
  }
  return checks;
}

inline constexpr std::string_view kResidualNetwork = R"(method main(%x: f32[batch,8,8,3]) {
  %a = Conv(%x, f32[8,3,3,3] random(1), f32[8] random(2)) {pads=[1,1,1,1], min=0} from "/stem/Conv"
  %p = MaxPool(%a) {kernel=[2,2], strides=[2,2]} from "/pool/MaxPool"
  %b = Conv(%p, f32[8,3,3,1] random(3), f32[8] random(4)) {pads=[1,1,1,1], groups=8} from "/block/block.0/Conv"
  %h = HardSwish(%b) from "/block/block.1/HardSwish"
  %c = Conv(%h, f32[8,1,1,8] random(5), f32[8] random(6)) from "/block/block.2/Conv"
  %s = Add(%c, %p) {min=0} from "/Add"
  %m = ReduceMean(%s, i64[2] [1,2]) from "/mean"
  %f = Flatten(%m) {axis=1} from "/Flatten"
  %l = Linear(%f, f32[10,8] random(7, -0.1, 0.1), f32[10] random(8)) from "/head/Gemm"
  %y = Softmax(%l) {axis=1} from "/Softmax"
  return y: %y
})";

}  // namespace netfold::quant
