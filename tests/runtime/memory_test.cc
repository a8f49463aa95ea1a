// How large weights are in a session, beside their size in the file.
#include "runtime/harness.h"

namespace netfold::testing {
namespace {

std::string convOf(const std::string& input, const std::string& weights, const std::string& window) {
  return concat("method main(%x: ", input, "[1,14,14,128]) { %y = Conv(%x, ", weights, "[261,", window,
                ",128] random(1), f32[261] random(2)) {padding=same_upper} return y: %y }");
}

/// The bytes in a session for each weight.
double bytesPerWeight(const std::string& text, size_t taps, bool prefersMemory = false) {
  const auto session = sessionOf(text, {.withoutKernels = {"xnnpack"}, .prefersMemory = prefersMemory});
  return static_cast<double>(session->memory().weights) / static_cast<double>(taps * 261 * 128);
}

TEST(Memory, CompactWeightsStayInTheirStoredSize) {
  for (const auto& [weights, bytes] :
       {std::pair{"f16", 2.0}, {"i8<0.01>", 1.0}, {"u8<0.01:99>", 1.0}, {"i4<0.1>", 0.5}}) {
    EXPECT_TRUE(matchesReference(convOf("f32", weights, "1,1"), {"packed-f32"}));
    EXPECT_TRUE(matchesReference(convOf("f32", weights, "1,2"), {"packed-f32"}));
    EXPECT_NEAR(bytesPerWeight(convOf("f32", weights, "1,2"), 2), bytes, 0.05);
  }
  EXPECT_NEAR(bytesPerWeight(convOf("i8<0.02>", "i8<0.01>", "1,2"), 2), 1, 0.05);
}

TEST(Memory, IsPreferredToWinogradOnRequest) {
  for (const auto& [weights, bytes] : {std::pair{"f32", 4.0}, {"f16", 2.0}, {"i8<0.01>", 1.0}}) {
    const std::string text = convOf("f32", weights, "3,3");
    EXPECT_GT(bytesPerWeight(text, 9), 7);
    EXPECT_NEAR(bytesPerWeight(text, 9, true), bytes, 0.05);
  }
}

TEST(Memory, PackedHalvesKeepEveryFiniteValue) {
  // Rows of one input give the weights back: subnormal ones, and with the largest, ones that cannot stay packed.
  for (const std::string largest : {"63.96875", "64", "65504"}) {
    const Model model = parseModel(concat("method main(%x: f32[n,1]) { %y = Linear(%x, f16[6,1] [", largest,
                                          ", -5.9604645e-8, 0, 6.097555e-5, -6.1035156e-5, -1.5]) return y: %y }"));
    Session session(writeNfm(model), {.prefersMemory = true});
    for (const std::string x : {"f32[1,1] 1", "f32[5,1] 1"}) {
      const Feeds feeds{{"x", tensor(x)}};
      EXPECT_EQ(run(session, feeds), interpret(model, feeds));
      EXPECT_EQ(stepsOf(session, feeds), largest == "63.96875" ? "Linear:packed-f32" : "Linear:gemm-f32");
    }
  }
}

TEST(Memory, ATiedTableOfHalvesIsHeldOnce) {
  const Model model = parseModel(R"(method main(%x: f32[2,36], %ids: i64[3]) {
    %table = const f16[200,36] random(1)
    %y = Linear(%x, %table)
    %rows = Gather(%table, %ids)
    return %y, %rows })");
  Session session(writeNfm(model));
  const Feeds feeds{{"x", tensor("f32[2,36] random(2)")}, {"ids", tensor("i64[3] [199,0,13]")}};
  EXPECT_TRUE(agree(interpret(model, feeds), run(session, feeds), 100));
  EXPECT_LT(session.memory().weights, 200 * 36 * 3);
}

}  // namespace
}  // namespace netfold::testing
