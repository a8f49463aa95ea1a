// Every fast step but the filters, against the reference kernels.
#include <cmath>

#include "base/encoding.h"
#include "ir/op_facts.h"
#include "ops/registry.h"
#include "runtime/harness.h"

namespace netfold::testing {
namespace {

/// One node, whose inputs are named %x, %b and %c.
std::string model(const std::vector<std::string>& inputs, const std::string& node) {
  std::vector<std::string> declared;
  for (const std::string& input : inputs) declared.push_back(concat("%", "xbc"[declared.size()], ": ", input));
  return concat("method main(", join(declared), ") { %y = ", node, "\n return y: %y }");
}

/// Every activation in the table of facts, and the other functions that have a vector kernel.
std::vector<std::string> functions() {
  std::vector<std::string> nodes{"Elu(%x) {alpha=0.7}",
                                 "LeakyRelu(%x) {alpha=0.1}",
                                 "Clip(%x) {min=-1, max=0.5}",
                                 "HardSigmoid(%x) {alpha=0.4, beta=0.3}",
                                 "Gelu(%x) {approximate=true}",
                                 "Pow(%x, f32[] 2)",
                                 "Pow(%x, f32[] 3)"};
  for (const char* name : {"Abs", "Neg", "Sqrt", "Reciprocal", "Floor", "Ceil", "Round", "Exp", "Erf", "Sin", "Cos"})
    nodes.push_back(concat(name, "(%x)"));
  for (const OpDef* def : ops::all()) {
    if ((factsOf(*def).flags & kActivation) != 0) nodes.push_back(concat(def->name, "(%x)"));
  }
  return nodes;
}

TEST(Elementwise, SinesOfLargeAnglesKeepTheirPrecision) {
  for (const char* node : {"Sin(%x)", "Cos(%x)"}) {
    const Model parsed = parseModel(model({"f32[n]"}, node));
    Session session(writeNfm(parsed));
    for (const char* values : {"f32[9999] random(1, -9000, 9000)", "f32[999] random(2, -1e7, 1e7)"}) {
      const Feeds feeds{{"x", tensor(values)}};
      EXPECT_TRUE(agree(interpret(parsed, feeds), run(session, feeds), 135)) << node << " on " << values;
    }
  }
}

TEST(Elementwise, FunctionsKeepTheirPrecisionAtEveryMagnitude) {
  for (const std::string& node : functions()) {
    EXPECT_TRUE(matchesReference(model({"f32[n,7]"}, node), {"elementwise", 125, {1, 2500}}));
    const Model parsed = parseModel(model({"f32[n]"}, node));
    Session session(writeNfm(parsed));
    for (const std::string values : {"f32[99] random(1, -1e-6, 1e-6)", "f32[999] random(2, -9, 9)",
                                     "f32[99] random(3, -80, 80)", "f32[7] [nan, inf, -inf, 0, 1e10, -1e10, -200]"}) {
      const Feeds feeds{{"x", tensor(values)}};
      EXPECT_TRUE(agree(interpret(parsed, feeds), run(session, feeds), 120)) << node << " on " << values;
    }
  }
}

TEST(Elementwise, BroadcastsEitherOperand) {
  for (const std::string op : {"Add", "Sub", "Mul", "Div", "Min", "Max"}) {
    for (const std::string other : {"", "5", "n,1", "2,1,1,5", "3,1,1", "2,3,n,5", "4,1,1,1,1"}) {
      const Check check{"elementwise", 130, {1, 601, 0, 2}};
      EXPECT_TRUE(matchesReference(model({"f32[2,3,n,5]", "f32[" + other + "]"}, op + "(%x, %b) {min=-1}"), check));
      EXPECT_TRUE(matchesReference(model({"f32[2,3,n,5]", "f32[" + other + "]"}, op + "(%b, %x)"), check));
    }
  }
  EXPECT_TRUE(matchesReference(model({"f32[n,5]"}, "PRelu(%x, f32[5] random(1))"), {"elementwise"}));
}

TEST(Elementwise, ComputesOnQuantizedBytes) {
  const Check check{"elementwise", 130, {1, 77}};
  for (const std::string op : {"Add", "Sub", "Mul"}) {
    EXPECT_TRUE(matchesReference(
        model({"i8<0.02:5>[n,13]", "u8<0.013:99>[n,13]"}, op + "(%x, %b) {min=0} as i8<0.03:-100>"), check));
    EXPECT_TRUE(
        matchesReference(model({"i8<0.02:5>[n,13]"}, op + "(i8<0.01>[13] random(1), %x) as u8<0.00001:7>"), check));
    EXPECT_TRUE(matchesReference(model({"i8<0.02:5>[n,13]", "f16[n,1]"}, op + "(%x, %b)"), check));
  }
  EXPECT_TRUE(
      matchesReference(model({"f32[n,2]", "i8<axis=1, 0.1, 0.2>[n,2]"}, "Add(%x, %b)"), {"elementwise+convert"}));
}

TEST(Elementwise, UsesATableFromByteToByte) {
  for (const std::string node : {"Sigmoid(%x)", "Softplus(%x)", "Log(%x)", "Quantize(%x)", "Div(f32[1] 3, %x)"}) {
    EXPECT_TRUE(matchesReference(model({"u8<0.05:100>[n,13]"}, node + " as i8<0.02:-9>"), {"table-i8", 0, {1, 99}}));
  }
}

TEST(Elementwise, ConvertsExactly) {
  const auto check = [](const std::string& type, const std::string& node, const Tensor& input) {
    const Model parsed = parseModel(model({type + "[n]"}, node));
    Session session(writeNfm(parsed));
    EXPECT_TRUE(agree(interpret(parsed, {{"x", input}}), run(session, {{"x", input}}), INFINITY)) << node;
    EXPECT_THAT(stepsOf(session, {{"x", input}}), ::testing::EndsWith(":convert"));
  };
  Tensor halves(DType::Float16, {65536});
  for (size_t i = 0; i < halves.count(); ++i) halves.mutableElements<uint16_t>()[i] = static_cast<uint16_t>(i);
  check("f16", "Cast(%x) {to=float32}", halves);

  // Every float16, and every tie between two of them.
  Floats values = toFloats(halves);
  for (size_t i = 1; i < halves.count(); ++i) values.push_back(values[i - 1] / 2 + values[i] / 2);
  values.insert(values.end(), {65519, 65520, 1e30F, 1e-30F});
  check("f32", "Cast(%x) {to=float16}", Tensor::list(values));
  check("f32", "Quantize(%x) as i8<0.5:3>", Tensor::list(values));
  check("f32", "Quantize(%x) as u8<0.1:200>", Tensor::list(values));
  check("u8<0.1:200>", "Dequantize(%x)", tensor("u8<0.1:200>[999] random(1)"));
  check("u8", "Cast(%x) {to=float32}", tensor("u8[999] random(1)"));
  check("i8", "Cast(%x) {to=float16}", tensor("i8[999] random(1)"));
}

TEST(Epilogue, TakesOnlyWhatKeepsTheShape) {
  const auto check = [](const std::string& tail, const std::string& steps) {
    EXPECT_TRUE(
        matchesReference("method main(%x: f32[n,1], %b: f32[n,1], %c: f32[m,1]) { %a = Tan(%x)" + tail + "}", {steps}));
  };
  check("%r = Relu(%b) %s = Div(%a, %r) %y = Tanh(%s) return y: %y", "Tan:reference Relu+Div+Tanh:elementwise");
  check("%y = Sub(f32[1,1] 2, %a) return y: %y", "Tan+Sub:reference");
  check("%y = Add(%a, f32[4] random(1)) return y: %y", "Tan:reference Add:");
  check("%y = Add(%a, f32[1,1,1] 1) return y: %y", "Tan:reference Add:");
  check("%y = Add(%a, %c) return y: %y", "Tan:reference Add:");
  check("%y = Mul(%a, %a) return y: %y", "Tan:reference Mul:");
  check("%y = Relu(%a) return y: %y, a: %a", "Tan:reference Relu:");
}

TEST(Pooling, MatchesOnEveryWindow) {
  const std::vector<int64_t> sizes{7, 4, 12};
  for (const std::string window : {"kernel=[2,2], strides=[2,2]", "kernel=[3,3], strides=[2,2], pads=[1,1,1,1]",
                                   "kernel=[3,2], strides=[2,2], ceil_mode=true", "kernel=[4,4], padding=same_lower",
                                   "kernel=[3,4], strides=[3,2], padding=same_upper"}) {
    const std::string attributes = "(%x) {" + window + "}";
    EXPECT_TRUE(matchesReference(model({"f32[2,n,n,5]"}, "MaxPool" + attributes), {"xnnpack-maxpool-f32", 140, sizes}));
    EXPECT_TRUE(
        matchesReference(model({"f32[2,n,n,5]"}, "AveragePool" + attributes), {"xnnpack-avgpool-f32", 120, sizes}));
    for (const std::string type : {"i8<0.1:-3>", "u8<0.1:3>"}) {
      const std::vector<std::string> input{type + "[2,n,n,19]"};
      EXPECT_TRUE(
          matchesReference(model(input, "MaxPool" + attributes + " as " + type), {"xnnpack-maxpool-i8", 0, sizes}));
      EXPECT_TRUE(matchesReference(model(input, "AveragePool" + attributes + " as i8<0.0731>"),
                                   {"avgpool-f32+convert", 0, sizes}));
    }
  }
  for (const std::string window :
       {"kernel=[1,1], strides=[2,2]", "kernel=[2,2], strides=[3,3], ceil_mode=true", "kernel=[2,2], dilations=[2,3]",
        "kernel=[2,2], dilations=[2,2], pads=[1,1,1,1]", "kernel=[2,2], pads=[2,0,0,3]",
        "kernel=[3,3], pads=[1,1,1,1], count_pads=true", "kernel=[3,3], strides=[2,2], count_pads=true, ceil_mode=true",
        "kernel=[4,4], strides=[4,4]"}) {
    for (const std::string op : {"MaxPool", "AveragePool"}) {
      EXPECT_TRUE(matchesReference(model({"f32[2,n,n,5]"}, op + "(%x) {" + window + "}"), {"", 120, sizes}));
    }
  }
  EXPECT_TRUE(matchesReference(model({"f32[2,n,3]"}, "MaxPool(%x) {kernel=[3], pads=[1,0]}"), {"xnnpack", 140, sizes}));
}

TEST(Resize, IsBilinearInEveryCoordinateMode) {
  for (const std::string coordinates :
       {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"}) {
    const auto resize = [&](const std::string& target) {
      return model({"f32[2,n,n,5]"}, "Resize(%x, " + target + ") {mode=linear, coordinates=" + coordinates + "}");
    };
    const std::vector<int64_t> sizes{4, 9, 2};
    EXPECT_TRUE(matchesReference(resize("f32[4] [1,2,3,1]"), {"xnnpack-resize", 110, sizes}));
    EXPECT_TRUE(matchesReference(resize("i64[4] [2,7,3,5]"), {"xnnpack-resize", 110, sizes}));
    EXPECT_TRUE(matchesReference(resize("i64[4] [2,1,3,5]"), {"", 110, sizes}));
    EXPECT_TRUE(matchesReference(resize("f32[4] [1,1.7,0.6,1]"), {"", 110, sizes}));
    EXPECT_TRUE(matchesReference(resize("f32[4] [1,2,2,1.1]"), {"", 110, sizes}));
  }
  EXPECT_TRUE(matchesReference(model({"i8<0.1>[1,n,n,3]"}, "Resize(%x, f32[4] [1,2,2,1]) {mode=linear} as i8<0.0917>"),
                               {"xnnpack-resize"}));
}

TEST(Movement, MovesFloatsAndBytes) {
  for (const std::string type : {"f32", "i8<0.1:7>"}) {
    const auto check = [&](const std::string& node, const std::string& kernel) {
      EXPECT_TRUE(matchesReference(
          model({type + "[2,4,6,12]", type + "[2,4,6,n]"}, node + (type == "f32" ? "" : " as " + type)),
          {kernel, INFINITY, {1, 35}}));
    };
    for (const std::string perm : {"0,3,1,2", "0,2,3,1", "0,2,1,3", "3,2,1,0", "0,1,2,3"}) {
      check("Transpose(%b) {perm=[" + perm + "]}", "xnnpack-transpose");
    }
    for (const std::string order : {"true", "false"}) {
      check("DepthToSpace(%x) {block_size=2, channels_outer=" + order + "}", "xnnpack-transpose");
      check("SpaceToDepth(%b) {block_size=2, channels_outer=" + order + "}", "xnnpack-transpose");
    }
    check("Pad(%b, i64[8] [0,1,2,0, 1,0,3,5])", "xnnpack-pad");
    check("Pad(%b, i64[8] [0,1,0,0, 0,1,0,0], f32[] 1.5)", "xnnpack-pad");
    check("Pad(%b, i64[8] [0,-1,0,0, 0,1,0,0])", "reference");
    check("Pad(%b, i64[8] [0,0,0,0, 0,0,0,3])", type == "f32" ? "copy" : "xnnpack-pad");
    for (const std::string mode : {"reflect", "edge", "wrap", "symmetric"}) {
      for (const std::string pads :
           {"0,1,2,0, 0,3,0,0", "0,0,0,2, 0,0,0,80", "5,0,13,1, 0,0,1,0", "0,0,0,0, 0,0,0,0"}) {
        check(concat("Pad(%b, i64[8] [", pads, "]) {mode=", mode, "}"), "copy");
      }
      check("Pad(%b, i64[8] [0,2,0,0, 0,-1,0,0]) {mode=" + mode + "}", "reference");
    }
    check("Slice(%b, i64[2] [1,0], i64[2] [9,9], i64[2] [1,2], i64[2] [2,2])", "copy");
    check("Slice(%b, i64[2] [-1,4], i64[2] [-99,0], i64[2] [-1,2], i64[2] [-1,-3])", "copy");
    check("Slice(%x, i64[1] 2, i64[1] 9, i64[1] 3, i64[1] 1)", "copy");
    check("Slice(%b, i64[1] 1, i64[1] 2, i64[1] 0, i64[1] 9223372036854775807)", "copy");
    check("Concat(%x, %b, %x) {axis=-1}", "concat");
  }
  EXPECT_TRUE(matchesReference(model({"i8<0.1>[n,3]", "u8<0.07:9>[n,5]"}, "Concat(%x, %b) {axis=1} as i8<0.1>"),
                               {"Concat:concat"}));
  EXPECT_TRUE(matchesReference(model({"i8<0.1>[n,3]", "f32[n,3]"}, "Concat(%x, %b)"), {"concat+convert"}));
  EXPECT_TRUE(matchesReference(model({"i8<0.1>[n,3]"}, "Transpose(%x) {perm=[1,0]}"), {"xnnpack-transpose+convert"}));
  EXPECT_TRUE(matchesReference(model({"i8<0.1>[n,3]"}, "Flatten(%x)"), {"convert"}));
}

TEST(Rows, SoftmaxAndNormalizations) {
  const std::vector<int64_t> sizes{2, 7, 3001};
  EXPECT_TRUE(matchesReference(model({"f32[9,n]"}, "Softmax(%x) {axis=-1}"), {"softmax-f32", 115, sizes}));
  EXPECT_TRUE(matchesReference(model({"i8<0.9>[9,n]"}, "Softmax(%x) {axis=-1}"), {"softmax-f32+convert", 115, sizes}));
  EXPECT_TRUE(matchesReference(model({"f32[9,n]"}, "Softmax(%x) {axis=0}"), {"reference", 115, sizes}));
  EXPECT_TRUE(matchesReference(model({"i8<0.1>[9,n]"}, "Softmax(%x) {axis=1} as i8<0.00390625:-128>"),
                               {"softmax-f32+convert", 0, sizes}));
  const std::vector<std::string> inputs{"f32[3,3,n]", "f32[n]", "f32[1,n]"};
  EXPECT_TRUE(matchesReference(model(inputs, "LayerNormalization(%x, %b, %c)"), {"normalize-f32", 110, sizes}));
  EXPECT_TRUE(matchesReference(model(inputs, "LayerNormalization(%x) {axis=1}"), {"normalize-f32", 115, sizes}));
  EXPECT_TRUE(matchesReference(model(inputs, "RMSNormalization(%x, %b)"), {"normalize-f32", 115, sizes}));
  EXPECT_TRUE(matchesReference(model({"f32[3,3]", "f32[3,1]"}, "LayerNormalization(%x, %b)"), {"reference"}));
}

TEST(Rows, GroupNormalization) {
  const auto norm = [](const std::string& x, int channels, int groups, const std::string& more = "") {
    const std::string list = concat("f32[", channels, "]");
    return model({concat(x, channels, "]"), list, list},
                 concat("GroupNormalization(%x, %b, %c) {groups=", groups, "}", more));
  };
  for (const auto& [channels, groups] : {std::pair{1, 1}, {3, 3}, {6, 2}, {35, 5}, {64, 64}, {64, 1}}) {
    EXPECT_TRUE(matchesReference(norm("f32[2,n,3,", channels, groups), {"normalize-f32", 115, {1, 11, 0, 300}}));
  }
  EXPECT_TRUE(matchesReference(norm("f32[n,", 12, 2), {"normalize-f32", 115}));
  EXPECT_TRUE(matchesReference(norm("i8<0.1:3>[1,n,", 8, 4, " as i8<0.0317>"), {"normalize-f32+convert", 0, {70}}));
}

TEST(Rows, GroupNormalizationKeepsItsPrecisionFarFromZero) {
  const Model parsed =
      parseModel(model({"f32[1,5000,6]"}, "GroupNormalization(%x, f32[6] random(1), f32[6] random(2)) {groups=3}"));
  Session session(writeNfm(parsed));
  const Feeds feeds{{"x", tensor("f32[1,5000,6] random(3, 9999, 10001)")}};
  EXPECT_TRUE(agree(interpret(parsed, feeds), run(session, feeds), 110));
}

TEST(Rows, Reductions) {
  for (const std::string op : {"ReduceSum", "ReduceMean", "ReduceMax"}) {
    for (const std::string axes : {"[2] [1,2]", "[1] [-1]", "[1] [0]", "[4] [0,1,2,3]"}) {
      EXPECT_TRUE(
          matchesReference(model({"f32[2,n,n,67]"}, op + "(%x, i64" + axes + ")"), {"reduce-f32", 100, {1, 37, 2}}));
    }
    EXPECT_TRUE(matchesReference(model({"f32[2,n,5]"}, op + "(%x, i64[2] [0,2])"), {"reference"}));
  }
  EXPECT_TRUE(matchesReference(model({"i8<0.1:4>[2,n,n,9]"}, "ReduceMean(%x, i64[2] [1,2]) as i8<0.0317>"),
                               {"reduce-f32+convert"}));
}

TEST(Rows, LongSumsStayAccurate) {
  for (const std::string shape : {"1000000,1", "1000000,2"}) {
    const auto session = sessionOf(model({"f32[" + shape + "]"}, "ReduceMean(%x, i64[1] [0])"));
    EXPECT_NEAR(run(*session, {{"x", tensor("f32[" + shape + "] 0.1")}})[0].elements<float>()[0], 0.1F, 2e-6);
  }
}

TEST(Products, MatMul) {
  const Check check{"matmul-f32", 115, {1, 70, 5}};
  EXPECT_TRUE(matchesReference(model({"f32[n,n]", "f32[n,n]"}, "MatMul(%x, %b)"), check));
  EXPECT_TRUE(matchesReference(model({"f32[2,1,n,9]", "f32[3,9,n]"}, "MatMul(%x, %b)"), check));
  EXPECT_TRUE(matchesReference(model({"f32[2,1,3,n]", "f32[3,n,12]"}, "MatMul(%x, %b)"), check));
  EXPECT_TRUE(matchesReference(model({"f32[3,n]", "f32[n,2]"}, "MatMul(%x, %b)"), {"reference", 115, {0}}));
}

TEST(Products, Attention) {
  const Check check{"attention-f32", 110, {1, 67, 6}};
  const std::vector<std::string> inputs{"f32[2,3,n,9]", "f32[2,3,n,13]"};
  EXPECT_TRUE(matchesReference(model(inputs, "Attention(%x, %x, %b) {scale=0.3}"), check));
  for (const std::string mask : {"2,1,1,n", "n,n", "3,n,1"}) {
    EXPECT_TRUE(matchesReference(
        model({inputs[0], inputs[1], "f32[" + mask + "]"}, "Attention(%x, %x, %b, %c) {scale=0.1}"), check));
  }
  for (const std::string mask : {"f32[3] [0, -inf, -1e9]", "f32[3] -inf", "f32[3] -3e38"}) {
    EXPECT_TRUE(matchesReference(model(inputs, "Attention(%x, %x, %b, " + mask + ")"), {"attention-f32", 110}));
  }
}

TEST(Recurrent, EveryLayerAndDirection) {
  const auto check = [](const std::string& op, int gates, const std::string& attributes) {
    const int d = attributes.find("bidirectional") == std::string::npos ? 1 : 2;
    const bool isLstm = op == "LSTM";
    // Weights that fill whole panels are packed in place: with a width of 12, only some of a GRU's do.
    for (const int width : {11, 12, 16}) {
      const std::string state = concat("f32[", d, ",5,", width, "]");
      const std::string rows = concat("f32[", d, ",", gates * width, ",");
      EXPECT_TRUE(matchesReference(
          concat("method main(%x: f32[n,5,7], %h: ", state, ", %c: ", state, ") { %y, %last", isLstm ? ", %cell" : "",
                 " = ", op, "(%x, ", rows, "7] random(1), ", rows, width, "] random(2, -0.3, 0.3), f32[", d, ",",
                 2 * gates * width, "] random(3), %h", isLstm ? ", %c" : "", ") {", attributes,
                 "} return y: %y, last: %last", isLstm ? ", cell: %cell" : "", "}"),
          {"recurrent-f32", 110, {1, 9, 0}}));
    }
  };
  for (const std::string direction : {"direction=forward", "direction=reverse", "direction=bidirectional"}) {
    check("RNN", 1, direction);
    check("RNN", 1, direction + ", relu=true");
    check("GRU", 3, direction);
    check("GRU", 3, direction + ", linear_before_reset=true");
    check("LSTM", 4, direction);
    check("LSTM", 4, direction + ", cell_clip=0.5");
  }
}

TEST(AttentionStep, BroadcastsItsLeadingAxes) {
  const std::string operands = "Attention(%x, %b, f32[3,1,7,5] random(1), %c)";
  EXPECT_TRUE(
      matchesReference(model({"f32[1,2,9,4]", "f32[1,1,7,4]", "f32[3,1,1,7]"}, operands), {"attention-f32", 110}));
}

}  // namespace
}  // namespace netfold::testing
