// What the quantizer does so that the runtime can sum products in 16 bits.
#include "ops/matrix.h"
#include "quantizing.h"

namespace netfold::quant {
namespace {

using ::testing::ElementsAre;

/// The largest sum of like-signed weights that meet in 16 bits: every other pair among each 16 of a filter.
int64_t fullestLaneOf(const Node& layer) {
  const Tensor& weights = *layer.operand(1)->constant();
  const size_t size = weights.count() / static_cast<size_t>(weights.shape()[0]);
  std::map<std::tuple<size_t, size_t, bool, bool>, int64_t> sums;
  int64_t fullest = 0;
  for (size_t i = 0; i < weights.count(); ++i) {
    const int64_t level = weights.view().data<const int8_t>()[i];
    fullest = std::max(fullest, sums[{i / size, i % size / 16, i % size % 4 < 2, level < 0}] += std::abs(level));
  }
  return fullest;
}

constexpr int64_t kMostInLane = 32767 / 127;

/// Evenly spread weights overfill many lanes, and evenly spread inputs are half outliers.
constexpr std::string_view kTwoLayers = R"(method main(%x: f32[64,70]) {
  %a = Linear(%x, f32[48,70] random(1), f32[48] random(2)) {min=0} from "first"
  %y = Linear(%a, f32[64,48] random(3, 0, 1), f32[64] 0) from "second"
  return y: %y
})";

TEST(LaneLimit, HoldsWithEveryWayToRound) {
  const Model model = parseModel(kTwoLayers);
  const Options kOptions[] = {
      {.settings = {.activationBits = 7}, .fallback = false},
      {.settings = {.activationBits = 7}, .fallback = false, .rounding = WeightRounding::Nearest},
      {.settings = {.weightObserver = Observer::Mse, .perChannel = false, .activationBits = 7}, .fallback = false},
      {.mode = Mode::Dynamic, .settings = {.activationBits = 7}, .fallback = false},
      {.mode = Mode::Dynamic, .settings = {.activationBits = 7}, .rounding = WeightRounding::Compensated},
  };
  for (const Options& options : kOptions) {
    const Quantized result = quantize(model, options);
    for (const char* name : {"first", "second"}) {
      EXPECT_LE(fullestLaneOf(nodeFrom(result.model, name)), kMostInLane) << name;
      EXPECT_EQ(layerFrom(result, name).activationBits, 7);
    }
    EXPECT_GT(decibelsKept(model, result.model), 36);
  }
}

TEST(LaneLimit, HoldsWhereCalibrationSawOnlyZeros) {
  const Model model = parseModel(kTwoLayers);
  const Feeds silence{{"x", testing::tensor("f32[64,70] 0")}};
  const Quantized result = quantize(model, {.settings = {.activationBits = 7}, .fallback = false}, {silence});
  EXPECT_LE(fullestLaneOf(nodeFrom(result.model, "first")), kMostInLane);
}

TEST(LaneLimit, IsLeftOutWhereOutliersWouldMakeItUseless) {
  const Model model = parseModel(kTwoLayers);
  for (const Mode mode : {Mode::Static, Mode::Dynamic, Mode::Int8Weights}) {
    const Quantized result = quantize(model, {.mode = mode, .fallback = false});
    EXPECT_GT(fullestLaneOf(nodeFrom(result.model, "first")), kMostInLane);
  }
}

TEST(LaneLimit, CostsALongFilterWithFewFullLanesLittle) {
  Floats weights = toFloats(testing::tensor("f32[65536] random(1, -0.2, 0.2)"));
  std::fill_n(weights.begin(), 16, 0.3F);
  weights[100] = 1;
  const Model model = parseModel(concat("method main(%x: f32[4,65536]) { %y = Linear(%x, f32[1,65536] [", join(weights),
                                        R"(]) from "layer"  return y: %y })"));
  const Options options{.mode = Mode::Dynamic, .settings = {.activationBits = 7}, .fallback = false};
  const Quantized result = quantize(model, options, 0);
  const Node& layer = nodeFrom(result.model, "layer");
  EXPECT_LE(fullestLaneOf(layer), kMostInLane);
  // Those lanes have eight weights of 38 levels, so a scale that fits them unaided is 18% coarser.
  const float unaided = 8 * 0.3F / kMostInLane;
  EXPECT_LT(layer.operand(1)->type().element.quantization()->scales[0], 0.95F * unaided);
}

/// The lowest and the highest level that the layer's input takes on a sample that calibrated.
std::pair<int, int> levelsRead(const Quantized& result, const Model& model, std::string_view name) {
  const auto isLayer = [&](const Node* node) { return node->is(ops::Linear) && node->sources.first() == name; };
  const std::vector<Node*> nodes = result.model.method().graph->nodes();
  const Node* layer = *std::ranges::find_if(nodes, isLayer);
  Runner runner(result.model, {layer->operand(0)});
  const TensorView input = runner.run(randomFeeds(model, 1)).back();
  const auto [low, high] = std::ranges::minmax(std::span(input.data<const int8_t>(), input.count()));
  return {low, high};
}

TEST(ActivationBits, SevenSpanHalfOfInt8AndEightAllOfIt) {
  const Model model = parseModel(kTwoLayers);
  Options options{.settings = {.observer = Observer::MinMax, .activationBits = 7}, .fallback = false};
  for (const bool symmetric : {false, true}) {
    options.settings.symmetric = symmetric;
    const auto [low, high] = levelsRead(quantize(model, options), model, "first");
    EXPECT_NEAR(high - low, 126, 1);
  }
  options.modules["first"].activationBits = 8;
  const Quantized mixed = quantize(model, options);
  const auto [low, high] = levelsRead(mixed, model, "first");
  EXPECT_GE(high - low, 253);
  EXPECT_EQ(layerFrom(mixed, "first").activationBits, 8);
  EXPECT_EQ(layerFrom(mixed, "second").activationBits, 7);
}

TEST(ActivationBits, TheBudgetTakesEightBeforeItLeavesIntegers) {
  const Model model = parseModel(kTwoLayers);
  for (const Mode mode : {Mode::Static, Mode::Dynamic}) {
    const Quantized loose = quantize(model, {.mode = mode});
    EXPECT_EQ(layerFrom(loose, "first").activationBits, 7);
    const Quantized pinned = quantize(model, {.mode = mode, .settings = {.activationBits = 8}});
    EXPECT_EQ(layerFrom(pinned, "first").activationBits, 8);

    const double decibels = *pinned.report.budget->measured.decibels - 0.1;
    const Quantized tight = quantize(model, {.mode = mode, .budget = {.decibels = decibels}});
    EXPECT_TRUE(tight.report.budget->isMet());
    EXPECT_EQ(layerFrom(tight, "first").activationBits, 8);
    EXPECT_TRUE(computesOnIntegers(layerFrom(tight, "second").precision));
    EXPECT_EQ(print(loose.model).find("seven_bit_rows") != std::string::npos, mode == Mode::Dynamic);
  }
}

TEST(ActivationBits, StayAtEightWhereNothingMeasuresThem) {
  const Model model = parseModel(kTwoLayers);
  EXPECT_EQ(layerFrom(quantize(model, {.mode = Mode::Dynamic}, 0), "first").activationBits, 8);
  const Quantized fromRanges = quantize(model, {.ranges = quantize(model).report.ranges}, 0);
  EXPECT_EQ(layerFrom(fromRanges, "first").activationBits, 8);
}

TEST(Rounding, IsOnlyForWhatADenseLayerReads) {
  const Model model = parseModel(R"(method main(%x: f32[1,8,8,8]) {
    %s = Conv(%x, f32[8,1,1,8] random(1))
    %a = Conv(%s, f32[48,1,1,8] random(2))
    %h = HardSwish(%a)
    %d = Conv(%h, f32[48,3,3,1] random(3)) {pads=[1,1,1,1], groups=48} from "depthwise"
    %g = HardSwish(%d)
    %p = Conv(%g, f32[8,1,1,48] random(4))
    %r = Add(%p, %s)
    %m = MaxPool(%r) {kernel=[2,2]}
    %y = Conv(%m, f32[64,1,1,8] random(5))
    return y: %y
  })");
  const Quantized result = quantize(model, {.equalize = false});
  EXPECT_THAT(operatorsOf(result.model),
              ElementsAre("Quantize:int8", "Conv", "Quantize:int8", "Conv", "HardSwish", "Conv", "HardSwish",
                          "Quantize:int8", "Conv", "Add", "Quantize:int8", "MaxPool:int8", "Conv"));
  EXPECT_EQ(layerFrom(result, "depthwise").precision, Precision::Int8Weights);
  EXPECT_EQ(layerFrom(result, "depthwise").reason, Reason::NoGain);
  EXPECT_GT(decibelsKept(model, result.model), 28);
}

TEST(Rounding, AWideResidualStreamIsKeptInBytes) {
  const Model model = parseModel(R"(method main(%x: f32[1,8,8,8]) {
    %s = Conv(%x, f32[32,1,1,8] random(1))
    %a = Conv(%s, f32[8,1,1,32] random(2))
    %b = Conv(%a, f32[32,1,1,8] random(3))
    %y = Add(%b, %s)
    return y: %y
  })");
  EXPECT_THAT(operatorsOf(quantize(model, {.equalize = false}).model),
              ElementsAre("Quantize:int8", "Conv:int8", "Dequantize", "Conv:int8", "Conv", "Add"));
}

}  // namespace
}  // namespace netfold::quant
