#include "quantizing.h"

namespace netfold::quant {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::Not;

/// The first channel of %a is 50 times as loud as the others, which matter as much to the result.
Model withUneven(std::string_view a, std::string_view outputs = "y: %y") {
  return parseModel(concat("method main(%x: f32[1,12,12,4]) {\n", a, R"(
    %b = Conv(%a, f32[4,1,1,4] [0.02,0.5,0,0, 0,1,0.5,0, 0,0,1,0.5, 0.01,0,0,1], f32[4] 0) from "reader"
    %y = Conv(%b, f32[16,3,3,4] random(2), f32[16] 0) from "last"
    return )",
                           outputs, "\n}"));
}

constexpr std::string_view kWriter =
    "Conv(%x, f32[4,1,1,4] [50,0,9,0, 0,1,0,0.3, 0.2,0,1,0, 0,0.1,0,1], f32[4] [9,0.1,0.2,0.3])";

/// A budget that nothing misses, so that no layer falls back.
Options lenient() { return {.budget = {.decibels = 0}}; }

/// Checks that smoothing keeps the float result and brings the int8 one closer, and gives the smoothed float model.
Model smoothed(const Model& model) {
  Options plain = lenient();
  plain.equalize = false;
  EXPECT_GT(decibelsKept(model, quantize(model, lenient()).model),
            decibelsKept(model, quantize(model, plain).model) + 8);
  Model result = quantize(model, {.stopAfter = "equalize"}).model;
  EXPECT_GT(decibelsKept(model, result), 120);
  return result;
}

TEST(Smooth, PutsTheGainsInTheWeightsBeforeARelu) {
  const Model model = withUneven(concat("%a = ", kWriter, " {min=0}"));
  EXPECT_THAT(operatorsOf(smoothed(model)), ElementsAre("Conv", "Conv", "Conv"));
}

TEST(Smooth, MultipliesAfterAnyOtherActivation) {
  const Model model = withUneven(concat("%w = ", kWriter, "\n%a = HardSwish(%w)"));
  EXPECT_THAT(operatorsOf(smoothed(model)), ElementsAre("Conv", "HardSwish", "Mul", "Conv", "Conv"));
}

TEST(Smooth, PutsTheGainsInTheScaleOfANorm) {
  const Model model = withUneven("%a = LayerNormalization(%x, f32[4] [50,1,1,1], f32[4] [3,0.1,0,0])");
  EXPECT_THAT(operatorsOf(smoothed(model)), ElementsAre("LayerNormalization", "Conv", "Conv"));
}

TEST(Smooth, PassesTheGainsThroughPoolsAndConcats) {
  const Model model = withUneven(R"(
    %l = Conv(%x, f32[2,1,1,4] [50,0,9,0, 0,1,0,0.3], f32[2] [9,0.1]) {min=0}
    %r = Conv(%x, f32[2,1,1,4] [0.2,0,1,0, 0,0.1,0,1], f32[2] [0.2,0.3]) {min=0}
    %c = Concat(%l, %r) {axis=3}
    %a = MaxPool(%c) {kernel=[2,2]})");
  EXPECT_THAT(operatorsOf(smoothed(model)), Not(Contains("Mul")));
}

TEST(Smooth, LeavesTheValueAsItWasForOtherReaders) {
  const Model model = withUneven(concat("%a = ", kWriter, " {min=0}"), "a: %a, y: %y");
  const Model result = quantize(model, {.stopAfter = "equalize"}).model;
  EXPECT_THAT(operatorsOf(result), Contains("Mul"));
  EXPECT_EQ(decibelsKept(model, result), INFINITY);
}

TEST(Smooth, LeavesRoomForAChannelThatCalibrationNeverExcited) {
  const Model model = parseModel(R"(method main(%x: f32[64,4]) {
    %a = Linear(%x, f32[4,4] [50,0,0,0, 0,1,0,0, 0,0,1,0, 0,0,0,1], f32[4] 0) {min=0}
    %b = Linear(%a, f32[4,4] [0.02,0,0,0, 0,1,0,0, 0,0,1,0, 0,0,0,1], f32[4] 0)
    %y = Linear(%b, f32[16,4] random(1), f32[16] 0)
    return y: %y
  })");
  std::vector<Feeds> samples = samplesFor(model, 24);
  for (Feeds& feeds : samples) {
    Floats values = toFloats(feeds.at("x"));
    for (size_t i = 3; i < values.size(); i += 4) values[i] *= 0.001F;
    feeds.at("x") = Tensor::of(feeds.at("x").shape(), values);
  }
  Options options = lenient();
  options.rounding = WeightRounding::Nearest;
  EXPECT_GT(decibelsKept(model, quantize(model, options, samples).model), 20);
}

TEST(Smooth, GivesTheSameModelFromSavedRanges) {
  const Model model = withUneven(concat("%w = ", kWriter, "\n%a = HardSwish(%w)"));
  const Quantized first = quantize(model, lenient());
  Options options = lenient();
  options.ranges = first.report.ranges;
  EXPECT_EQ(print(quantize(model, options).model), print(first.model));
}

}  // namespace
}  // namespace netfold::quant
