#include <malloc.h>

#include <cstdlib>

#include "base/encoding.h"
#include "runtime/allocations.h"
#include "runtime/harness.h"

namespace netfold::testing {
namespace {

using ::testing::ElementsAre;

constexpr std::string_view kTwoInputs = R"(
  method main(%a: f32[n,2], %b: f32[n,?], %scale: f32[] = f32[] 2) {
    %sum = Add(%a, %b) from "adder"
    %y = Mul(%sum, %scale)
    return y: %y
  }
  method other(%x: i8<0.5>[2]) { %y = Dequantize(%x) return y: %y })";

constexpr std::string_view kCountingLoop = R"(
  method main(%trips: i64[], %x: f32[?]) {
    %grown, %a, %b, %all = Loop(%trips, bool[] 1, %x, f32[] 1, f32[] 2, %x) {carried=3}
        region(%i: i64[], %go: bool[], %list: f32[?], %p: f32[], %q: f32[], %captured: f32[?]) {
      %longer = Concat(%list, %captured)
      %slice = Mul(%captured, %p)
      return %go, %longer, %q, %p, %slice
    }
    return grown: %grown, a: %a, b: %b, all: %all
  })";

TEST(Session, DescribesItsModel) {
  Model model = parseModel(kTwoInputs);
  model.metadata["author"] = "someone";
  const Session session(writeNfm(model));
  EXPECT_THAT(session.methods(), ElementsAre("main", "other"));
  EXPECT_EQ(session.metadata(), model.metadata);
  EXPECT_EQ(concat(session.inputs()[1].type), "f32[n,?]");
  EXPECT_TRUE(session.inputs()[2].optional);
  EXPECT_EQ(concat(session.outputs()[0].name, session.outputs()[0].type), "yf32[n,2]");
}

TEST(Session, RunsTheChosenMethodWithDefaults) {
  const Feeds feeds{{"a", tensor("f32[1,2] [1,2]")}, {"b", tensor("f32[1,1] 10")}};
  EXPECT_THAT(toFloats(run(*sessionOf(kTwoInputs), feeds)[0]), ElementsAre(22, 24));
  EXPECT_THAT(toFloats(run(*sessionOf(kTwoInputs, {.method = "other"}), {{"x", tensor("i8[2] [3,-4]")}})[0]),
              ElementsAre(1.5, -2));
  EXPECT_EQ(stepsOf(*sessionOf(kTwoInputs, {.withoutKernels = {"elementwise"}}), feeds), "Add:reference Mul:reference");
  EXPECT_TRUE(
      failsWith(ErrorCode::InvalidArgument, R"("main", "other")", [] { sessionOf(kTwoInputs, {.method = "x"}); }));
  EXPECT_TRUE(failsWith(ErrorCode::InvalidArgument, "threads", [] { sessionOf(kTwoInputs, {.threads = 0}); }));
}

TEST(Session, NamesWhatIsWrongWithFeedsAndRunsOnAfterwards) {
  const auto session = sessionOf(kTwoInputs);
  const Tensor good = tensor("f32[3,2] 1");
  const auto refuses = [&](const Feeds& feeds, std::string_view fragment) {
    EXPECT_TRUE(failsWith(ErrorCode::InvalidInput, fragment, [&] { run(*session, feeds); }));
    EXPECT_EQ(run(*session, {{"a", good}, {"b", good}})[0], tensor("f32[3,2] 4"));
  };
  refuses({{"a", good}}, R"("b" is missing)");
  refuses({{"a", good}, {"b", good}, {"c", good}}, R"(no input "c"; its inputs: "a", "b")");
  refuses({{"a", tensor("i32[3,2] 1")}, {"b", good}}, "must be float32, but is int32");
  refuses({{"a", tensor("f32[6] 1")}, {"b", good}}, "must have shape [n,2], but has [6]");
  refuses({{"a", tensor("f32[3,1] 1")}, {"b", good}}, "but has [3,1]");
  refuses({{"a", good}, {"b", tensor("f32[1,2] 1")}}, R"(3 on axis 0 of "a" and 1 on axis 0 of "b")");
  refuses({{"a", good}, {"b", tensor("f32[3,5] 1")}}, R"(Add node "adder")");
}

TEST(Session, TakesItsOwnOutputsBack) {
  const auto session = sessionOf("method main(%a: f32[2], %b: f32[2]) { %c = Identity(%a) return a: %b, b: %c }");
  const auto first = session->run(feedList({{"a", tensor("f32[2] 1")}, {"b", tensor("f32[2] 2")}}));
  const auto second = session->run(std::vector<Feed>{{"a", first[0]}, {"b", first[1]}});
  EXPECT_EQ(Tensor::borrow(second[0]), tensor("f32[2] 1"));
  EXPECT_EQ(Tensor::borrow(second[1]), tensor("f32[2] 2"));
}

TEST(Session, ReadsAPaddedFeedWhereItLiesAndStillOwnsItsOutputs) {
  const auto session = sessionOf("method main(%x: f32[1000]) { %y = Neg(%x) return y: %y, same: %x }");
  Tensor x = tensor("f32[1000] 2");
  const auto outputs = session->run(std::vector<Feed>{{"x", x.view(), true}});
  std::ranges::fill(x.mutableElements<float>(), 0.0F);
  EXPECT_EQ(Tensor::borrow(outputs[0]), tensor("f32[1000] -2"));
  EXPECT_EQ(Tensor::borrow(outputs[1]), tensor("f32[1000] 2"));
  // One for each output, and none for the input.
  EXPECT_NEAR(session->memory().activations, 2 * 4000, 100);
}

TEST(Session, SettlesShapeArithmeticWhilePlanning) {
  const std::string text = R"(method main(%x: f32[n,6]) {
    %shape = Shape(%x)
    %real = Cast(%shape) {to=float32}
    %scaled = Mul(%real, f32[2] [2, 0.5])
    %target = Cast(%scaled) {to=int64}
    %r = Reshape(%x, %target)
    %y = Relu(%r)
    return y: %y, target: %target })";
  EXPECT_TRUE(matchesReference(text, {.sizes = {2, 5, 0, 2}}));
  EXPECT_EQ(stepsOf(*sessionOf(text), {{"x", tensor("f32[2,6] 1")}}), "Relu:elementwise");
}

TEST(Session, FollowsShapesThatDependOnData) {
  EXPECT_TRUE(matchesReference(R"(method main(%x: f32[n]) {
    %positive = Greater(%x, f32[] 0)
    %where = NonZero(%positive)
    %flat = Reshape(%where, i64[1] -1)
    %picked = Gather(%x, %flat)
    %a = Exp(%picked)
    %b = Sin(%a)
    %y = Concat(%b, %x, %a)
    return y: %y, flat: %flat })",
                               {.sizes = {5, 5, 5, 900, 900, 0, 1, 1}}));

  const auto session = sessionOf(
      "method main(%x: f32[2,2], %axes: i64[1]) { %y = ReduceSum(%x, %axes) {keep_dims=false} return y: %y }");
  const auto sums = [&](const char* axes) {
    return toFloats(run(*session, {{"x", tensor("f32[2,2] [1,2,3,4]")}, {"axes", tensor(axes)}})[0]);
  };
  EXPECT_THAT(sums("i64[1] 0"), ElementsAre(4, 6));
  EXPECT_THAT(sums("i64[1] 1"), ElementsAre(3, 7));
  EXPECT_TRUE(failsWith(ErrorCode::InvalidInput, "axis 2", [&] { sums("i64[1] 2"); }));
  EXPECT_THAT(sums("i64[1] 1"), ElementsAre(3, 7));
}

TEST(Session, IgnoresABranchThatIsNotTaken) {
  const auto session = sessionOf(R"(method main(%go: bool[], %x: f32[?]) {
    %y = If(%go, %x, f32[2,3] random(1))
      region(%a: f32[?], %w: f32[2,3]) { %l = Linear(%a, %w) from "needs three" return %l }
      region(%b: f32[?], %unused: f32[2,3]) { return %b }
    %z = If(%go, %y) region(%c: f32[?]) { %g = Gather(f32[2] 1, i64[1] 5) from "out of range" return %g }
                     region(%d: f32[?]) { return %d }
    return z: %z })");
  const auto with = [&](const char* go, const char* x) {
    return run(*session, {{"go", tensor(go)}, {"x", tensor(x)}})[0];
  };
  EXPECT_EQ(with("bool[] 0", "f32[5] 7"), tensor("f32[5] 7"));
  EXPECT_TRUE(failsWith(ErrorCode::InvalidInput, "needs three", [&] { with("bool[] 1", "f32[5] 7"); }));
  EXPECT_TRUE(failsWith(ErrorCode::InvalidInput, "out of range", [&] { with("bool[] 1", "f32[3] 7"); }));
  EXPECT_EQ(with("bool[] 0", "f32[1] 2"), tensor("f32[1] 2"));
}

TEST(Session, Loops) {
  const auto session = sessionOf(kCountingLoop);
  const auto after = [&](int64_t trips) {
    return run(*session, {{"trips", Tensor::scalar(trips)}, {"x", tensor("f32[2] [1,5]")}});
  };
  EXPECT_THAT(after(3), ElementsAre(tensor("f32[8] [1,5,1,5,1,5,1,5]"), tensor("f32[] 2"), tensor("f32[] 1"),
                                    tensor("f32[3,2] [1,5,2,10,1,5]")));
  EXPECT_THAT(after(0),
              ElementsAre(tensor("f32[2] [1,5]"), tensor("f32[] 1"), tensor("f32[] 2"), tensor("f32[0,2] []")));
}

TEST(Session, StopsAnEndlessLoop) {
  const auto session = sessionOf(R"(method main(%x: f32[]) {
    %y = Loop(i64[] 9000000000, bool[] 1, %x) {carried=1} region(%i: i64[], %go: bool[], %v: f32[]) { return %go, %v } from "forever"
    return y: %y })");
  EXPECT_TRUE(failsWith(ErrorCode::LimitExceeded, "forever", [&] { run(*session, {{"x", tensor("f32[] 1")}}); }));
}

TEST(Session, AllocatesNothingInASteadyState) {
  const auto session = sessionOf(R"(method main(%x: f32[1,n,n,8], %shape: i64[2]) {
    %c = Conv(%x, f32[8,3,3,8] random(1))
    %d = Conv(%c, f32[8,2,2,8] random(1)) as i8<0.1>
    %s = Sin(%d)
    %r = Reshape(%s, %shape)
    %y, %all = Loop(i64[] 3, bool[] 1, %r) {carried=1} region(%i: i64[], %go: bool[], %v: f32[?,?]) {
      %next = Softmax(%v) {axis=1}
      return %go, %next, %v
    }
    return y: %y, all: %all })");
  const Feeds feeds{{"x", tensor("f32[1,9,9,8] random(2)")}, {"shape", tensor("i64[2] [-1,4]")}};
  const std::vector<Feed> list = feedList(feeds);
  session->run(list);
  const size_t before = allocationCount();
  session->run(list);
  EXPECT_EQ(allocationCount() - before, 0);
}

TEST(Session, KeepsOnlyPackedWeightsAndOneArena) {
  const Model model = parseModel(R"(method main(%x: f32[64,512]) {
    %a = Linear(%x, f32[512,512] random(1))
    %b = Sin(%a)
    %c = Reshape(%b, i64[1] -1)
    %d = Cos(%c)
    %e = Tan(%d)
    return y: %e })");
  constexpr size_t kWeights = 512 * 512 * 4;
  constexpr size_t kValue = 64 * 512 * 4;
  const auto before = static_cast<size_t>(mallinfo().uordblks);
  const Session session(writeNfm(model));
  EXPECT_LT(static_cast<size_t>(mallinfo().uordblks) - before, 1.1 * (kWeights + 2 * kValue));
  EXPECT_NEAR(session.memory().weights, kWeights, 4096);
  EXPECT_NEAR(session.memory().activations, 2 * kValue, 4096);
}

TEST(Session, ProfilesInSourceNames) {
  const auto session = sessionOf(R"(method main(%x: f32[2,5,5,3]) {
    %c = Conv(%x, f32[4,2,2,3] random(1)) from "conv", "norm"
    %y = Silu(%c) from "act"
    return y: %y })");
  const std::vector<StepProfile> steps = session->profile(feedList({{"x", tensor("f32[2,5,5,3] 1")}}), 3);
  ASSERT_EQ(steps.size(), 1);
  EXPECT_EQ(steps[0].op, "Conv+Silu");
  EXPECT_THAT(steps[0].sources, ElementsAre("conv", "norm", "act"));
  EXPECT_EQ(steps[0].multiplyAdds, 2 * 4 * 4 * 4 * 2 * 2 * 3);
}

}  // namespace
}  // namespace netfold::testing
