#include <algorithm>

#include "quant/observe/tokens.h"
#include "quant/transform/gram_matrix.h"
#include "quantizing.h"

namespace netfold::quant {
namespace {

TEST(GramMatrix, SumsAndFactorizesAtAnySize) {
  for (const size_t size : {1U, 7U, 48U, 49U, 131U}) {
    constexpr size_t kCount = 300;
    const size_t stride = size + 3;
    Random random(size);
    Floats vectors(kCount * stride);
    for (float& element : vectors) element = static_cast<float>(random.integer(-9, 9));
    GramMatrix sums(size);
    sums.add(vectors.data(), stride, kCount);
    GramMatrix factor = sums;
    ASSERT_TRUE(factor.factorize());
    for (size_t i = 0; i < size; ++i) {
      for (size_t j = i; j < size; ++j) {
        double sum = 0;
        for (size_t k = 0; k < kCount; ++k) sum += vectors[k * stride + i] * vectors[k * stride + j];
        double product = 0;
        for (size_t k = 0; k <= i; ++k) product += static_cast<double>(factor[k][i]) * factor[k][j];
        ASSERT_EQ(sums[i][j], sum) << size << ": " << i << ", " << j;
        ASSERT_NEAR(product, sum, 0.02) << size << ": " << i << ", " << j;
      }
    }
  }
}

TEST(GramMatrix, RefusesToFactorizeZerosOrANaN) {
  for (const float element : {0.0F, NAN}) {
    GramMatrix matrix(1);
    matrix.add(&element, 1, 1);
    EXPECT_FALSE(matrix.factorize());
  }
}

TEST(Int4, GivesEachBlocksLargestWeightTheLowestLevel) {
  Floats weights(96, 0.25F);
  weights[3] = 2;
  weights[40] = -1;
  std::fill(weights.begin() + 64, weights.end(), 0.0F);
  const Model model =
      parseModel("method main(%x: f32[2,96]) { %y = Linear(%x, f32[1,96] 0) from \"layer\" return y: %y }");
  Graph& graph = *model.method().graph;
  graph.redirect({graph.firstNode(), 1}, graph.addConstant(Tensor::of({1, 96}, weights)));

  const Model small = quantize(model, {.mode = Mode::Int4}, 0).model;
  const Tensor& rounded = *nodeFrom(small, "layer").operand(1)->constant();
  EXPECT_EQ(rounded.type().quantization()->scales[0], -0.25F);
  EXPECT_EQ(rounded.type().quantization()->scales[1], 0.125F);
  EXPECT_EQ(toFloats(rounded), weights);
}

TEST(Int4, LeavesToInt8WhatBlocksCannotHold) {
  const Model model = parseModel(R"(method main(%x: f32[4,32], %z: f32[4,40]) {
    %a = Linear(%x, f32[8,32] random(1, -1e-7, 1e-7)) from "tiny"
    %b = Linear(%x, f32[8,32] random(2, -1e7, 1e7)) from "huge"
    %c = Linear(%z, f32[8,40] random(3)) from "ragged"
    %d = Linear(%x, f32[8,32] random(4)) from "usual"
    return a: %a, b: %b, c: %c, d: %d
  })");
  const Quantized result = quantize(model, {.mode = Mode::Int4, .fallback = false});
  for (const char* name : {"tiny", "huge", "ragged"}) EXPECT_EQ(layerFrom(result, name).precision, Precision::Dynamic);
  EXPECT_EQ(layerFrom(result, "usual").precision, Precision::Int4);
  EXPECT_GT(decibelsKept(model, result.model), 40);
}

TEST(Int4, CompensatesEveryKindOfLayerIfThereAreSamples) {
  for (const std::string_view layer :
       {"Linear(%a, f32[20,64] random(2))", "Conv(%a, f32[20,3,3,64] random(2)) {pads=[1,1,1,1]}",
        "Conv(%a, f32[20,1,1,32] random(2)) {groups=2}"}) {
    // The layer's 64 inputs are mixed from four, so nearly all of its error can be cancelled.
    const Model model =
        parseModel(concat("method main(%x: f32[1,12,12,4]) { %a = Linear(%x, f32[64,4] random(1)) from \"mix\"\n",
                          "%y = ", layer, " return y: %y }"));
    Options options{.mode = Mode::Int4, .modules = {{"mix", {.precision = Precision::Float}}}, .fallback = false};
    const double compensated = decibelsKept(model, quantize(model, options).model);
    options.rounding = WeightRounding::Nearest;
    EXPECT_GT(compensated, decibelsKept(model, quantize(model, options).model) + 6) << layer;
  }
}

TEST(Int4, CompensatesALayerThatReadsAnInput) {
  const Model model = parseModel("method main(%x: f32[8,32]) { %y = Linear(%x, f32[16,32] random(1)) return y: %y }");
  std::vector<Feeds> samples = samplesFor(model, 48);
  for (Feeds& feeds : samples) {
    for (float& element : feeds.at("x").mutableElements<float>()) element += 10;
  }
  const Options options{.mode = Mode::Int4, .fallback = false};
  const std::vector<Feeds> others(samples.end() - 8, samples.end());
  samples.resize(40);
  EXPECT_GT(decibelsKept(model, quantize(model, options, samples).model, others),
            decibelsKept(model, quantize(model, options, 0).model, others) + 6);
}

TEST(Int4, KeepsATiedTableOnceAndInEightBits) {
  const Model model = parseModel(R"(method main(%ids: i64[1,6]) {
    %e = Gather(f32[64,32] random(1), %ids) from "table"
    %h = Linear(%e, f32[32,32] random(2)) from "body"
    %y = Linear(%h, f32[64,32] random(1)) from "head"
    return y: %y
  })");
  const std::vector<Node*> nodes = model.method().graph->nodes();
  model.method().graph->redirect({nodes[2], 1}, nodes[0]->operand(0));
  for (const bool fallback : {true, false}) {
    const Model small = quantize(model, {.mode = Mode::Int4, .fallback = fallback}).model;
    EXPECT_EQ(nodeFrom(small, "table").operand(0), nodeFrom(small, "head").operand(1));
    EXPECT_EQ(nodeFrom(small, "table").operand(0)->dtype(), fallback ? DType::Int8 : DType::Int4);
  }
}

TEST(Tokens, AreCutOnlyWhereTheModelTakesFewer) {
  const Feeds feeds{{"ids", Tensor::of<int64_t>({2, 3}, {1, 2, 3, 4, 5, 6})}};
  const auto cutFor = [&](std::string_view type) {
    const Model model = parseModel(concat("method main(%ids: ", type, ") { return y: %ids }"));
    return toInts(firstTokensOf({feeds}, 4, *model.method().graph).feeds.at("ids"));
  };
  EXPECT_EQ(cutFor("i64[batch,length]"), (Ints{1, 2, 4, 5}));
  EXPECT_EQ(cutFor("i64[batch,3]"), (Ints{1, 2, 3, 4, 5, 6}));
}

TEST(Tokens, AreDrawnEvenly) {
  Samples samples;
  for (int i = 0; i < 9; ++i) samples.push_back({{{"ids", Tensor(DType::Int64, {1, 10})}}, concat(i)});
  std::string tags;
  for (const TaggedSample& sample : drawTokens(samples, 30)) tags += sample.tag;
  EXPECT_EQ(tags, "036");
  EXPECT_EQ(drawTokens(samples, 1000).size(), 9U);
}

}  // namespace
}  // namespace netfold::quant
