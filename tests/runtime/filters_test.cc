// Conv, ConvTranspose and Linear on every kernel family, against the reference kernels.
#include <numeric>

#include "base/random.h"
#include "runtime/harness.h"

namespace netfold::testing {
namespace {

const std::vector<std::string> kOwnKernels{"winograd", "depthwise", "gemm", "packed"};

struct Types {
  std::string input = "f32";
  /// "*" stands for a scale for each output channel.
  std::string weights = "f32";
  std::string result;
};
const Types kFloat;
const Types kInt8{"i8<0.02:-7>", "*", "i8<0.0713:3>"};
const Types kUint8{"u8<0.02:121>", "u8<0.0021:140>", "u8<0.0713:130>"};
const Types kMixedSigns{"u8<0.02:0>", "*", "u8<0.1713:128>"};
const Types kInt8ToFloat{"i8<0.02:-128>", "*"};

/// `x` and `weights` are lists of sizes; the weights' starts with `outputs`.
std::string filterModel(const std::string& op, const Types& types, const std::string& x, int outputs,
                        const std::string& weights, const std::string& attributes = "") {
  std::string weightType = types.weights;
  if (weightType == "*") {
    weightType = "i8<axis=0";
    for (int i = 0; i < outputs; ++i) weightType += concat(", ", 0.0011F + 0.00037F * static_cast<float>(i % 5));
    weightType += ">";
  }
  return concat("method main(%x: ", types.input, "[", x, "]) {\n %y = ", op, "(%x, ", weightType, "[", outputs, ",",
                weights, "] random(1), f32[", outputs, "] random(2)) {", attributes, "}",
                types.result.empty() ? "" : " as ", types.result, "\n return y: %y }");
}

/// Seeded convolutions with every kind of window, over sizes that change.
void checkRandomConvs(const std::string& op, const Types& types, const Check& check, int mostRank, bool isDepthwise) {
  Random random(7);
  for (int trial = 0; trial < 40; ++trial) {
    const auto pick = [&](int low, int high) { return static_cast<int>(random.integer(low, high)); };
    const int rank = pick(1, mostRank);
    const int groups = isDepthwise ? pick(2, 21) : pick(0, 3) == 0 ? pick(2, 3) : 1;
    const int inputs = isDepthwise ? 1 : pick(2, 9);
    const int outputs = groups * (isDepthwise ? 1 : pick(1, 19));
    std::vector<int> kernel, strides, dilations, pads, extra;
    std::string x = concat(pick(1, 2));
    for (int axis = 0; axis < rank; ++axis) {
      kernel.push_back(pick(0, 1) == 0 ? 3 : pick(1, rank == 3 ? 2 : 5));
      strides.push_back(pick(0, 1) == 0 ? 1 : pick(2, 3));
      dilations.push_back(pick(0, 4) == 0 ? 2 : 1);
      extra.push_back(pick(0, strides.back() - 1));
      x += axis == 0 ? ",n" : concat(",", pick(9, 14));
    }
    for (int i = 0; i < 2 * rank; ++i) pads.push_back(pick(0, 2));
    std::string attributes =
        concat("groups=", groups, ", strides=[", join(strides), "], dilations=[", join(dilations), "]");
    if (op == "ConvTranspose") attributes += concat(", output_padding=[", join(extra), "]");
    attributes += op == "Conv" && trial % 3 == 0 ? ", padding=same_upper" : concat(", pads=[", join(pads), "]");
    if (trial % 2 == 0) attributes += ", min=-0.4, max=2";
    Check sized = check;
    sized.sizes = {9, 12, 10};
    EXPECT_TRUE(matchesReference(
        filterModel(op, types, concat(x, ",", groups * inputs), outputs, concat(join(kernel), ",", inputs), attributes),
        sized));
  }
}

TEST(XnnpackFilters, Conv) {
  for (const bool isDepthwise : {false, true}) {
    checkRandomConvs("Conv", kFloat, {.kernel = "xnnpack-conv-f32", .withoutKernels = kOwnKernels}, 2, isDepthwise);
    checkRandomConvs("Conv", kInt8, {.kernel = "xnnpack-conv-i8", .withoutKernels = kOwnKernels}, 2, isDepthwise);
  }
}

TEST(XnnpackFilters, ConvTranspose) {
  checkRandomConvs("ConvTranspose", kFloat, {"xnnpack-deconv-f32"}, 2, false);
  checkRandomConvs("ConvTranspose", kFloat, {"xnnpack-deconv-f32"}, 2, true);
  checkRandomConvs("ConvTranspose", kInt8, {"xnnpack-deconv-i8"}, 2, false);
  checkRandomConvs("ConvTranspose", kUint8, {"xnnpack-deconv-f32+convert"}, 2, false);
}

TEST(XnnpackFilters, Linear) {
  const auto on = [](std::string kernel) { return Check{kernel, 100, {1, 7, 0, 4}, kOwnKernels}; };
  EXPECT_TRUE(matchesReference(filterModel("Linear", kFloat, "2,n,13", 11, "13", "min=0"), on("xnnpack-linear-f32")));
  EXPECT_TRUE(matchesReference(filterModel("Linear", kInt8, "n,37", 19, "37", "max=1"), on("xnnpack-linear-i8")));
}

TEST(Gemm, Conv) {
  const std::vector<std::string> others{"xnnpack", "winograd", "depthwise"};
  checkRandomConvs("Conv", kFloat, {.kernel = "gemm-f32", .withoutKernels = others}, 3, false);
  for (const Types& types : {kInt8, kUint8, kMixedSigns, kInt8ToFloat}) {
    checkRandomConvs("Conv", types, {.kernel = "gemm-i8", .withoutKernels = others}, 3, false);
  }
}

TEST(Gemm, TakesWhatXnnpackCannot) {
  EXPECT_TRUE(matchesReference(filterModel("Conv", kFloat, "1,n,4,5,3", 7, "2,3,2,3"), {"gemm-f32"}));
  EXPECT_TRUE(matchesReference(filterModel("Conv", kFloat, "1,n,n,3", 7, "3,2,3", "strides=[2,2], padding=same_lower"),
                               {.kernel = "gemm-f32", .sizes = {4, 7, 1}}));
}

TEST(Gemm, LinearInManyBlocksAndSlices) {
  const auto on = [](std::string kernel, double decibels = 100) {
    return Check{kernel, decibels, {1, 205, 6}, {"xnnpack", "packed"}};
  };
  for (const std::string depth : {"1", "37", "300", "700"}) {
    EXPECT_TRUE(matchesReference(filterModel("Linear", kFloat, "n," + depth, 141, depth, "min=0"), on("gemm-f32")));
    EXPECT_TRUE(matchesReference(filterModel("Linear", kInt8, "n," + depth, 141, depth), on("gemm-i8")));
    EXPECT_TRUE(matchesReference(filterModel("Linear", {"f32", "*"}, "n," + depth, 141, depth, "dynamic_int8=true"),
                                 on("gemm-dynamic-i8", 75)));
  }
}

TEST(Gemm, EveryCountOfRowsFindsItsTiles) {
  std::vector<int64_t> counts(27);
  std::iota(counts.begin(), counts.end(), 1);
  for (const std::string depth : {"7", "16", "19"}) {
    EXPECT_TRUE(matchesReference(filterModel("Linear", kFloat, "n," + depth, 43, depth), {"gemm-f32", 100, counts}));
  }
}

TEST(Depthwise, Conv) {
  checkRandomConvs("Conv", kFloat, {"depthwise-f32"}, 2, true);
  for (const Types& types : {kInt8, kUint8}) checkRandomConvs("Conv", types, {"depthwise-i8"}, 2, true);
  for (const std::string window : {"3,3,1", "5,5,1"}) {
    for (const std::string stride : {"1,1", "2,2"}) {
      EXPECT_TRUE(matchesReference(filterModel("Conv", kFloat, "2,n,n,22", 22, window,
                                               "groups=22, padding=same_lower, strides=[" + stride + "]"),
                                   {.kernel = "depthwise-f32", .sizes = {1, 41, 7}}));
    }
  }
}

TEST(Winograd, BothTilesOnEveryType) {
  const std::vector<std::pair<Types, std::string>> cases{
      {kFloat, "-f32"}, {kInt8, "-i8"}, {kUint8, "-i8"}, {kInt8ToFloat, "-i8"}};
  for (const auto& [types, suffix] : cases) {
    for (const std::string pads : {"1,1,1,1", "0,2,3,0"}) {
      EXPECT_TRUE(matchesReference(filterModel("Conv", types, "2,n,n,10", 75, "3,3,10", "min=-1, pads=[" + pads + "]"),
                                   {"winograd4" + suffix, 100, {3, 29, 6}, {"xnnpack"}}));
    }
    EXPECT_TRUE(matchesReference(filterModel("Conv", types, "9,4,4,18", 9, "3,3,18"),
                                 {.kernel = "winograd2" + suffix, .withoutKernels = {"xnnpack"}}));
  }
}

TEST(Winograd, StaysExactAtTheEdgeOfItsIntegerRange) {
  const auto check = [](int channels, const std::string& kernel) {
    const std::string text = concat("method main(%x: i8<1:-128>[1,14,14,", channels, "]) { %y = Conv(%x, i8<1>[8,3,3,",
                                    channels, "] -128) return y: %y }");
    const Feeds feeds{{"x", tensor(concat("i8<1:-128>[1,14,14,", channels, "] 127"))}};
    const auto session = sessionOf(text, {.withoutKernels = {"xnnpack"}});
    EXPECT_THAT(run(*session, feeds)[0].elements<float>(),
                ::testing::Each(-9.0F * 128 * 255 * static_cast<float>(channels)));
    EXPECT_EQ(stepsOf(*session, feeds), "Conv:" + kernel);
  };
  check(114, "winograd4-i8");
  check(116, "winograd2-i8");
  check(1830, "gemm-i8");
}

TEST(Filters, RoundToTheSameBytesOnEveryKernel) {
  for (const std::string groups : {"1", "16"}) {
    const Model model = parseModel(
        filterModel("Conv", kInt8, "1,60,60,16", 16, groups == "1" ? "3,3,16" : "3,3,1", "groups=" + groups));
    const auto outputsWithout = [&](std::vector<std::string> kernels) {
      Session session(writeNfm(model), {.withoutKernels = std::move(kernels)});
      return run(session, randomFeeds(model));
    };
    EXPECT_TRUE(outputsWithout({"xnnpack"}) == outputsWithout(kOwnKernels));
    EXPECT_TRUE(groups != "1" || outputsWithout({"xnnpack", "winograd"}) == outputsWithout(kOwnKernels));
  }
}

TEST(Filters, ApplyEpilogues) {
  const auto check = [](const std::string& conv, const std::string& kernel) {
    EXPECT_TRUE(matchesReference(concat("method main(%x: f32[1,n,n,70]) { %c = Conv(%x, ", conv, R"(
      %a = Mul(%c, f32[70] random(3))
      %b = Sub(%x, %a) {min=-3}
      %y = HardSwish(%b)
      return y: %y })"),
                                 {"Conv+Mul+Sub+HardSwish:" + kernel, 100, {2, 23, 5}}));
  };
  check("f32[70,1,1,70] random(1))", "gemm-f32");
  check("f32[70,3,3,35] random(1)) {groups=2, pads=[1,1,1,1]}", "xnnpack-conv-f32");
  check("f32[70,3,3,70] random(1)) {pads=[1,1,1,1]}", "winograd4-f32");
  check("f32[70,3,3,1] random(1)) {groups=70, pads=[1,1,1,1]}", "depthwise-f32");
}

TEST(Filters, PackTheConstantOfAMatMul) {
  const auto session = sessionOf(R"(method main(%x: f32[n,5]) {
    %w = Transpose(f32[3,5] random(1)) {perm=[1,0]}
    %y = MatMul(%x, %w)
    return y: %y })",
                                 {.withoutKernels = {"gemm"}});
  EXPECT_EQ(stepsOf(*session, {{"x", tensor("f32[2,5] 1")}}), "MatMul:xnnpack-linear-f32");
  for (const std::string x : {"5", "n,5", "2,n,5"}) {
    EXPECT_TRUE(matchesReference("method main(%x: f32[" + x + "]) { %y = MatMul(%x, f32[5,3] random(1)) return y: %y }",
                                 {"-f32"}));
  }
}

TEST(Filters, LeaveWeightsAsTheyAreForOthersThatReadThem) {
  const auto check = [](const std::string& rest) {
    EXPECT_TRUE(matchesReference(
        "method main(%x: f32[n,16], %go: bool[]) { %w = const f32[16,16] random(1) %y = Linear(%x, %w) " + rest + " }",
        {"gemm-f32"}));
  };
  check("%z = Linear(%y, %w) return %z");
  check("%z = Linear(%y, f32[16,16] random(1)) return %z");
  check("%z = MatMul(%w, %w) return %y, %z");
  check("%flat = Reshape(%w, i64[1] -1) return %y, %flat");
  check("return %y, %w");
  check(R"(%z = If(%go, %x, %w) region(%a: f32[?,16], %u: f32[16,16]) { %t = Linear(%a, %u) return %t }
                                region(%b: f32[?,16], %v: f32[16,16]) { %e = Linear(%b, %v) return %e }
           return %y, %z)");
}

TEST(Filters, PackInPlaceWhateverTheLastPanelLacks) {
  for (int outputs = 509; outputs <= 520; ++outputs) {
    EXPECT_TRUE(matchesReference(filterModel("Linear", kFloat, "n,11", outputs, "11"), {"gemm-f32"}));
  }
}

TEST(Filters, TakeCompactWeightsUnderFloatActivations) {
  for (const std::string weights :
       {"f16", "*", "u8<0.01:99>", "i4<0.1>", "i4<axis=1, block=4, 0.1, 0.2:1, 0.3, 0.4:-2>"}) {
    EXPECT_TRUE(matchesReference(filterModel("Linear", {"f32", weights}, "n,7", 2, "7"), {"-f32"}));
  }
}

TEST(Filters, GoThroughFloatOutsideXnnpacksLimits) {
  const Check check{.kernel = "-f32+convert", .withoutKernels = kOwnKernels};
  // A requantization scale over 256, then a bias that overflows int32.
  EXPECT_TRUE(matchesReference(filterModel("Linear", {"i8<1>", "i8<1>", "i8<0.001>"}, "n,5", 3, "5"), check));
  EXPECT_TRUE(matchesReference(filterModel("Linear", {"i8<1e-6>", "i8<1e-6>", "i8<0.01>"}, "n,5", 3, "5"), check));
}

TEST(Filters, TakeWeightsThatAreFed) {
  EXPECT_TRUE(matchesReference(
      "method main(%x: f32[1,5,5,2], %w: f32[3,2,2,2]) { %y = Conv(%x, %w) %z = Relu(%y) return z: %z }",
      {"Conv+Relu:"}));
}

}  // namespace
}  // namespace netfold::testing
