// Attention with a past: its kernel against the reference, and a cache inside a session against one passed by hand.
#include "base/encoding.h"
#include "ops/indexing.h"
#include "runtime/allocations.h"
#include "runtime/harness.h"
#include "runtime/state.h"

namespace netfold::testing {
namespace {

TEST(CachedAttention, MatchesTheReferenceForFewQueriesAndForMany) {
  for (const std::string size : {"8", "5"}) {
    for (const std::string queries : {"1", "2", "n"}) {
      for (const std::string mask : {"", ", f32[] 0.5", ", %mask"}) {
        const auto heads = [&](int count, const std::string& length) {
          return concat("f32[2,", count, ",", length, ",", size, "]");
        };
        EXPECT_TRUE(matchesReference(
            concat("method main(%q: ", heads(6, queries), ", %k: ", heads(2, queries), ", %v: ", heads(2, queries),
                   ", %pk: ", heads(2, "n"), ", %pv: ", heads(2, "n"), R"() {
                     %all = Concat(%pk, %k) {axis=2}
                     %column = ReduceMean(%all, i64[2] [1,3])
                     %mask = Transpose(%column) {perm=[0,1,3,2]}
                     %y, %nk, %nv = CachedAttention(%q, %k, %v, %pk, %pv)",
                   mask, ") {scale=0.4} return y: %y, k: %nk, v: %nv }"),
            {"attention-cached-f32", 100, {3, 1, 37}}));
      }
    }
  }
}

TEST(CachedAttention, MatchesTheReferenceWhenCausal) {
  // The second sample is shorter, and the present has room to spare.
  for (const auto& [count, past, lasts] :
       {std::tuple(45, 0, "44,30"), {1, 9, "9,4"}, {2, 9, "10,3"}, {40, 7, "46,41"}}) {
    for (const std::string attributes : {"scale=0.3", "window=5", "softcap=1.5"}) {
      const auto heads = [](int number, int length) { return concat("f32[2,", number, ",", length, ",12]"); };
      EXPECT_TRUE(matchesReference(
          concat("method main(%q: ", heads(6, count), ", %k: ", heads(2, count), ", %v: ", heads(2, count),
                 ", %pk: ", heads(2, past), ", %pv: ", heads(2, past), ", %mask: f32[1,6,", count, ",48]) {",
                 "%y, %nk, %nv = CachedAttention(%q, %k, %v, %pk, %pv, %mask, i32[2] [", lasts, "], i32[] 50) {",
                 attributes, "} return y: %y, k: %nk, v: %nv }"),
          {"attention-cached-f32"}));
    }
  }
}

/// A decoder of one layer that counts its positions from a mask, as onnxruntime-genai's do. `extra` may add an output.
std::string decoderOf(std::string_view extra = "") {
  return concat(R"(method main(%ids: i64[batch,count], %mask: i64[batch,total],
                               %past_k: f32[batch,2,past,8], %past_v: f32[batch,2,past,8]) {
    %table = const f32[11,64] random(1)
    %x = Gather(%table, %ids)
    %rows = Reshape(%x, i64[4] [0,0,8,8])
    %heads = Transpose(%rows) {perm=[0,2,1,3]}
    %q, %k, %v = Split(%heads, i64[3] [4,2,2]) {axis=1, parts=3}
    %ends = ReduceSum(%mask, i64[1] 1) {keep_dims=false}
    %lasts = Sub(%ends, i64[] 1)
    %total = Shape(%mask) {start=1}
    %a, %present_k, %present_v = CachedAttention(%q, %k, %v, %past_k, %past_v, f32[] 0, %lasts, %total)
    %back = Transpose(%a) {perm=[0,2,1,3]}
    %merged = Reshape(%back, i64[3] [0,0,32])
    %head = Linear(%merged, f32[11,32] random(2))
    %logits = Tanh(%head)
    return logits: %logits, present_k: %present_k, present_v: %present_v)",
                extra, "}");
}

Feeds tokensAt(int64_t past, int64_t count, int64_t batch = 1) {
  return {{"ids", tensor(concat("i64[", batch, ",", count, "] random(", past + 1, ", 0, 10)"))},
          {"mask", tensor(concat("i64[", batch, ",", past + count, "] 1"))}};
}

struct Decoder {
  explicit Decoder(const std::string& text, int64_t capacity, const SessionOptions& options = {})
      : session(sessionOf(text, options)), keeper(*session) {
    keeper.keep("past_k", "present_k");
    keeper.keep("past_v", "present_v");
    keeper.keepCache(std::vector<std::string>{"past_k", "past_v", "mask"}, capacity);
  }
  Tensor logitsFor(const Feeds& feeds) { return decoded(Tensor::borrow(keeper.run(feedList(feeds))[0])); }

  std::unique_ptr<Session> session;
  StateKeeper keeper;
};

TEST(Cache, GivesWhatAPastThatIsPassedByHandGives) {
  // Something else reads the second model's past, which must therefore be dense.
  for (const std::string& text : {decoderOf(), decoderOf(", old: %past_k")}) {
    const Model model = parseModel(text);
    Decoder decoder(text, 40, {.threads = 2});
    for (const int64_t batch : {1, 2}) {
      std::vector<Tensor> before(3, tensor(concat("f32[", batch, ",2,0,8] 0")));
      for (const int64_t count : {5, 1, 1, 12, 1, 20}) {
        Feeds feeds = tokensAt(before[1].shape()[2], count, batch);
        const Tensor logits = decoder.logitsFor(feeds);
        feeds.insert({{"past_k", before[1]}, {"past_v", before[2]}});
        before = interpret(model, feeds);
        EXPECT_TRUE(agree({before[0]}, {logits}, 100)) << batch << " by " << count;
      }
      decoder.keeper.reset();
    }
  }
}

TEST(Cache, TakesATokenWithoutAllocating) {
  Decoder decoder(decoderOf(), 300);
  decoder.logitsFor(tokensAt(0, 3));
  decoder.logitsFor(tokensAt(3, 1));
  for (int64_t past = 4; past < 300; ++past) {
    const Feeds feeds = tokensAt(past, 1);
    std::vector<Feed> list = feedList(feeds);
    for (Feed& feed : list) feed.isPadded = true;
    const size_t before = allocationCount();
    decoder.keeper.run(list);
    ASSERT_EQ(allocationCount() - before, 0) << past;
  }
}

TEST(Cache, RefusesWhatDoesNotFitAndGoesOn) {
  Decoder decoder(decoderOf(), 6);
  Decoder undisturbed(decoderOf(), 6);
  for (Decoder* each : {&decoder, &undisturbed}) each->logitsFor(tokensAt(0, 4));
  EXPECT_TRUE(failsWith(ErrorCode::LimitExceeded, "context of 6", [&] { decoder.logitsFor(tokensAt(4, 3)); }));
  EXPECT_TRUE(failsWith(ErrorCode::InvalidInput, "after a past of 4", [&] { decoder.logitsFor(tokensAt(5, 1)); }));
  EXPECT_TRUE(failsWith(ErrorCode::InvalidInput, "batch", [&] { decoder.logitsFor(tokensAt(4, 1, 2)); }));
  EXPECT_TRUE(decoder.logitsFor(tokensAt(4, 2)) == undisturbed.logitsFor(tokensAt(4, 2)));
}

TEST(LastPosition, IsAllThatTheHeadComputes) {
  Decoder all(decoderOf(), 9);
  Decoder last(decoderOf(), 9, {.lastPositionOnly = true});
  const Feeds feeds = tokensAt(0, 7, 2);
  for (const StepProfile& step : last.keeper.profile(feedList(feeds), 1)) {
    if (step.op.starts_with("Linear")) EXPECT_EQ(step.multiplyAdds, 2 * 11 * 32);
  }
  const std::vector<Tensor> operands{all.logitsFor(feeds), tensor("i64[1] 6")};
  EXPECT_TRUE(agree(evaluate(ops::Gather({1}), operands), {last.logitsFor(feeds)}, 100));
}

TEST(LastPosition, IsPickedFromLogitsThatNoLayerGives) {
  const auto session = sessionOf(R"(method main(%go: bool[], %x: f32[1,n,2]) {
    %y = If(%go, %x) region(%a: f32[1,n,2]) { %s = CumSum(%a, i64[] 1) return %s } region(%b: f32[1,n,2]) { return %b }
    return y: %y })",
                                 {.lastPositionOnly = true});
  const Tensor x = tensor("f32[1,2,2] [1,2,3,4]");
  EXPECT_TRUE(run(*session, {{"go", tensor("bool[] 1")}, {"x", x}})[0] == tensor("f32[1,1,2] [4,6]"));
  EXPECT_TRUE(run(*session, {{"go", tensor("bool[] 0")}, {"x", x}})[0] == tensor("f32[1,1,2] [3,4]"));
  EXPECT_TRUE(failsWith(ErrorCode::InvalidArgument, "no logits",
                        [] { sessionOf("method main(%x: f32[2]) { return y: %x }", {.lastPositionOnly = true}); }));
}

}  // namespace
}  // namespace netfold::testing
