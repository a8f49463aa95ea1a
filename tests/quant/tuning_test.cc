#include <cmath>

#include "quant/quantizing.h"
#include "quant/search/precision_tuner.h"

namespace netfold::quant {
namespace {

using ::testing::ElementsAre;

TEST(FastestArithmetic, SwitchesOnlyWhereThatPaysForTheConversions) {
  const auto choose = [](double conversion) {
    return fastestArithmetic(std::vector<LayerTimes>{{9, 1, conversion}, {1, 4, conversion}, {9, 1, conversion}});
  };
  EXPECT_THAT(choose(1), ElementsAre(true, false, true));
  EXPECT_THAT(choose(2), ElementsAre(true, true, true));
  EXPECT_THAT(choose(14), ElementsAre(false, false, false));
}

TEST(FastestArithmetic, NeverAsksWhatALayerCannotDo) {
  const std::vector<LayerTimes> layers{{HUGE_VAL, 5, 100}, {5, HUGE_VAL, 100}, {2, 1, 100}};
  EXPECT_THAT(fastestArithmetic(layers), ElementsAre(true, false, false));
}

constexpr std::string_view kChain = R"(method main(%x: f32[4,16]) {
  %a = Linear(%x, f32[16,16] random(1)) from "first"
  %b = Linear(%a, f32[16,16] random(2)) from "second"
  %y = Linear(%b, f32[16,16] random(3)) from "third"
  return y: %y
})";

/// A layer takes 2 ms in float and 1 ms in int8, but for the one that is named.
Quantized tuneWhereInt8Takes(double milliseconds, const std::string& layer, Options options = {}) {
  const Stopwatch stopwatch = [=](Runner& runner, const Feeds& feeds, int) {
    Profile profile = runner.profile(feeds, 1);
    for (StepProfile& step : profile) {
      const bool isInt8 = step.kernel.ends_with("-i8");
      const bool isLayer = std::ranges::find(step.sources, layer) != step.sources.end();
      step.milliseconds = step.op == "Quantize" || step.op == "Dequantize" ? 0.01
                          : !isInt8                                        ? 2
                          : isLayer                                        ? milliseconds
                                                                           : 1;
    }
    return profile;
  };
  const Model model = parseModel(kChain);
  options.tune = true;
  options.budget.decibels = 25;
  Quantizer quantizer(model, options, {}, stopwatch);
  for (const Feeds& feeds : samplesFor(model, 8)) quantizer.addSample({feeds});
  while (!quantizer.isDone()) quantizer.step();
  return quantizer.takeResult();
}

std::vector<Precision> precisionsOf(const Quantized& result) {
  std::vector<Precision> precisions;
  for (const LayerReport& layer : result.report.layers) precisions.push_back(layer.precision);
  return precisions;
}

TEST(PrecisionTuner, TakesTheLayerThatIsSlowInInt8BackToFloat) {
  const Quantized result = tuneWhereInt8Takes(9, "second");
  EXPECT_THAT(precisionsOf(result), ElementsAre(Precision::Int8, Precision::Int8Weights, Precision::Int8));
  EXPECT_EQ(layerFrom(result, "second").reason, Reason::NoGain);
  EXPECT_TRUE(result.report.budget->isMet());
  EXPECT_GE(decibelsKept(parseModel(kChain), result.model), 25);
}

TEST(PrecisionTuner, LeavesWhatIsFasterInInt8OrPinned) {
  EXPECT_THAT(precisionsOf(tuneWhereInt8Takes(1, "second")), ::testing::Each(Precision::Int8));
  EXPECT_THAT(precisionsOf(tuneWhereInt8Takes(9, "second", {.modules = {{"second", {.precision = Precision::Int8}}}})),
              ::testing::Each(Precision::Int8));
}

}  // namespace
}  // namespace netfold::quant
