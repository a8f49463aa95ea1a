// What every activation in the table of facts must be able to do. A new one is tested here without being named.
#include <gmock/gmock.h>

#include "base/noise.h"
#include "format/writer/writer.h"
#include "ir/op_facts.h"
#include "onnx/import.h"
#include "ops/registry.h"
#include "passes/standard.h"
#include "pipeline/export.h"
#include "quant/quantizing.h"
#include "rewrite/pass_manager.h"
#include "runtime/session.h"

namespace netfold {
namespace {

using namespace testing;
using ::testing::Contains;
using ::testing::ElementsAre;

/// Clamps are left out, since they end as attributes of the layer before them.
std::vector<std::string> activations() {
  std::vector<std::string> names;
  for (const OpDef* def : ops::all()) {
    if ((factsOf(*def).flags & (kActivation | kClamps)) == kActivation) names.emplace_back(def->name);
  }
  return names;
}

Model alone(const std::string& name) {
  return parseModel(concat("method main(%x: f32[n]) { %y = ", name, "(%x)  return y: %y }"));
}

Model betweenLayers(const std::string& name) {
  return parseModel(concat("method main(%x: f32[4,16]) { %a = Linear(%x, f32[16,16] random(1))  %b = ", name,
                           "(%a)  %y = Linear(%b, f32[8,16] random(2))  return y: %y }"));
}

/// Each step as "op:kernel".
std::vector<std::string> stepsOf(const Model& model) {
  Session session(writeNfm(model));
  const Tensor x = randomFeeds(model).at("x");
  std::vector<std::string> steps;
  for (const StepProfile& step : session.profile(std::vector<Feed>{{"x", x.view()}}))
    steps.push_back(concat(step.op, ':', step.kernel));
  return steps;
}

TEST(Activations, RunInSimdAndFuse) {
  for (const std::string& name : activations()) {
    EXPECT_THAT(stepsOf(alone(name)), ElementsAre(name + ":elementwise"));
    EXPECT_THAT(stepsOf(betweenLayers(name)), Contains(::testing::StartsWith("Linear+" + name)));
  }
}

TEST(Activations, RunInTheStepOfAnInt8Layer) {
  for (const std::string& name : activations()) {
    const Model model = betweenLayers(name);
    const Model quantized = quant::quantize(model, {.equalize = false}).model;
    EXPECT_THAT(stepsOf(quantized), Contains("Linear+" + name + "+Quantize:gemm-i8"));
    EXPECT_GT(quant::decibelsKept(model, quantized), 25) << name;
  }
}

TEST(Activations, StayInInt8WithoutFallback) {
  for (const std::string& name : activations()) {
    const Model model = betweenLayers(name);
    const Model quantized = quant::quantize(model, {.fallback = false}).model;
    EXPECT_THAT(quant::operatorsOf(quantized), Contains(name + ":int8"));
    EXPECT_THAT(stepsOf(quantized), Contains("Linear+" + name + ":gemm-i8"));
    EXPECT_GT(quant::decibelsKept(model, quantized), 25) << name;
  }
}

TEST(Activations, ComeBackFromOnnxAsOneNode) {
  for (const std::string& name : activations()) {
    Model back = importOnnx(exportOnnx(alone(name)));
    runPasses(back, standardPasses());
    EXPECT_THAT(quant::operatorsOf(back), ElementsAre(name));
  }
}

TEST(Activations, MishTakesACalibrationOfItsThreeParts) {
  const Model parts = parseModel(R"(method main(%x: f32[4,16]) {
    %a = Linear(%x, f32[16,16] random(1))  %s = Softplus(%a)  %t = Tanh(%s)  %b = Mul(%a, %t)
    %y = Linear(%b, f32[8,16] random(2))  return y: %y })");
  const Model whole = betweenLayers("Mish");
  const Model quantized =
      quant::quantize(whole, {.ranges = quant::quantize(parts).report.ranges, .fallback = false}, 0).model;
  EXPECT_THAT(quant::operatorsOf(quantized), Contains("Softplus:int8"));
  EXPECT_GT(quant::decibelsKept(whole, quantized), 25);
}

}  // namespace
}  // namespace netfold
