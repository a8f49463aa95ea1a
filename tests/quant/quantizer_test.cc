#include "quantizing.h"

namespace netfold::quant {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

const Options kAllInt8{.fallback = false};

TEST(Quantizer, PassesInt8FromTheInputToTheSoftmax) {
  const Model model = parseModel(kResidualNetwork);
  const Quantized result = quantize(model, kAllInt8);
  EXPECT_THAT(operatorsOf(result.model),
              ElementsAre("Quantize:int8", "Conv:int8", "MaxPool:int8", "Conv:int8", "HardSwish:int8", "Conv:int8",
                          "Add:int8", "ReduceMean:int8", "Flatten:int8", "Linear", "Softmax"));
  EXPECT_GT(decibelsKept(model, result.model), 28);
  EXPECT_EQ(nodeFrom(result.model, "/stem/Conv").encoding(), nodeFrom(result.model, "/pool/MaxPool").encoding());
}

TEST(Quantizer, GivesBiasesTheScaleOfInputTimesWeights) {
  const Quantized result = quantize(parseModel(kResidualNetwork), kAllInt8);
  const Node& conv = nodeFrom(result.model, "/block/block.2/Conv");
  const auto scalesOf = [&](size_t operand) { return conv.operand(operand)->type().element.quantization()->scales; };
  EXPECT_EQ(conv.operand(1)->dtype(), DType::Int8);
  EXPECT_EQ(conv.operand(2)->dtype(), DType::Int32);
  ASSERT_EQ(scalesOf(1).size(), 8U);
  for (size_t c = 0; c < 8; ++c) EXPECT_EQ(scalesOf(2)[c], scalesOf(0)[0] * scalesOf(1)[c]);
}

TEST(Quantizer, LeavesACheapLastLayerUnrounded) {
  const Quantized result = quantize(parseModel(kResidualNetwork));
  EXPECT_EQ(layerFrom(result, "/head/Gemm").precision, Precision::Int8Weights);
  EXPECT_EQ(layerFrom(result, "/stem/Conv").precision, Precision::Int8);
}

TEST(Quantizer, SpendsNoLevelsWhereAnActivationIsFlat) {
  const Quantized result = quantize(parseModel(kResidualNetwork), kAllInt8);
  const LayerReport& layer = layerFrom(result, "/block/block.0/Conv");
  EXPECT_LT(layer.activation->histogram.range.min, -6);
  EXPECT_NEAR(layer.activation->covered.min, -3.1, 0.11);
}

TEST(Quantizer, ModulesInheritAndOverrideSettings) {
  Options options{.settings = {.observer = Observer::MinMax}, .fallback = false};
  options.modules["block"] = {.precision = Precision::Float, .observer = Observer::Percentile};
  options.modules["block.2"] = {.precision = Precision::Int8, .perChannel = false};
  const Model model = parseModel(kResidualNetwork);
  const Quantized result = quantize(model, options);
  EXPECT_EQ(layerFrom(result, "/block/block.0/Conv").reason, Reason::Settings);
  EXPECT_EQ(*nodeFrom(result.model, "/block/block.0/Conv").operand(1)->constant(),
            *nodeFrom(model, "/block/block.0/Conv").operand(1)->constant());
  EXPECT_EQ(layerFrom(result, "/block/block.2/Conv").activation->observer, Observer::Percentile);
  EXPECT_EQ(layerFrom(result, "/head/Gemm").activation->observer, Observer::MinMax);
  EXPECT_TRUE(nodeFrom(result.model, "/block/block.2/Conv").operand(1)->type().element.quantization()->isPerTensor());

  options.modules["bloc"] = {};
  EXPECT_TRUE(failsWith(ErrorCode::InvalidArgument, "\"bloc\"", [&] { quantize(model, options); }));
}

TEST(Quantizer, StopsAndPrintsAfterAnyStep) {
  const Model model = parseModel(kResidualNetwork);
  const Quantized whole = quantize(model, {.fallback = false, .printAfter = {"all"}});
  EXPECT_THAT(whole.report.steps,
              ElementsAre(kInsertObservers, kEqualize, kQuantizeWeights, kInsertQuantize, kFuseQuantized));
  for (const PrintedPass& printed : whole.report.printed) {
    const Quantized part = quantize(model, {.fallback = false, .stopAfter = std::string(printed.step)});
    EXPECT_EQ(print(part.model), printed.text) << printed.step;
    if (printed.step == kInsertQuantize) EXPECT_EQ(decibelsKept(part.model, whole.model), INFINITY);
  }
  EXPECT_TRUE(failsWith(ErrorCode::InvalidArgument, "there are insert-observers",
                        [&] { quantize(model, {.stopAfter = "x"}); }));
}

TEST(Quantizer, SavedRangesGiveTheSameModelWithoutSamples) {
  const Model model = parseModel(kResidualNetwork);
  const Quantized first = quantize(model, kAllInt8);
  const Quantized again = quantize(model, {.ranges = first.report.ranges}, 0);
  const Quantized alike = quantize(model, {.ranges = first.report.ranges, .fallback = false}, 0);
  EXPECT_EQ(testing::canonical(alike.model), testing::canonical(first.model));
  EXPECT_FALSE(again.report.budget);

  const auto isRefused = [&](const Model& other, const Buffer& ranges, std::string_view why) {
    return failsWith(ErrorCode::InvalidArgument, why, [&] { quantize(other, {.ranges = ranges}, 0); });
  };
  std::string text(kResidualNetwork);
  EXPECT_TRUE(isRefused(parseModel(text.replace(text.find("random(5)"), 9, "random(9)")), *first.report.ranges,
                        "another model"));
  for (const size_t size : {0, 3, 4, 400})
    EXPECT_TRUE(isRefused(model, first.report.ranges->slice(0, size), "damaged"));
}

TEST(Quantizer, NeedsSamplesForStaticInt8) {
  EXPECT_TRUE(failsWith(ErrorCode::InvalidArgument, "needs calibration samples",
                        [] { quantize(parseModel(kResidualNetwork), {}, 0); }));
}

TEST(Quantizer, TakesAndGivesInt8) {
  const Model model = parseModel(kResidualNetwork);
  const Quantized result = quantize(model, {.fallback = false, .inputs = InputForm::Int8, .outputs = OutputForm::Int8});
  EXPECT_EQ(operatorsOf(result.model).front(), "Conv:int8");
  const Tensor x = randomFeeds(model, 99).at("x");
  const ElementType& type = result.model.method().graph->inputs()[0]->type().element;
  const Tensor y = interpret(result.model, {{"x", fromFloats(type, x.shape(), toFloats(x))}})[0];
  EXPECT_EQ(y.dtype(), DType::Int8);
  EXPECT_TRUE(testing::agree(interpret(model, {{"x", x}}), {decoded(y)}, 25));
}

TEST(Quantizer, FoldsTheNormalizationOfPixels) {
  const Model model = parseModel(kResidualNetwork);
  const Normalization normalization{"x", 3, {120, 128, 136}, {70, 64, 75}};
  const Quantized result = quantize(model, {.inputs = InputForm::Pixels, .normalization = normalization});
  const Tensor bytes = testing::tensor("u8[2,8,8,3] random(5, 0, 255)");
  Floats normalized = toFloats(bytes);
  for (size_t i = 0; i < normalized.size(); ++i) {
    normalized[i] = (normalized[i] - normalization.mean[i % 3]) / normalization.deviation[i % 3];
  }
  EXPECT_TRUE(testing::agree(interpret(model, {{"x", Tensor::of(bytes.shape(), normalized)}}),
                             interpret(result.model, {{"x", bytes}}), 28));
}

TEST(Quantizer, NeverRoundsArithmeticOnSizes) {
  const Model model = parseModel(R"(method main(%x: f32[1,h,w,2], %z: f32[1,h,w,2]) {
    %c = Conv(%x, f32[2,1,1,2] random(1))
    %s = Shape(%z)
    %f = Cast(%s) {to=float32}
    %m = Mul(%f, f32[4] [1,100,3,1])
    %i = Cast(%m) {to=int64}
    %r = Resize(%c, %i)
    %y = Conv(%r, f32[2,1,1,2] random(2))
    return y: %y
  })");
  for (const bool fallback : {false, true}) {
    const Quantized result = quantize(model, {.fallback = fallback});
    EXPECT_THAT(operatorsOf(result.model), Contains("Mul"));
    EXPECT_THAT(operatorsOf(result.model), Contains(fallback ? "Resize" : "Resize:int8"));
    EXPECT_GT(decibelsKept(model, result.model), 28);
  }
}

TEST(Quantizer, StoresWeightsOfRegionsAndOtherMethodsInInt8) {
  const Model model = parseModel(R"(method main(%x: f32[4,64]) {
    %a = Linear(%x, f32[64,64] random(1))
    %sum = ReduceSum(%x, i64[2] [0,1]) {keep_dims=false}
    %test = Less(%sum, f32[] 0)
    %y = If(%test, %a) region(%t: f32[4,64]) {
      %l = Linear(%t, f32[8,64] random(2))
      return %l
    } region(%e: f32[4,64]) {
      %k = Linear(%e, f32[8,64] random(3))
      return %k
    }
    return y: %y
  }
  method other(%x: f32[4,64]) {
    %y = Linear(%x, f32[8,64] random(4))
    return y: %y
  })");
  const Quantized result = quantize(model);
  EXPECT_THAT(print(result.model), Not(HasSubstr("f32[8,64]")));
  EXPECT_GT(decibelsKept(model, result.model), 30);
}

TEST(Lint, KeepsWhatMeetsAnInfinityInFloat) {
  const Model model = parseModel(R"(method main(%x: f32[4,8]) {
    %a = Linear(%x, f32[2,8] random(1)) from "scores"
    %m = Add(%a, f32[2] [0,-inf]) from "mask"
    %y = Softmax(%m) {axis=1}
    return y: %y
  })");
  const Quantized result = quantize(model, kAllInt8);
  EXPECT_THAT(checksOf(result), Contains("not-finite"));
  EXPECT_EQ(decibelsKept(model, result.model), INFINITY);
}

TEST(Lint, KeepsScalesBeyondTheKernelsLimitsInFloat) {
  const Model model = parseModel(R"(method main(%x: f32[4,8]) {
    %a = Linear(%x, f32[8,8] random(1))
    %b = Linear(%x, f32[8,8] random(2, -1e-6, 1e-6))
    %y = Add(%a, %b) from "sum"
    return y: %y
  })");
  const Quantized result = quantize(model, kAllInt8);
  EXPECT_THAT(checksOf(result), ElementsAre("scale-limits"));
  EXPECT_EQ(layerFrom(result, "sum").reason, Reason::Lint);
}

TEST(Lint, NamesPoorCalibrationData) {
  const Model model = parseModel(kResidualNetwork);
  EXPECT_THAT(checksOf(quantize(model, kAllInt8)), ElementsAre());
  EXPECT_THAT(checksOf(quantize(model, kAllInt8, 3)), ElementsAre("few-samples!"));
  const Options clipping{.settings = {.observer = Observer::Percentile, .percentile = 90}, .fallback = false};
  EXPECT_THAT(checksOf(quantize(model, clipping)), Contains("saturation!"));
}

TEST(Lint, NamesNeedlessConversionsAndModelsWithNothingToQuantize) {
  const Model model = parseModel(R"(method main(%x: f32[4,8]) {
    %a = Linear(%x, f32[8,8] random(1, -0.2, 0.2))
    %s = Sin(%a)
    %y = Linear(%s, f32[8,8] random(2))
    return y: %y
  })");
  const Quantized result = quantize(model, kAllInt8);
  EXPECT_THAT(checksOf(quantize(result.model)), Contains("nothing-to-quantize!"));
  std::string text = print(model, {.maxElements = SIZE_MAX});
  const Model unfusable = parseModel(text.replace(text.find("Sin("), 4, "Softmax("));
  EXPECT_THAT(checksOf(quantize(unfusable, kAllInt8)), ElementsAre("needless-conversion!"));
}

}  // namespace
}  // namespace netfold::quant
