#include "pipeline/test_inputs.h"

#include <gmock/gmock.h>

#include "base/encoding.h"
#include "format/writer/writer.h"
#include "pipeline/optimize.h"
#include "support/ir.h"

namespace netfold {
namespace {

using namespace testing;
using ::testing::Each;
using ::testing::HasSubstr;

constexpr FloatRange kRanges[] = {{-1, 1}, {0.5F, 1}};

GeneratedCases generated(std::string_view inputs, std::string_view body) {
  const Model model = parseModel(concat("method main(", inputs, ") {", body, " return %y }"));
  return generateCases(NfmFile(model), model.method(), kRanges);
}

Feeds firstSample(std::string_view inputs, std::string_view body) {
  const GeneratedCases result = generated(inputs, body);
  EXPECT_EQ(result.problem, "");
  return result.cases.at(0).inputs;
}

TEST(GeneratedInputs, TokenIdsSpanTheirTable) {
  const Feeds sample = firstSample("%ids: i8[batch,n]", "%i = Cast(%ids) {to=int64}  %y = Gather(f32[50,2] 1, %i)");
  const Ints ids = toInts(sample.at("ids"));
  EXPECT_GT(std::ranges::max(ids), 25);
  EXPECT_GE(std::ranges::min(ids), 0);
}

TEST(GeneratedInputs, SoundIsLongEnoughAndItsLengthIsTold) {
  const Feeds sample = firstSample("%x: f32[batch,n,1], %lengths: i64[batch]", "%y = Conv(%x, f32[1,3000,1] 1)");
  EXPECT_GE(sample.at("x").shape()[1], 3000);
  EXPECT_THAT(toInts(sample.at("lengths")), Each(sample.at("x").shape()[1]));
}

TEST(GeneratedInputs, SizesThatTheWeightsFixAreFound) {
  const Feeds sample = firstSample("%x: f32[batch,frames,bands]", R"(
    %c = Conv(%x, f32[4,3,80] random(1)) {strides=[2], pads=[1,1]}  %y = Add(%c, f32[1500,4] random(2)))");
  EXPECT_EQ(sample.at("x").shape(), (Shape{1, 3000, 80}));
}

TEST(GeneratedInputs, AMaskCoversTheCacheAndTheNewTokens) {
  for (const char* inputs : {"%x: f32[batch,n], %past: f32[batch,p], %mask: i64[batch,t]",
                             "%x: f32[batch,n], %past: f32[batch,n'1], %mask: i64[batch,n'2]"}) {
    const Feeds sample =
        firstSample(inputs, "%k = Concat(%past, %x) {axis=1}  %m = Cast(%mask) {to=float32}  %y = Mul(%k, %m)");
    EXPECT_GT(sample.at("past").shape()[1], 0);
    EXPECT_EQ(sample.at("mask").shape()[1], sample.at("past").shape()[1] + sample.at("x").shape()[1]);
    EXPECT_THAT(toInts(sample.at("mask")), Each(1));
  }
}

TEST(GeneratedInputs, SizesOfOneNameDifferIfTheyMust) {
  const Feeds sample =
      firstSample("%a: f32[1,n], %b: f32[1,n'1]", "%k = Concat(%a, f32[1,5] 1) {axis=1}  %y = Mul(%k, %b)");
  EXPECT_EQ(sample.at("b").shape()[1], sample.at("a").shape()[1] + 5);
}

TEST(GeneratedInputs, AFlagTakesBothValues) {
  const std::vector<TestCase> cases = generated("%use_cache: bool[1]", "%y = Not(%use_cache)").cases;
  ASSERT_EQ(cases.size(), 2U);
  EXPECT_NE(toInts(cases[0].outputs[0]), toInts(cases[1].outputs[0]));
}

TEST(GeneratedInputs, OutputsThatSayNothingDoNotCount) {
  EXPECT_EQ(generated("%x: f32[9]", "%y = Log(%x)").cases.size(), 1U);
  EXPECT_THAT(generated("%x: f32[9]", "%s = Sub(%x, f32[] 5)  %y = Log(%s)").problem, HasSubstr("not finite"));
}

TEST(GeneratedInputs, WorkAndSizeAreBounded) {
  EXPECT_THAT(generated("%x: f32[n,20000,20000]", "%y = Abs(%x)").problem, HasSubstr("elements"));
  EXPECT_THAT(generated("%x: f32[1,2000,2000,1]", "%y = MaxPool(%x) {kernel=[1000,1000]}").problem, HasSubstr("work"));
  EXPECT_THAT(generated("%x: f32[1]", R"(
    %y = Loop(i64[] 999999, bool[] 1, %x) {carried=1} region(%i: i64[], %c: bool[], %a: f32[1]) {
      %b = Loop(i64[] 999999, bool[] 1, %a) {carried=1} region(%j: i64[], %d: bool[], %e: f32[1]) { return %d, %e }
      return %c, %b })")
                  .problem,
              HasSubstr("work"));
}

TEST(GeneratedInputs, GivenOnesServeWhereNoneAreAccepted) {
  const Model model = parseModel(R"(method main(%i: i64[1]) {
    %j = Sub(%i, i64[] 1000)  %y = Gather(f32[3] [1,2,3], %j)  return %y })");
  EXPECT_THAT(optimize(model, {.verify = true}).verification->notRunBecause, HasSubstr("refuses generated inputs"));
  const Feeds fitting{{"i", tensor("i64[1] 1001")}};
  EXPECT_EQ(optimize(model, {.verify = true, .verifyInputs = {fitting}}).verification->samples, 1U);
}

}  // namespace
}  // namespace netfold
