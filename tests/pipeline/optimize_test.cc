#include "pipeline/optimize.h"

#include "support/ir.h"

namespace netfold {
namespace {

using namespace testing;

constexpr std::string_view kScaledConv = R"(method main(%x: f32[n,h,4,3], %z: f32[n,1,1,1]) {
  %w = const f32[2,3,3,3] random(1)
  %gain = const overridable f32[2] [2,3]
  %c = Conv(%x, %w) from "conv"
  %scaled = Mul(%c, %gain) from "mul"
  %r = Relu(%scaled) from "relu"
  %y = Add(%r, %z) from "add"
  return %y })";

Optimized optimized(const OptimizeOptions& options) { return optimize(parseModel(kScaledConv), options); }

::testing::AssertionResult isRefused(const OptimizeOptions& options, std::string_view message) {
  return failsWith(ErrorCode::InvalidArgument, message, [&] { optimized(options); });
}

TEST(Optimize, LeavesTheGivenModelAlone) {
  const Model model = parseModel(kScaledConv);
  EXPECT_EQ(optimize(model).model.method().graph->nodeCount(), 2U);
  EXPECT_EQ(canonical(model), canonical(kScaledConv));
}

TEST(Optimize, AKeptValueBecomesAnOutput) {
  const Model before = parseModel(kScaledConv);
  const Model after = optimized({.keep = {"c", "x", "y", "main"}}).model;
  EXPECT_EQ(after.method().outputNames, (std::vector<std::string>{"y", "c"}));
  before.method().graph->addOutput(before.method().graph->firstNode()->result());
  EXPECT_TRUE(agree(interpret(before, randomFeeds(before)), interpret(after, randomFeeds(before))));
}

TEST(Optimize, AKeptInitializerBecomesAnOptionalInput) {
  const Model before = parseModel(kScaledConv);
  const Model after = optimized({.keep = {"gain"}}).model;
  Feeds feeds = randomFeeds(before);
  EXPECT_TRUE(agree(interpret(before, feeds), interpret(after, feeds)));
  feeds.insert_or_assign("z", tensor("f32[3,1,1,1] 7"));
  feeds.emplace("gain", tensor("f32[2] 0"));
  EXPECT_TRUE(agree({tensor("f32[3,1,2,2] 7")}, interpret(after, feeds)));
}

TEST(Optimize, PinningASizePinsItsNamesakes) {
  const Model model = optimized({.shapes = {{"x", {5, 6, 4, 3}}}}).model;
  EXPECT_EQ(concat(model.method().graph->inputs()[1]->type()), "f32[5,1,1,1]");
  EXPECT_EQ(concat(model.method().graph->outputs()[0]->type()), "f32[5,4,2,2]");
}

TEST(Optimize, PinningTheTokensLeavesTheLengthsOfACacheAndItsMask) {
  const Model model = parseModel(R"(method main(%ids: i64[b,n], %mask: i64[b'1,n'1], %past: f32[b'2,n'2]) {
    return %ids, %mask, %past })");
  const Model pinned = optimize(model, {.shapes = {{"ids", {2, 1}}}}).model;
  EXPECT_EQ(concat(pinned.method().graph->inputs()[1]->type()), "i64[2,n'1]");
  EXPECT_EQ(concat(pinned.method().graph->inputs()[2]->type()), "f32[2,n'2]");
}

TEST(Optimize, WrongOptionsSayWhatIsWrong) {
  EXPECT_TRUE(isRefused({.keep = {"nope"}}, R"("nope" cannot be kept)"));
  EXPECT_TRUE(isRefused({.shapes = {{"nope", {1}}}}, R"(inputs are "x", "z")"));
  EXPECT_TRUE(isRefused({.shapes = {{"x", {1, 6, 5, 3}}}}, "cannot have the shape [1,6,5,3]"));
  EXPECT_TRUE(isRefused({.shapes = {{"x", {3, 6, 4, 3}}, {"z", {2, 1, 1, 1}}}}, "do not broadcast"));
  EXPECT_TRUE(isRefused({.rules = {"rule spin { Add(%a, %b) -> Add(%b, %a) }"}}, "never settles"));
  EXPECT_TRUE(isRefused({.shapes = {{"x", {1, 1, 4, 3}}}}, R"(Conv node "conv")"));
  EXPECT_TRUE(isRefused({.printAfter = {"nope"}}, "freeze"));
}

TEST(Optimize, PrintsAroundAPass) {
  const auto printed = optimized({.printBefore = {"freeze"}, .printAfter = {"freeze"}}).printed;
  ASSERT_EQ(printed.size(), 2U);
  EXPECT_NE(printed[0].text.find("overridable"), std::string::npos);
  EXPECT_EQ(printed[1].text.find("overridable"), std::string::npos);
}

TEST(Optimize, VerifiesItselfOnGeneratedInputs) {
  const Verification verification = *optimized({.verify = true}).verification;
  EXPECT_EQ(verification.notRunBecause, "");
  EXPECT_EQ(verification.samples, 2U);
  EXPECT_GT(verification.decibels, 100);
}

TEST(Optimize, NamesThePassThatChangesTheAnswer) {
  const OptimizeOptions options{.rules = {"rule wrong { Relu(%x) -> Abs(%x) }"}, .verify = true};
  EXPECT_TRUE(failsWith(ErrorCode::VerificationFailed,
                        R"(the pass "user-rules" changes the model's answer: the output "y")",
                        [&] { optimized(options); }));
}

TEST(Optimize, WarnsOfARuleThatUndoesAPass) {
  const OptimizeOptions options{.rules = {"rule back { Silu(%x) -> Mul(%x, Sigmoid(%x)) }"}, .verify = true};
  const Optimized result = optimize(parseModel("method main(%x: f32[4]) { %y = Silu(%x)  return %y }"), options);
  EXPECT_EQ(result.report[1].remarks.back().kind, Remark::Kind::Warning);
  EXPECT_GT(result.verification->decibels, 100);
}

/// The bytes of the model's constants after `count` lines, in which # is the line's number and @ the one before.
size_t bytesAfterFolding(std::string_view first, const std::string& line, int count) {
  std::string text = concat("method main(%x: f32[1]) { ", first);
  for (int i = 1; i <= count; ++i) {
    for (const char letter : line) text += letter == '#' ? concat(i) : letter == '@' ? concat(i - 1) : concat(letter);
  }
  const Model model = optimize(parseModel(concat(text, " return y: %y", count, " }"))).model;
  size_t bytes = 0;
  for (const Value* constant : model.method().graph->constants()) bytes += constant->constant()->buffer().size();
  return bytes;
}

TEST(Optimize, ManySmallFoldsDoNotAddUpToALargeFile) {
  EXPECT_LT(bytesAfterFolding("%y0 = Abs(%x)", " %c# = Expand(f32[] #, i64[1] 10000)  %y# = Max(%y@, %c#)", 100),
            70'000U);
  EXPECT_LT(bytesAfterFolding("%y0 = Abs(%x)  %w = const f32[100000] random(1)",
                              " %c# = Mul(%w, f32[] #.5)  %y# = Max(%y@, %c#)", 50),
            900'000U);
}

TEST(Optimize, LeavesAFoldThatWouldTakeTooLong) {
  const Model model = parseModel(R"(method main(%x: f32[1]) {
    %p = MaxPool(f32[1,600,600,1] random(1)) {kernel=[300,300]}  %y = Add(%x, %p)  return %y })");
  EXPECT_EQ(optimize(model).model.method().graph->nodeCount(), 2U);
}

TEST(AnswerCheck, AChaoticOutputIsNotAMismatchHoweverFarOffItIs) {
  const auto chaotic = [](std::string_view gain) {
    return parseModel(concat("method main(%x: f32[64]) { %a = Mul(%x, f32[] 1e7)  %s = Sin(%a)  %y = Mul(%s, f32[] ",
                             gain, ")  return %y }"));
  };
  const Model original = chaotic("1");
  const AnswerCheck::Outcome outcome = AnswerCheck(original, {}).judge(chaotic("1000"));
  EXPECT_EQ(outcome.mismatch, "");
  EXPECT_NE(outcome.verification.notRunBecause.find("cannot be judged"), std::string::npos);
}

TEST(AnswerCheck, AnOutputThatRoundingFlipsIsNotAMismatch) {
  const auto topClass = [](std::string_view gain) {
    return parseModel(
        concat("method main(%x: f32[64,2]) { %s = Mul(%x, f32[2] ", gain, ")  %y = ArgMax(%s) {axis=1}  return %y }"));
  };
  const Model original = topClass("[1,1]");
  const AnswerCheck onTies(original, {{{"x", tensor("f32[64,2] 1")}}});
  const AnswerCheck::Outcome outcome = onTies.judge(topClass("[1,1.0000001]"));
  EXPECT_EQ(outcome.mismatch, "");
  EXPECT_NE(outcome.verification.notRunBecause, "");
  EXPECT_NE(AnswerCheck(original, {}).judge(topClass("[1,2]")).mismatch, "");
}

}  // namespace
}  // namespace netfold
