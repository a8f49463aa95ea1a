#include "pipeline/summary.h"

#include "support/ir.h"

namespace netfold {
namespace {

TEST(Summary, CountsSharedWeightsOnceAndEachUseOfThem) {
  const Model model = parseModel(R"(method main(%x: f32[1,8,8,4]) {
    %w = const f32[4,3,3,4] random(1)
    %a = Conv(%x, %w)
    %b = Conv(%a, %w)
    return %b })");
  const Summary summary = summarize(*model.method().graph);
  EXPECT_EQ(summary.totals.parameters, 144U);
  EXPECT_EQ(summary.totals.weightBytes, 576U);
  EXPECT_EQ(summary.totals.multiplyAdds, (6 * 6 + 4 * 4) * 144);
  EXPECT_TRUE(summary.totals.multiplyAddsExact);
  EXPECT_EQ(summary.nodes[1].operands, (Ids{summary.nodes[0].results[0], summary.nodes[0].operands[1]}));
  EXPECT_TRUE(summary.nodes[1].prepacked);
}

TEST(Summary, TakesADynamicSizeAsOne) {
  const Model model = parseModel("method main(%x: f32[batch,5], %w: f32[3,5]) { %y = Linear(%x, %w) return %y }");
  const Summary summary = summarize(*model.method().graph);
  EXPECT_EQ(summary.totals.multiplyAdds, 15);
  EXPECT_FALSE(summary.totals.multiplyAddsExact);
  EXPECT_FALSE(summary.nodes[0].prepacked);
}

TEST(Summary, TakesNoTableOfAnglesForALayer) {
  const Model model = parseModel(R"(method main(%ids: i64[5], %positions: i64[5]) {
    %words = const f32[64,16] random(1)
    %angles = const f32[64,16] random(2)
    %x = Gather(%words, %ids)
    %turn = Gather(%angles, %positions)
    %y = Rotary(%x, %turn, %turn) {width=16}
    return %y })");
  const Summary summary = summarize(*model.method().graph);
  EXPECT_EQ(summary.nodes[0].precision, quant::Precision::Float);
  EXPECT_FALSE(summary.nodes[1].precision);
}

TEST(Summary, ListsTheNodesOfRegionsAfterTheirOwner) {
  const Model model = parseModel(R"(method main(%c: bool[], %x: f32[2,2]) {
    %y = If(%c, %x) region (%v: f32[2,2]) { return %v } region (%v: f32[2,2]) { %m = MatMul(%v, %v) return %m }
    %z = Add(%y, %x)
    return %z })");
  const Summary summary = summarize(*model.method().graph);
  EXPECT_EQ(summary.totals.operators, (std::map<std::string, size_t>{{"Add", 1}, {"If", 1}, {"MatMul", 1}}));
  EXPECT_EQ(summary.graph.nodes, (Ids{0, 2}));
  EXPECT_EQ(summary.nodes[0].regions[1].nodes, Ids{1});
  EXPECT_EQ(summary.nodes[0].regions[1].outputs, summary.nodes[1].results);
  EXPECT_EQ(summary.nodes[1].parent, 0U);
  EXPECT_EQ(summary.totals.multiplyAdds, 8);
  EXPECT_FALSE(summary.totals.multiplyAddsExact);
}

}  // namespace
}  // namespace netfold
