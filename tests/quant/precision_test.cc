// What reports and summaries say that a layer computes in, held to the kernel that a session runs it on.
#include "pipeline/layer_precision.h"
#include "quantizing.h"

namespace netfold::quant {
namespace {

constexpr std::string_view kEveryKindOfLayer = R"(method main(%x: f32[1,4,4,32], %ids: i64[3]) {
  %a = Conv(%x, f32[32,1,1,32] random(1), f32[32] random(2)) from "first"
  %b = Conv(%a, f32[32,3,3,1] random(3)) {pads=[1,1,1,1], groups=32} from "depthwise"
  %c = Conv(%b, f32[32,1,1,16] random(4)) {groups=2} from "grouped"
  %d = ConvTranspose(%c, f32[32,2,2,32] random(5)) {strides=[2,2]} from "transposed"
  %n = LayerNormalization(%d) from "norm"
  %e = Conv(%n, f32[32,3,3,1] random(6)) {groups=32} from "last depthwise"
  %t = Gather(f32[64,32] random(7), %ids) from "table"
  %l = Linear(%t, f32[256,32] random(8)) from "linear"
  return e: %e, l: %l
})";

void expectTrueOfSession(const Quantized& result) {
  // A fused step would speak for several layers at once.
  Runner runner(NfmFile(result.model).contents(), {.withoutKernels = {"inverted-residual"}});
  const Profile profile = runner.profile(randomFeeds(result.model), 1);
  for (const LayerReport& layer : result.report.layers) {
    const std::string name = layer.sources.first();
    const auto step = std::ranges::find_if(profile, [&](const StepProfile& each) {
      return each.op.find(layer.op) != std::string::npos && std::ranges::count(each.sources, name) > 0;
    });
    ASSERT_NE(step, profile.end()) << name;
    EXPECT_EQ(computesOnIntegers(layer.precision), step->isInteger) << name << " on " << step->kernel;
    EXPECT_EQ(precisionOf(nodeFrom(result.model, name)), layer.precision) << name;
  }
}

TEST(LayerPrecision, IsTrueOfTheSessionInEveryMode) {
  const Model model = parseModel(kEveryKindOfLayer);
  for (const Mode mode :
       {Mode::Static, Mode::Dynamic, Mode::Int8Weights, Mode::Int4Weights, Mode::Float16, Mode::Int4}) {
    for (const bool fallback : {true, false}) {
      SCOPED_TRACE(concat(namesOf(mode)[static_cast<size_t>(mode)], fallback ? "" : " without fallback"));
      const Quantized result = quantize(model, {.mode = mode, .fallback = fallback}, 4);
      EXPECT_EQ(result.report.layers.size(), 7U);
      expectTrueOfSession(result);
    }
  }
}

TEST(LayerPrecision, ADepthwiseLayerBeforeAFloatOneIsInt8OnlyIfPinned) {
  const Model model = parseModel(kEveryKindOfLayer);
  Options options{.modules = {{"grouped", {.precision = Precision::Float}}}};
  const Quantized free = quantize(model, options, 4);
  EXPECT_EQ(layerFrom(free, "depthwise").precision, Precision::Int8Weights);
  EXPECT_EQ(layerFrom(free, "depthwise").reason, Reason::NoGain);
  expectTrueOfSession(free);

  options.modules["depthwise"].precision = Precision::Int8;
  const Quantized pinned = quantize(model, options, 4);
  EXPECT_EQ(layerFrom(pinned, "depthwise").precision, Precision::Int8);
  expectTrueOfSession(pinned);
}

TEST(LayerPrecision, WeightsThatAreDequantizedFirstComputeInFloat) {
  const Model model = parseModel(R"(method main(%x: i8<0.1:0>[4,4]) {
    %f = Dequantize(%x)
    %w = Dequantize(i8<0.1:0>[4,4] 3)
    %a = Linear(%f, %w) from "dequantized"
    %b = Linear(%x, i8<0.1:0>[4,4] 3) from "fused"
    %y = MatMul(%a, %b) from "no weights"
    return y: %y
  })");
  EXPECT_EQ(precisionOf(nodeFrom(model, "dequantized")), Precision::Int8Weights);
  EXPECT_EQ(precisionOf(nodeFrom(model, "fused")), Precision::Int8);
  EXPECT_EQ(precisionOf(nodeFrom(model, "no weights")), std::nullopt);
}

}  // namespace
}  // namespace netfold::quant
