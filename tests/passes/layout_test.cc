
#include "ir/verifier.h"
#include "ops/movement.h"
#include "passes/passes.h"
#include "rewrite/pass_manager.h"
#include "support/ir.h"

namespace netfold {
namespace {

using namespace testing;

/// Runs the pass, and checks that the answer holds and that a second run finds nothing to do.
Model laidOut(std::string_view text) {
  const Model before = parseModel(text);
  Model after = before.clone();
  runPasses(after, std::vector{layoutPass()});
  verify(after);
  const Feeds feeds = randomFeeds(before, 1, 4);
  EXPECT_TRUE(agree(interpret(before, feeds), interpret(after, feeds), 120));
  EXPECT_TRUE(runPasses(after, std::vector{layoutPass()})[0].remarks.empty());
  return after;
}

size_t transposesIn(const Model& model) {
  const std::vector<Node*> nodes = model.method().graph->nodes();
  return std::count_if(nodes.begin(), nodes.end(), [](const Node* node) { return node->is(ops::Transpose); });
}

/// Channels-last in and out, with `body` turning %first into %done in the channels-first layout.
std::string between(std::string_view body, std::string_view input = "f32[2,4,5,6]") {
  return concat("method main(%x: ", input, ") { %first = Transpose(%x) {perm=[0,3,1,2]}\n", body,
                "\n%y = Transpose(%done) {perm=[0,2,3,1]}  return %y }");
}

TEST(Layout, CancelsAroundElementwiseOperatorsAndMovesTheirConstants) {
  EXPECT_EQ(
      canonical(laidOut(between("%r = Relu(%first)  %done = Mul(%r, f32[6,1,1] [1,2,3,4,5,6])"))),
      canonical(
          "method main(%x: f32[2,4,5,6]) { %r = Relu(%x)  %y = Mul(%r, f32[1,1,1,6] [1,2,3,4,5,6])  return %y }"));
}

TEST(Layout, TellsEachOperatorOfItsNewAxes) {
  for (const char* body : {
           "%done = Concat(%first, %first) {axis=-3}",
           "%a, %b = Split(%first) {axis=1, parts=2}  %done = Sub(%a, %b)",
           "%done = Slice(%first, i64[2] [1,-1], i64[2] [5,0], i64[2] [1,-1], i64[2] [2,-1])",
           "%done = Pad(%first, i64[8] [0,1,2,0,0,0,1,3]) {mode=reflect}",
           "%done = Resize(%first, f32[4] [1,1,2,1.5]) {mode=linear}",
           "%done = Tile(%first, i64[4] [1,2,1,3])",
           "%done = Softmax(%first) {axis=1}",
           "%done = Gather(%first, i64[2] [5,0]) {axis=1}",
           "%done = ArgMax(%first) {axis=1}",
           "%m = ReduceMean(%first, i64[2] [2,3])  %done = Mul(%first, %m)",
           "%k = const f32[6] random(1, 1, 2)  %done = BatchNormalization(%first, %k, %k, %k, %k) {axis=1}",
           "%q = Quantize(%first) as i8<0.1>  %done = Dequantize(%q)",
           "%s = Shape(%first)  %t = Mul(%s, i64[4] [1,1,2,2])  %done = Resize(%first, %t)",
       }) {
    EXPECT_EQ(transposesIn(laidOut(between(body))), 0U) << body;
    EXPECT_EQ(transposesIn(laidOut(between(body, "f32[n,h,w,6]"))), 0U) << body;
  }
}

TEST(Layout, GlobalPoolingNeedsNoTranspose) {
  for (const char* tail : {"%y = ReduceMean(%t, i64[2] [2,3]) {keep_dims=0}",
                           "%m = ReduceMean(%t, i64[2] [2,3])  %y = Flatten(%m) {axis=1}"}) {
    const Model model =
        laidOut(concat("method main(%x: f32[n,4,5,6]) { %t = Transpose(%x) {perm=[0,3,1,2]} ", tail, " return %y }"));
    EXPECT_EQ(transposesIn(model), 0U) << tail;
  }
}

TEST(Layout, CrossesReshapesThatKeepAxesTogether) {
  EXPECT_EQ(canonical(laidOut(R"(method main(%x: f32[n,4,5,6]) {
              %t = Transpose(%x) {perm=[0,3,1,2]}
              %r = Reshape(%t, i64[3] [0,6,20])
              %y = Transpose(%r) {perm=[0,2,1]}
              return %y })")),
            canonical("method main(%x: f32[n,4,5,6]) { %y = Reshape(%x, i64[3] [0,20,6])  return %y }"));
}

TEST(Layout, AChannelShuffleKeepsOneTranspose) {
  const Model model = laidOut(between(R"(
    %groups = Reshape(%first, i64[5] [2,2,3,4,5])
    %swapped = Transpose(%groups) {perm=[0,2,1,3,4]}
    %shuffled = Reshape(%swapped, i64[4] [2,6,4,5])
    %done = Relu(%shuffled))"));
  EXPECT_EQ(transposesIn(model), 1U);
}

TEST(Layout, LeavesAReshapeThatMixesTheAxes) {
  const std::string text = R"(method main(%x: f32[2,4,5,6]) {
    %t = Transpose(%x) {perm=[0,3,1,2]}
    %y = Flatten(%t) {axis=1}
    return %y })";
  EXPECT_EQ(canonical(laidOut(text)), canonical(text));
}

TEST(Layout, DeclinesToMakeTwoTransposesOfOne) {
  const std::string text = R"(method main(%x: f32[2,3], %z: f32[3,2]) {
    %t = Transpose(%x) {perm=[1,0]}
    %y = Add(%t, %z)
    return %y })";
  EXPECT_EQ(canonical(laidOut(text)), canonical(text));
}

TEST(Layout, LeavesATransposeThatRounds) {
  const std::string text = R"(method main(%x: f32[2,3]) {
    %t = Transpose(%x) {perm=[1,0]} as i8<0.5>
    %y = Transpose(%t) {perm=[1,0]}
    return %y })";
  EXPECT_EQ(canonical(laidOut(text)), canonical(text));
}

TEST(Layout, BringsNeighboursNextToAConvolution) {
  EXPECT_EQ(canonical(laidOut(R"(method main(%x: f32[1,3,4,5]) {
              %p = Pad(%x, i64[8] [0,0,1,2,0,0,3,4])
              %t = Transpose(%p) {perm=[0,2,3,1]}
              %c = Conv(%t, f32[2,1,1,3] [1,2,3,4,5,6])
              %u = Transpose(%c) {perm=[0,3,1,2]}
              %r = Relu(%u)
              %a = Neg(%r)
              %b = Exp(%r)
              return %a, %b })")),
            canonical(R"(method main(%x: f32[1,3,4,5]) {
              %t = Transpose(%x) {perm=[0,2,3,1]}
              %p = Pad(%t, i64[8] [0,1,2,0,0,3,4,0])
              %c = Conv(%p, f32[2,1,1,3] [1,2,3,4,5,6])
              %r = Relu(%c)
              %u = Transpose(%r) {perm=[0,3,1,2]}
              %a = Neg(%u)
              %b = Exp(%u)
              return %a, %b })"));
}

}  // namespace
}  // namespace netfold
