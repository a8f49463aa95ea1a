#include <cmath>

#include "quantizing.h"

namespace netfold::quant {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;

Feeds scaled(const Feeds& feeds, float factor) {
  Floats values = toFloats(feeds.at("x"));
  for (float& value : values) value *= factor;
  return {{"x", Tensor::of(feeds.at("x").shape(), values)}};
}

bool givesFinite(const Model& model, const Feeds& feeds) { return isFinite(interpret(model, feeds)[0].view()); }

Quantized quantizeOnGenerated(const Model& model, const Options& options) {
  Quantizer quantizer(model, options, [](const Model& given, size_t count) {
    Samples samples;
    for (const Feeds& feeds : samplesFor(given, count)) samples.push_back({feeds});
    return samples;
  });
  while (!quantizer.isDone()) quantizer.step();
  return quantizer.takeResult();
}

/// Each is finite for every input, by construction.
constexpr std::string_view kWithinDomains[] = {
    R"(%p = Mul(%a, %a)
       %m = Linear(%p, f32[8,32] random(2, 0, 1), f32[8] 6e-8)
       %z = Log(%m))",
    R"(%p = Abs(%a)
       %m = Linear(%p, f32[8,32] random(2, 0, 1))
       %e = Add(%m, f32[] 1e-8)
       %z = Log(%e))",
    R"(%p = Relu(%a)
       %m = Linear(%p, f32[8,32] random(2, 0, 1), f32[8] 0)
       %z = Sqrt(%m))",
    R"(%p = Mul(%a, %a)
       %m = Linear(%p, f32[8,32] random(2, 0, 1), f32[8] 1e-6)
       %r = Reciprocal(%m)
       %z = Tanh(%r))",
    R"(%m = Linear(%a, f32[8,32] random(2, -0.1, 0.1))
       %p = Sigmoid(%m)
       %q = Sub(f32[] 1.000001, %p)
       %z = Log(%q))",
    R"(%p = Mul(%a, %a)
       %m = Linear(%p, f32[8,32] random(2, 0, 1), f32[8] 6e-8)
       %z = If(bool[] 1, %m) region(%t: f32[4,8]) { %l = Log(%t)  return %l } region(%e: f32[4,8]) { return %e })",
};

TEST(Domains, HoldOnAnyInputWithAnyOptions) {
  const Options kOptions[] = {
      {},
      {.fallback = false, .rounding = WeightRounding::Compensated},
      {.settings = {.precision = Precision::Int8, .symmetric = true}},
      {.mode = Mode::Dynamic, .fallback = false},
      {.mode = Mode::Int4Weights, .fallback = false, .rounding = WeightRounding::Compensated},
  };
  for (const std::string_view middle : kWithinDomains) {
    const Model model = parseModel(concat("method main(%x: f32[4,32]) { %a = Linear(%x, f32[32,32] random(1))\n",
                                          middle, "\n %y = Add(%z, f32[] 1)  return y: %y }"));
    for (const Options& options : kOptions) {
      const Quantized result = quantize(model, options, 8);
      EXPECT_THAT(checksOf(result), Not(Contains("not-finite"))) << middle;
      for (const float loudness : {0.0F, 1e-3F, 0.1F, 1.0F, 30.0F}) {
        EXPECT_TRUE(givesFinite(result.model, scaled(randomFeeds(model, 99), loudness))) << middle << loudness;
      }
    }
  }
}

TEST(Domains, CostANormalizationOnlyItsVariance) {
  const Model model = parseModel(R"(method main(%x: f32[4,32]) {
    %a = Linear(%x, f32[32,32] random(1)) from "first"
    %q = Mul(%a, %a) from "square"
    %v = ReduceMean(%q, i64[1] [1]) from "mean"
    %e = Add(%v, f32[] 1e-5) from "offset"
    %r = Sqrt(%e)
    %n = Div(%a, %r)
    %y = Linear(%n, f32[32,32] random(2)) from "last"
    return y: %y
  })");
  const Quantized result = quantize(model, {.fallback = false});
  for (const char* name : {"first", "square", "last"}) EXPECT_EQ(layerFrom(result, name).precision, Precision::Int8);
  EXPECT_EQ(layerFrom(result, "offset").reason, Reason::Lint);
  EXPECT_THAT(checksOf(result), Contains("domain"));
}

TEST(Domains, AFaintInputThatInt8WouldSilenceOverrulesTheSettings) {
  const Model model = parseModel(R"(method main(%x: f32[4,32]) {
    %a = Linear(%x, f32[32,32] random(1)) from "first"
    %q = Mul(%a, %a)
    %s = ReduceSum(%q, i64[1] [1])
    %r = Sqrt(%s)
    %n = Div(%a, %r)
    %b = Linear(%x, f32[32,32] random(2)) from "last"
    return n: %n, b: %b
  })");
  const Quantized result = quantize(model, {.settings = {.precision = Precision::Int8}});
  EXPECT_TRUE(givesFinite(result.model, scaled(randomFeeds(model, 99), 1e-3F)));
  EXPECT_EQ(layerFrom(result, "first").precision, Precision::Int8Weights);
  EXPECT_EQ(layerFrom(result, "last").precision, Precision::Int8);
  EXPECT_THAT(checksOf(result), Contains("not-finite"));
}

TEST(Domains, Int8InputsThatLeaveOneAreRefused) {
  const Model model = parseModel(R"(method main(%x: f32[16,32]) {
    %a = Abs(%x)
    %y = Log(%a)
    return y: %y
  })");
  EXPECT_TRUE(failsWith(ErrorCode::InvalidArgument, "leave its inputs float",
                        [&] { quantize(model, {.inputs = InputForm::Int8}); }));
}

/// The last layer's noise is slight beside its result, and the Sin makes much of it.
Model magnifier(float gain, std::string_view ending = "return y: %y") {
  return parseModel(concat(R"(method main(%x: f32[4,128]) {
    %a = Linear(%x, f32[128,128] random(1)) from "layer"
    %m = Mul(%a, f32[] )",
                           gain, R"()
    %y = Sin(%m)
  )",
                           ending, '}'));
}

TEST(DefaultBudget, CountsTheOutputsAndLetsTheFileGrowRatherThanRuinThem) {
  const Model model = magnifier(30);
  const Quantized result = quantize(model);
  EXPECT_TRUE(result.report.budget->isMet());
  EXPECT_EQ(layerFrom(result, "layer").precision, Precision::Float16);
  EXPECT_GT(decibelsKept(model, result.model), 20);
}

TEST(DefaultBudget, SaysWhenSettingsRuinTheModel) {
  const Model model = magnifier(30);
  for (const Quality& budget : {Quality{}, Quality{.headDecibels = 26}}) {
    const Quantized result = quantize(model, {.fallback = false, .budget = budget});
    EXPECT_LT(decibelsKept(model, result.model), 10);
    EXPECT_GT(*result.report.budget->measured.headDecibels, 26);
    EXPECT_FALSE(result.report.budget->isMet());
    EXPECT_THAT(result.report.budget->message(), HasSubstr("not fit to use"));
  }
}

TEST(DefaultBudget, LeavesOutputsInSelectedOrderToTheHeads) {
  const Quantized result = quantize(magnifier(30, "%v, %i = TopK(%y, i64[1] [4]) {axis=1}  return y: %v"));
  EXPECT_FALSE(result.report.budget->limits.target.decibels);
  EXPECT_EQ(layerFrom(result, "layer").precision, Precision::Int8);
}

TEST(Ruin, AnOutputBehindASelectionDoesNotExcuseTheOthers) {
  const Quantized result = quantize(magnifier(30, "%v, %i = TopK(%y, i64[1] [4]) {axis=1}  return y: %y, top: %v"));
  EXPECT_NE(layerFrom(result, "layer").precision, Precision::Int8);
  EXPECT_GT(result.report.budget->measured.decibels, 10);
  EXPECT_THAT(result.report.budget->message(), ::testing::HasSubstr(R"(not judged: "top")"));
}

TEST(WithoutData, ProbabilitiesThatNoiseLeavesNearZeroAreJudgedBeforeTheirSigmoid) {
  const Model model = parseModel(R"(method main(%x: f32[4,128]) {
    %a = Linear(%x, f32[128,128] random(1), f32[128] -60) from "layer"
    %y = Sigmoid(%a)
    return y: %y
  })");
  const Quantized result = quantizeOnGenerated(model, {.mode = Mode::Int4Weights});
  EXPECT_FALSE(result.report.budget->limits.target.decibels);
  EXPECT_EQ(layerFrom(result, "layer").precision, Precision::Int4Weights);
}

TEST(WithoutData, EveryModeFallsBackOnGeneratedInputs) {
  for (const Mode mode : {Mode::Dynamic, Mode::Int8Weights, Mode::Int4Weights, Mode::Float16, Mode::Int4}) {
    const Model model = magnifier(mode == Mode::Float16 ? 1000 : 30);
    EXPECT_TRUE(quantizeOnGenerated(model, {.mode = mode, .fallback = false}).report.budget->isRuined());
    const Quantized result = quantizeOnGenerated(model, {.mode = mode});
    EXPECT_THAT(result.report.budget->message(), HasSubstr("on 4 generated inputs"));
    EXPECT_TRUE(result.report.budget->isMet());
    EXPECT_EQ(layerFrom(result, "layer").reason, Reason::Budget);
    EXPECT_GT(decibelsKept(model, result.model), 20);
  }
}

}  // namespace
}  // namespace netfold::quant
