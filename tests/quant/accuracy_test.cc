#include "quantizing.h"

namespace netfold::quant {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

/// One channel between the layers is 50 times as loud as the others, which matter as much.
constexpr std::string_view kUnevenChannels = R"(method main(%x: f32[1,6,6,4]) {
  %a = Conv(%x, f32[4,1,1,4] [50,0,9,0, 0,1,0,0.3, 0.2,0,1,0, 0,0.1,0,1], f32[4] [9,0.1,0.2,0.3]) {min=0} from "loud"
  %b = Conv(%a, f32[4,1,1,1] [0.02,1,1,1], f32[4] 0) {groups=4} from "depthwise"
  %c = Conv(%b, f32[16,1,1,4] random(1), f32[16] 0) from "wide"
  %y = Conv(%c, f32[16,3,3,16] random(2), f32[16] 0) from "last"
  return y: %y
})";

TEST(Equalize, KeepsTheFunctionAndEvensOutTheChannels) {
  const Model model = parseModel(kUnevenChannels);
  EXPECT_GT(decibelsKept(model, quantize(model, {.fallback = false, .stopAfter = "equalize"}).model), 120);
  const double plain = decibelsKept(model, quantize(model, {.fallback = false, .equalize = false}).model);
  EXPECT_GT(decibelsKept(model, quantize(model, {.fallback = false}).model), plain + 10);
}

TEST(Equalize, KeepsTheFunctionThroughResidualsPoolsAndRelu6) {
  const Model model = parseModel(R"(method main(%x: f32[1,6,6,2]) {
    %a = Conv(%x, f32[2,1,1,2] [9,1,0.1,0.1], f32[2] [1,0.1]) {min=0, max=6}
    %p = MaxPool(%a) {kernel=[2,2]}
    %b = Conv(%p, f32[2,1,1,2] [1,1,0.01,0.1])
    %s = Add(%b, %p)
    %m = ReduceMean(%s, i64[2] [1,2])
    %y = Conv(%m, f32[3,1,1,2] random(1))
    return y: %y
  })");
  const Model equalized = quantize(model, {.fallback = false, .stopAfter = "equalize"}).model;
  EXPECT_THAT(equalized.passes, Contains("equalize"));
  EXPECT_GT(decibelsKept(model, equalized), 120);
}

TEST(Equalize, LeavesAloneWhatOthersRead) {
  std::string text(kUnevenChannels);
  const Model model = parseModel(text.replace(text.find("y: %y"), 5, "a: %a, y: %y"));
  EXPECT_EQ(decibelsKept(model, quantize(model, {.fallback = false, .stopAfter = "equalize"}).model), INFINITY);
}

/// Inputs that share a large mean and are much alike, as after a ReLU in a picture.
constexpr std::string_view kAlikeInputs = R"(method main(%x: f32[16,2]) {
  %a = Linear(%x, f32[64,2] random(1), f32[64] 10) from "mix"
  %y = Linear(%a, f32[32,64] random(2), f32[32] 0) from "rounded"
  return y: %y
})";

double decibelsWithWeightsRounded(Options options) {
  const Model model = parseModel(kAlikeInputs);
  options.modules = {{"mix", {.precision = Precision::Float}}, {"rounded", {.precision = Precision::Int8Weights}}};
  return decibelsKept(model, quantize(model, options).model);
}

TEST(Weights, BiasCorrectionCancelsTheMeanError) {
  // The mean is 10 and the rest about 1, so it causes nearly all of the error.
  EXPECT_GT(decibelsWithWeightsRounded({.rounding = WeightRounding::Nearest}),
            decibelsWithWeightsRounded({.biasCorrection = false, .rounding = WeightRounding::Nearest}) + 15);
}

TEST(Weights, CompensatedRoundingIsTheDefaultAndBeatsNearest) {
  const double compensated = decibelsWithWeightsRounded({.biasCorrection = false});
  EXPECT_EQ(compensated,
            decibelsWithWeightsRounded({.biasCorrection = false, .rounding = WeightRounding::Compensated}));
  EXPECT_GT(compensated,
            decibelsWithWeightsRounded({.biasCorrection = false, .rounding = WeightRounding::Nearest}) + 6);
}

TEST(Weights, ModesWithoutDataKeepWhatTheirBitsAllow) {
  const Model model = parseModel(R"(method main(%ids: i64[6]) {
    %e = Gather(f32[32,64] random(1), %ids) from "embed"
    %y = Linear(%e, f32[16,64] random(2), f32[16] random(3)) from "dense"
    return y: %y
  })");
  struct Expected {
    Mode mode;
    DType storage;
    /// Two roundings of evenly spread weights to n levels keep 20 log10(n) - 3 dB.
    double decibels;
  };
  for (const auto& [mode, storage, decibels] : {Expected{Mode::Int8Weights, DType::Int8, 44},
                                                {Mode::Dynamic, DType::Int8, 44},
                                                {Mode::Int4Weights, DType::Int4, 19},
                                                {Mode::Float16, DType::Float16, 68}}) {
    const Model small = quantize(model, {.mode = mode}, 0).model;
    EXPECT_EQ(nodeFrom(small, "embed").operand(0)->dtype(), storage);
    EXPECT_EQ(nodeFrom(small, "dense").operand(1)->dtype(), storage);
    EXPECT_EQ(print(small).find("dynamic_int8") != std::string::npos, mode == Mode::Dynamic);
    EXPECT_GT(decibelsKept(model, small), decibels);
  }
}

TEST(Weights, WhatFloat16CannotHoldStaysFloat) {
  const Model model = parseModel(R"(method main(%x: f32[1,2]) {
    %y = Linear(%x, f32[1,2] [1e6,1])
    return y: %y
  })");
  const Quantized result = quantize(model, {.mode = Mode::Float16}, 0);
  EXPECT_THAT(checksOf(result), Contains("saturation"));
  EXPECT_EQ(decibelsKept(model, result.model), INFINITY);
}

TEST(Fallback, TakesTheSensitiveLayerAloneToFloat) {
  const Model model = parseModel(R"(method main(%x: f32[1,6,6,4]) {
    %a = Conv(%x, f32[4,1,1,4] [50,0,9,0, 0,1,0,0.3, 0.2,0,1,0, 0,0.1,0,1], f32[4] [9,0.1,0.2,0.3]) {min=0} from "loud"
    %b = Conv(%a, f32[4,1,1,4] [0.02,0,0,0, 0,1,0,0, 0,0,1,0, 0,0,0,1], f32[4] 0) from "sensitive"
    %c = Conv(%b, f32[16,1,1,4] random(1), f32[16] 0) from "wide"
    %y = Conv(%c, f32[16,3,3,16] random(2), f32[16] 0) from "last"
    return y: %y
  })");
  const Quantized result = quantize(model, {.budget = {.decibels = 30}, .equalize = false}, 50);
  EXPECT_EQ(layerFrom(result, "loud").precision, Precision::Int8);
  EXPECT_EQ(layerFrom(result, "sensitive").reason, Reason::Budget);
  EXPECT_EQ(layerFrom(result, "wide").precision, Precision::Int8);
  EXPECT_EQ(layerFrom(result, "last").precision, Precision::Int8);
  EXPECT_GT(*layerFrom(result, "sensitive").sensitivity, 0.9);

  const BudgetReport& budget = *result.report.budget;
  EXPECT_TRUE(budget.isMet());
  EXPECT_TRUE(budget.heldOut);
  EXPECT_EQ(budget.samples, 10U);
  std::vector<Feeds> everyFifth;
  for (uint64_t seed = 5; seed <= 50; seed += 5) everyFifth.push_back(randomFeeds(model, seed));
  EXPECT_NEAR(*budget.measured.decibels, decibelsKept(model, result.model, everyFifth), 0.1);
}

TEST(Fallback, FindsTheLayerWhoseRangeAHeldOutSampleExceeds) {
  const Model model = parseModel(R"(method main(%x: f32[8,32], %rare: f32[8,32]) {
    %a = Linear(%x, f32[32,32] random(1)) from "first"
    %b = Linear(%a, f32[32,32] random(2, -0.3, 0.3)) from "second"
    %c = Linear(%rare, f32[32,32] random(3, -0.3, 0.3)) from "exceeded"
    %s = Add(%b, %c)
    %y = Linear(%s, f32[64,32] random(4)) from "last"
    return y: %y
  })");
  std::vector<Feeds> samples = samplesFor(model, 50);
  // Every fifth is held out, and this one is not among those that ranking would take anyway.
  Tensor& rare = samples[49].at("rare");
  Floats values = toFloats(rare);
  for (float& value : values) value *= 3;
  rare = Tensor::of(rare.shape(), values);
  const Quantized result = quantize(model, {.budget = {.decibels = 30}}, samples);
  EXPECT_TRUE(result.report.budget->isMet());
  EXPECT_EQ(layerFrom(result, "exceeded").reason, Reason::Budget);
  for (const char* name : {"first", "second", "last"}) EXPECT_EQ(layerFrom(result, name).precision, Precision::Int8);
}

TEST(Fallback, GivesEachLayerItsShareOfTheErrorThatIsLeft) {
  const Model model = parseModel(kUnevenChannels);
  const Options options{
      .modules = {{"wide", {.precision = Precision::Float}}, {"depthwise", {.precision = Precision::Float}}},
      .budget = {.decibels = 45}};
  const Quantized result = quantize(model, options);
  EXPECT_EQ(layerFrom(result, "wide").errorShare, 0);

  // Each layer's noise, measured by the interpreter with all others in float.
  std::map<std::string, double> noises;
  double total = 0;
  for (const std::string name : {"loud", "last"}) {
    const Options alone{.settings = {.precision = Precision::Float},
                        .modules = {{name, {.precision = layerFrom(result, name).precision}}}};
    total += noises[name] =
        std::pow(10, -decibelsKept(model, quantize(model, alone).model, samplesFor(model, 24)) / 10);
  }
  for (const auto& [name, noise] : noises)
    EXPECT_NEAR(*layerFrom(result, name).errorShare, noise / total, 0.05) << name;
  EXPECT_GT(std::abs(*layerFrom(result, "last").errorShare - *layerFrom(result, "last").sensitivity), 0.1);
}

TEST(Fallback, NeedsFewTrialsToUseUpTheBudget) {
  constexpr size_t kLayers = 40;
  constexpr size_t kSamples = 8;
  std::string text = "method main(%v0: f32[8,32]) {\n";
  for (size_t i = 1; i <= kLayers; ++i) {
    text += concat("%v", i, " = Linear(%v", i - 1, ", f32[32,32] random(", i, ", -0.3, 0.3))\n");
  }
  const Model model = parseModel(concat(text, "return y: %v", kLayers, "\n}"));
  for (const double decibels : {30, 200}) {
    Quantizer quantizer(model, {.budget = {.headDecibels = decibels}});
    for (const Feeds& feeds : samplesFor(model, kSamples)) quantizer.addSample({feeds});
    size_t runs = 0;
    while (!quantizer.isDone()) runs += quantizer.step().stage == Stage::Search ? 1 : 0;
    const BudgetReport budget = *quantizer.takeResult().report.budget;
    // Plain bisection over some 80 rungs takes 7 trials after the first.
    EXPECT_LE(runs / kSamples, decibels == 30 ? 5U : 2U);
    EXPECT_EQ(budget.isMet(), decibels == 30);
    if (budget.isMet()) EXPECT_LT(*budget.measured.headDecibels, decibels + 0.5);
  }
}

TEST(Fallback, SaysWhenTheBudgetIsOutOfReach) {
  const Model model = parseModel(kUnevenChannels);
  const Quantized result = quantize(model, {.budget = {.decibels = 200}});
  EXPECT_THAT(result.report.budget->message(), HasSubstr("The budget is not met"));
  EXPECT_FALSE(result.report.budget->heldOut);
  EXPECT_GT(decibelsKept(model, result.model), 55);
}

TEST(Fallback, WhenOffEveryLayerIsInt8HoweverSensitive) {
  const Quantized result =
      quantize(parseModel(kUnevenChannels), {.fallback = false, .budget = {.decibels = 30}, .equalize = false});
  for (const LayerReport& layer : result.report.layers) EXPECT_EQ(layer.precision, Precision::Int8);
  EXPECT_FALSE(result.report.budget->isMet());
}

TEST(Fallback, NeverMovesAPinnedLayer) {
  const Options options{.modules = {{"loud", {.precision = Precision::Int8}}}, .budget = {.decibels = 60}};
  EXPECT_EQ(layerFrom(quantize(parseModel(kUnevenChannels), options), "loud").precision, Precision::Int8);
}

TEST(Fallback, GivesInt4WeightsMoreBits) {
  const Model model = parseModel(kAlikeInputs);
  const Quantized result = quantize(model, {.mode = Mode::Int4Weights, .budget = {.decibels = 35}});
  EXPECT_EQ(layerFrom(result, "rounded").precision, Precision::Int8Weights);
  EXPECT_GT(decibelsKept(model, result.model), 35);
}

}  // namespace
}  // namespace netfold::quant
