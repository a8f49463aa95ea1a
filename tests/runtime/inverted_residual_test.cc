// Inverted residuals, against the reference kernels run one node at a time.
#include "base/random.h"
#include "runtime/harness.h"
#include "runtime/kernel_table.h"

namespace netfold::testing {
namespace {

constexpr std::string_view kResidual = R"(method main(%x: f32[2,n,?,6]) {
  %wide = Conv(%x, f32[22,1,1,6] random(1), f32[22] random(2)) {min=0, max=6} from "expand"
  %filtered = Conv(%wide, f32[22,3,3,1] random(3)) {groups=22} from "filter"
  %y = Conv(%filtered, f32[5,1,1,22] random(4), f32[5] random(5)) from "project"
  return y: %y })";

std::string stepsOf(const Model& model) {
  Session session(writeNfm(model));
  return testing::stepsOf(session, randomFeeds(model, 1, 5));
}

TEST(InvertedResiduals, TakeEveryWindowWithOrWithoutEitherEnd) {
  Random random(11);
  const auto pair = [&](int64_t most) { return join(Ints{random.integer(1, most), random.integer(1, most)}); };
  for (int trial = 0; trial < 90; ++trial) {
    const bool expands = trial % 3 != 0;
    const bool projects = trial % 3 != 1;
    const int64_t wide = random.integer(2, 37);
    const int64_t narrow = expands ? random.integer(2, 9) : wide;
    const std::string padding = trial % 4 == 0 ? "padding=same_upper" : concat("pads=[", pair(2), ",", pair(2), "]");
    const std::string bias = trial % 5 == 0 ? "" : concat(", f32[", wide, "] random(2)");
    std::string text =
        concat("method main(%x: f32[", random.integer(1, 2), ",n,", random.integer(9, 21), ",", narrow, "]) {");
    if (expands) text += concat(" %wide = Conv(%x, f32[", wide, ",1,1,", narrow, "] random(1)", bias, ") {min=-0.5}");
    text += concat(" %filtered = Conv(", expands ? "%wide" : "%x", ", f32[", wide, ",", pair(4), ",1] random(3)", bias,
                   ") {groups=", wide, ", strides=[", pair(3), "], dilations=[", pair(2), "], max=2, ", padding, "}");
    if (projects) text += concat(" %y = Conv(%filtered, f32[", random.integer(1, 19), ",1,1,", wide, "] random(4))");
    text += projects ? " return y: %y }" : " return y: %filtered }";
    const std::string steps = expands && projects ? "Conv+Conv+Conv" : "Conv+Conv";
    ASSERT_TRUE(matchesReference(text, {steps + ":inverted-residual-f32", 100, {7, 30, 8}}));
  }
}

TEST(InvertedResiduals, KeepEachNodesEpilogueAndDecodeCompactWeights) {
  for (const std::string weights : {"f32", "f16", "i8<0.01>"}) {
    const std::string start = concat(R"(method main(%x: f32[2,n,n,10]) {
      %a = Conv(%x, )",
                                     weights, R"([10,1,1,10] random(1), f32[10] random(2))
      %b = Mul(%a, f32[10] random(6))
      %c = HardSwish(%b)
      %d = Conv(%c, )",
                                     weights, R"([10,5,5,1] random(3), f32[10] random(7)) {groups=10, pads=[2,2,2,2]}
      %e = Sub(f32[10] random(8), %d)
      )");
    const std::vector<int64_t> sizes{1, 23, 6};
    EXPECT_TRUE(matchesReference(
        concat(start, "%f = Conv(%e, ", weights, "[10,1,1,10] random(4)) %y = Add(%x, %f) return y: %y }"),
        {"Conv+Mul+HardSwish+Conv+Sub+Conv+Add:inverted-residual-f32", 100, sizes}));
    EXPECT_TRUE(matchesReference(start + "%y = Div(%x, %e) %z = Tanh(%y) return z: %z }",
                                 {"Conv+Mul+HardSwish+Conv+Sub+Div+Tanh:inverted-residual-f32", 70, sizes}));
  }
}

TEST(InvertedResiduals, EndAtAValueThatIsNeededElsewhere) {
  const auto check = [](const std::string& returned, const std::string& steps) {
    std::string text(kResidual);
    text.replace(text.find("y: %y"), 5, returned);
    EXPECT_TRUE(matchesReference(text, {steps, 100, {3, 9}}));
  };
  check("%y, %wide", "Conv:gemm-f32 Conv+Conv:inverted-residual-f32");
  check("%y, %filtered", "Conv+Conv:inverted-residual-f32 Conv:gemm-f32");
  check("%y, %wide, %filtered", "Conv:gemm-f32 Conv:depthwise-f32 Conv:gemm-f32");
}

TEST(InvertedResiduals, LeaveOutANodeWhoseHintApplies) {
  const Model model = parseModel(kResidual);
  Attributes& hints = model.method().graph->firstNode()->hints;
  runtime::setKernelHint(hints, "xnnpack");
  EXPECT_EQ(stepsOf(model), "Conv:xnnpack-conv-f32 Conv+Conv:inverted-residual-f32");
  runtime::setKernelHint(hints, "winograd2");
  EXPECT_EQ(stepsOf(model), "Conv+Conv+Conv:inverted-residual-f32");
}

TEST(InvertedResiduals, AreProfiledWithAllTheirNodes) {
  const std::vector<StepProfile> steps = sessionOf(kResidual)->profile(feedList({{"x", tensor("f32[2,5,7,6] 1")}}));
  ASSERT_EQ(steps.size(), 1);
  EXPECT_THAT(steps[0].sources, ::testing::ElementsAre("expand", "filter", "project"));
  EXPECT_EQ(steps[0].multiplyAdds, 2 * (5 * 7 * 22 * 6 + 3 * 5 * 22 * 9 + 3 * 5 * 5 * 22));
}

TEST(InvertedResiduals, NameTheNodeThatAnInputIsTooSmallFor) {
  const auto session = sessionOf(kResidual);
  EXPECT_TRUE(failsWith(ErrorCode::InvalidInput, "filter", [&] { run(*session, {{"x", tensor("f32[2,1,7,6] 1")}}); }));
  EXPECT_EQ(run(*session, {{"x", tensor("f32[2,3,3,6] 1")}})[0].shape(), (Shape{2, 1, 1, 5}));
}

}  // namespace
}  // namespace netfold::testing
