// What the methods and the sessions of one loaded file share, and what each session keeps to itself.
#include "runtime/loaded_file.h"

#include <malloc.h>

#include "runtime/harness.h"

namespace netfold::testing {
namespace {

std::shared_ptr<LoadedFile> load(const Model& model, const std::vector<std::string>& methods) {
  return std::make_shared<LoadedFile>(NfmFile(model).roundTrip(), methods, SessionOptions{});
}

size_t bytesInUse() { return static_cast<size_t>(mallinfo().uordblks); }

struct Layer {
  std::string input;
  std::string node;
  std::string kernel;
};

TEST(LoadedFile, HoldsWeightsThatTwoMethodsShareOnceOnEveryKernel) {
  const std::vector<Layer> layers{
      {"f32[n,64]", "Linear(%x, f32[48,64] random(1))", "gemm-f32"},
      {"f32[n,64]", "Linear(%x, f16[48,64] random(1))", "gemm-f32"},
      {"f32[n,64]", "MatMul(%x, f32[64,48] random(1))", "gemm-f32"},
      {"f32[n,64]", "Linear(%x, i8<0.01>[48,64] random(1)) {dynamic_int8=true}", "packed-dynamic-i8"},
      {"f32[1,n,n,16]", "Conv(%x, f32[16,3,3,16] random(1))", "winograd"},
      {"f32[1,n,n,16]", "Conv(%x, f32[16,3,3,1] random(1)) {groups=16}", "depthwise-f32"},
      {"f32[1,n,n,16]", "Conv(%x, f32[16,3,3,8] random(1)) {groups=2}", "xnnpack-conv-f32"},
      {"f32[1,n,n,8]", "ConvTranspose(%x, f32[8,3,3,8] random(1)) {strides=[2,2]}", "xnnpack-deconv-f32"},
      {"f32[n,64]", "Mul(%x, f32[64] random(1))", "elementwise"},
  };
  for (const Layer& layer : layers) {
    SCOPED_TRACE(layer.node);
    const std::string body = concat("(%x: ", layer.input, ") { %y = ", layer.node, " return y: %y }\n");
    const Model model = parseModel(concat("method main", body, "method other", body));
    const auto file = load(model, {"main", "other"});
    const size_t alone = Session(writeNfm(model)).memory().weights;
    EXPECT_GT(alone, 0);
    for (const char* method : {"main", "other"}) {
      Session session(file, {.method = method});
      const Feeds feeds = randomFeeds(model, 1, 6);
      EXPECT_EQ(session.memory().weights, alone);
      EXPECT_THAT(stepsOf(session, feeds), ::testing::HasSubstr(layer.kernel));
      // Dynamic int8 rounds its input.
      const double decibels = layer.kernel.ends_with("dynamic-i8") ? 35 : 100;
      EXPECT_TRUE(agree(interpret(model, feeds), run(session, feeds), decibels));
    }
  }
}

TEST(LoadedFile, FreesTheSourcesAndMakesMoreSessionsWithoutThem) {
  const std::string body = "(%x: f32[1,512]) { %y = Linear(%x, f32[512,512] random(1)) return y: %y }\n";
  const Model model = parseModel(concat("method main", body, "method other", body));
  const size_t before = bytesInUse();
  const auto file = load(model, {"main", "other"});
  const Session first(file, {});
  const Session second(file, {});
  const Session third(file, {.method = "other"});
  EXPECT_LT(bytesInUse() - before, 1.1 * 512 * 512 * 4);
}

TEST(LoadedFile, HoldsWeightsThatBothBranchesCaptureOnce) {
  const Model model = parseModel(R"(method main(%go: bool[], %x: f32[2,64]) {
    %y = If(%go, %x, f32[64,64] random(1))
      region(%a: f32[2,64], %w: f32[64,64]) { %l = Linear(%a, %w) return %l }
      region(%b: f32[2,64], %v: f32[64,64]) { %m = Linear(%b, %v) %n = Tanh(%m) return %n }
    return y: %y })");
  Session session(writeNfm(model));
  EXPECT_EQ(session.memory().weights, 64 * 64 * 4);
  for (const char* go : {"bool[] 1", "bool[] 0"}) {
    const Feeds feeds{{"go", tensor(go)}, {"x", tensor("f32[2,64] random(2)")}};
    EXPECT_TRUE(agree(interpret(model, feeds), run(session, feeds), 100));
  }
}

TEST(LoadedFile, LetsSessionsOfOneMethodTakeTurnsOnDifferentShapes) {
  const Model model = parseModel(R"(method main(%x: f32[1,n,n,4]) {
    %c = Conv(%x, f32[4,3,3,2] random(1)) {groups=2}
    %p = MaxPool(%c) {kernel=[2,2]}
    %y = Loop(i64[] 2, bool[] 1, %p) {carried=1} region(%i: i64[], %go: bool[], %v: f32[1,?,?,4]) {
      %next = Conv(%v, f32[4,1,1,4] random(2))
      return %go, %next
    }
    %z = Softmax(%y) {axis=3}
    return z: %z })");
  const auto file = load(model, {""});
  Session small(file, {});
  Session large(file, {});
  for (uint64_t seed = 1; seed <= 3; ++seed) {
    const Feeds few = randomFeeds(model, seed, 5);
    const Feeds many = randomFeeds(model, seed, 11);
    const TensorView earlier = small.run(feedList(few))[0];
    EXPECT_TRUE(agree(interpret(model, many), run(large, many), 100));
    EXPECT_TRUE(agree(interpret(model, few), {Tensor::borrow(earlier)}, 100));
  }
}

TEST(LoadedFile, GivesEachSessionItsOwnDraws) {
  const auto file =
      load(parseModel("method main(%x: f32[8]) { %s = Shape(%x) %y = RandomUniform(%s) return y: %y }"), {""});
  Session first(file, {});
  Session second(file, {});
  const Feeds feeds{{"x", tensor("f32[8] 0")}};
  const Tensor firstDraw = run(first, feeds)[0];
  EXPECT_NE(run(first, feeds)[0], firstDraw);
  EXPECT_EQ(run(second, feeds)[0], firstDraw);
}

TEST(LoadedFile, RefusesAMethodThatItDidNotLoad) {
  const auto file =
      load(parseModel("method main(%x: f32[]) { return y: %x } method other(%x: f32[]) { return y: %x }"), {"other"});
  EXPECT_TRUE(failsWith(ErrorCode::InvalidArgument, R"("main" is not loaded)", [&] { Session(file, {}); }));
}

}  // namespace
}  // namespace netfold::testing
