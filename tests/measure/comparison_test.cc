#include "measure/comparison.h"

#include "quant/quantizing.h"

namespace netfold {
namespace {

using namespace quant;
using testing::tensor;

TEST(DifferenceMeter, AgreesWithArithmetic) {
  DifferenceMeter meter;
  meter.add(tensor("f32[2] [3,4]").view(), tensor("i8<0.5:0>[2] [6,7]").view());
  EXPECT_NEAR(meter.decibels(), 20, 1e-6);
  EXPECT_EQ(meter.maxError(), 0.5);
  EXPECT_NEAR(meter.meanCosine(), 23 / (5 * std::hypot(3, 3.5)), 1e-6);
  EXPECT_NEAR(meter.noiseRatio(), 0.5, 1e-6);
}

TEST(DifferenceMeter, CountsAnotherShapeAsWhollyWrong) {
  DifferenceMeter meter;
  meter.add(tensor("f32[2] [3,4]").view(), tensor("f32[1] [3]").view());
  EXPECT_EQ(meter.decibels(), 0);
  EXPECT_EQ(meter.shapeMismatches(), 1U);
}

TEST(TopClasses, AreFoundInScoresMasksAndIndices) {
  EXPECT_EQ(topClassesOf(tensor("f32[2,3] [1,5,2, 9,0,0]").view()), (Ints{1, 0}));
  EXPECT_EQ(topClassesOf(tensor("f32[1,3,1,1] [1,2,3]").view()), Ints{2});
  EXPECT_EQ(topClassesOf(tensor("f32[1,2,1,3] [1,0,1, 0,1,0]").view()), (Ints{0, 1, 0}));
  EXPECT_EQ(topClassesOf(tensor("f32[1,3,1,2] [1,0, 0,1, 1,0]").view()), (Ints{0, 1, 0}));
  EXPECT_EQ(topClassesOf(tensor("i64[2] [7,3]").view()), (Ints{7, 3}));
  EXPECT_EQ(topClassesOf(tensor("f32[2,1,128] 0").view()), Ints{});
  EXPECT_EQ(topClassesOf(tensor("f32[1,5,4] 0").view()), Ints{});
  EXPECT_EQ(topClassesOf(tensor("f32[1,3,8,8] 0").view()), Ints{});
}

TEST(Comparison, FindsTheLayerWhereModelsPart) {
  const Model a = parseModel(kResidualNetwork);
  std::string text(kResidualNetwork);
  const Model b = parseModel(text.replace(text.find("random(5)"), 9, "random(9)"));
  const Feeds feeds = randomFeeds(a);
  Comparison comparison(a, b, true);
  EXPECT_NEAR(comparison.add(feeds, feeds).decibels, decibelsKept(a, b, {feeds}), 0.01);
  ASSERT_EQ(comparison.layers().size(), 9U);
  for (size_t i = 0; i < 9; ++i) EXPECT_EQ(comparison.layers()[i].difference.decibels() > 100, i < 4) << i;
}

TEST(Comparison, DoesNotTakeEqualizingForAnError) {
  const Model model = parseModel(R"(method main(%x: f32[1,6,6,2]) {
    %a = Conv(%x, f32[2,1,1,2] [50,9,0.3,1]) {min=0} from "loud"
    %y = Conv(%a, f32[2,1,1,1] [0.02,1]) {groups=2} from "depthwise"
    return y: %y
  })");
  const Model equalized = quantize(model, {.fallback = false, .stopAfter = "equalize"}).model;
  ASSERT_THAT(equalized.passes, ::testing::Contains("equalize"));
  Comparison comparison(model, equalized, true);
  for (const Feeds& feeds : samplesFor(model, 3)) comparison.add(feeds, feeds);
  ASSERT_EQ(comparison.layers().size(), 2U);
  for (const Comparison::LayerPair& layer : comparison.layers()) EXPECT_GT(layer.difference.decibels(), 100);
}

TEST(Comparison, DoesNotTakeSmoothingForALayerOrAnError) {
  const Model model = parseModel(R"(method main(%x: f32[1,12,12,2]) {
    %a = Conv(%x, f32[2,1,1,2] [50,9,0.3,1]) from "loud"
    %h = HardSwish(%a) from "swish"
    %b = Conv(%h, f32[2,1,1,2] [0.02,1,0.01,-1]) from "reader"
    %y = Conv(%b, f32[8,3,3,2] random(1)) from "last"
    return y: %y
  })");
  const Model smoothed = quantize(model, {.stopAfter = "equalize"}).model;
  ASSERT_THAT(operatorsOf(smoothed), ::testing::Contains("Mul"));
  Comparison comparison(model, smoothed, true);
  for (const Feeds& feeds : samplesFor(model, 3)) comparison.add(feeds, feeds);
  std::vector<std::string> operators;
  for (const Comparison::LayerPair& layer : comparison.layers()) {
    operators.emplace_back(layer.op);
    EXPECT_GT(layer.difference.decibels(), 100);
  }
  EXPECT_THAT(operators, ::testing::ElementsAre("Conv", "HardSwish", "Conv", "Conv"));
}

}  // namespace
}  // namespace netfold
