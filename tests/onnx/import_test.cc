// What graphs become. The numbers that each operator gives are checked against onnxruntime in tests/web/onnx.
#include <gmock/gmock.h>

#include "onnx/files.h"
#include "ops/matrix.h"
#include "support/ir.h"

namespace netfold::testing {
namespace {

using enum ErrorCode;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// From "x" to "y".
Message simple(const Messages& nodes, const Messages& initializers = {}, const Strings& dims = {"n", "2"}) {
  return model(graph({port("x", dims)}, nodes, {port("y")}, initializers));
}

Message castTo(DataType type, const std::string& from, const std::string& to) {
  return node("Cast", {from}, {to}, {intAttribute("to", static_cast<int64_t>(type))});
}

Strings operatorsOf(const Model& result) {
  Strings names;
  for (const Node* each : result.method().graph->nodes()) names.emplace_back(each->op().name());
  return names;
}

::testing::AssertionResult isRefused(const Message& file, ErrorCode code, std::string_view fragment) {
  return failsWith(code, fragment, [&] { imported(file); });
}

TEST(Refusals, ListEveryMissingOperatorBeforeAnythingElse) {
  const Message branch = graph({}, {node("Det", {"x"}, {"d"}), node("Zap\x1b", {"x"}, {"z"})}, {port("d")});
  const Message file =
      model(graph({port("x", {}, DataType::String)},
                  {node("Add", {"nothing"}, {"a"}), node("vendor.Warp", {"x"}, {"w"}), node("local.F", {"x"}, {"f"}),
                   node("If", {"x"}, {"y"}, {graphAttribute("then_branch", branch)}), node("Det", {"x"}, {"e"})},
                  {port("y")}),
            3, {function("F", {node("Gradient", {"a"}, {"b"})}), function("Unused", {node("Adam", {"a"}, {"b"})})});
  EXPECT_TRUE(isRefused(file, UnsupportedOperator,
                        concat("4 operators that netfold lacks: ", quote("Zap\x1b"), ", Det, Gradient, vendor.Warp.")));
}

TEST(Refusals, CoverWhatALoweringDidNotAskFor) {
  EXPECT_TRUE(isRefused(simple({node("Relu", {"x"}, {"y"}, {intAttribute("twist", 1)})}), UnsupportedFeature,
                        "Relu node \"y\": its attribute \"twist\" is not supported"));
  EXPECT_TRUE(isRefused(simple({node("Softsign", {"x", "x"}, {"y"})}), UnsupportedFeature, "its input 1"));
  EXPECT_TRUE(isRefused(simple({node("Relu", {"x"}, {"r", "y"})}), UnsupportedFeature, "its output 1"));
  EXPECT_TRUE(isRefused(simple({node("Gelu", {"x"}, {"y"}, {textAttribute("approximate", "fast")})}),
                        UnsupportedFeature, "approximate = \"fast\" is not supported, only none, tanh"));
}

TEST(Refusals, NameOpsetsAndTypes) {
  const Message relu = graph({port("x")}, {node("Relu", {"x"}, {"y"})}, {port("y")});
  EXPECT_TRUE(isRefused(model(relu, 0), UnsupportedFeature, "opset 0"));
  EXPECT_TRUE(isRefused(model(relu, 99), UnsupportedFeature, "opset 99"));
  EXPECT_TRUE(isRefused(model(graph({port("x", {}, DataType::Double)}, {}, {port("x")})), UnsupportedFeature,
                        "the input \"x\" has the type double"));
  EXPECT_TRUE(isRefused(simple({castTo(DataType::Int16, "x", "y")}), UnsupportedFeature, "int16"));
  EXPECT_TRUE(isRefused(simple({castTo(DataType::Int32, "x", "y")}), InvalidModel, "declared as float32"));
}

TEST(Refusals, CoverDoublesThatFloat32CannotStandFor) {
  const auto through = [](std::string_view op) {
    return simple({castTo(DataType::Double, "x", "d"), node("Mul", {"d", "d"}, {"m"}), node(op, {"m"}, {"r"}),
                   castTo(DataType::Float, "r", "y")});
  };
  EXPECT_THAT(imported(through("Neg")).warnings, ElementsAre(HasSubstr("computed in float32")));
  EXPECT_TRUE(isRefused(through("Sqrt"), UnsupportedFeature, "beyond the range of float32"));
  EXPECT_TRUE(isRefused(through("Floor"), UnsupportedFeature, "computes in double"));
}

TEST(Dropout, DrawsOnlyInTrainingWithARatio) {
  const auto training = [](std::string_view ratio) {
    return simple({node("Dropout", {"x", "r", "t"}, {"y"})}, {initializer("r", ratio), initializer("t", "bool[] 1")});
  };
  EXPECT_THAT(operatorsOf(imported(training("f32[] 0.5"))), ::testing::Contains("RandomUniform"));
  EXPECT_THAT(operatorsOf(imported(training("f32[] 0"))), ElementsAre("Dropout"));
}

TEST(Order, IsRestored) {
  EXPECT_THAT(
      operatorsOf(imported(simple({node("Neg", {"b"}, {"y"}), node("Abs", {"a"}, {"b"}), node("Exp", {"x"}, {"a"})}))),
      ElementsAre("Exp", "Abs", "Neg"));
}

TEST(Order, MustExist) {
  EXPECT_TRUE(isRefused(simple({node("Neg", {"a"}, {"y"}), node("Abs", {"y"}, {"a"})}), InvalidModel, "cycle"));
  EXPECT_TRUE(
      isRefused(simple({node("Neg", {"x"}, {"y"}), node("Abs", {"x"}, {"y"})}), InvalidModel, "computed twice"));
  EXPECT_TRUE(isRefused(simple({node("Neg", {"a"}, {"y"})}), InvalidModel, "gives the value \"a\""));
}

TEST(Names, StayWithValuesInTheirSourceLayout) {
  const Model result = imported(simple({node("Conv", {"x", "w"}, {"y"}).text(onnx::field::Node::kName, "stem")},
                                       {initializer("w", "f32[4,2,1] random(1)")}, {"n", "2", "5"}));
  EXPECT_THAT(operatorsOf(result), ElementsAre("Transpose", "Conv", "Transpose"));
  for (const Node* each : result.method().graph->nodes()) EXPECT_EQ(each->sources.first(), "stem");
  const Value* y = result.method().graph->outputs()[0];
  EXPECT_EQ(concat(y->name, ' ', y->type()), "y f32[n,4,5]");
}

TEST(Names, InAFunctionAreLedByTheCall) {
  const Model result = imported(model(graph({port("x")}, {node("local.F", {"x"}, {"y"})}, {port("y")}), 21,
                                      {function("F", {node("Exp", {"a"}, {"e"}), node("Neg", {"e"}, {"b"})})}));
  const std::vector<Node*> nodes = result.method().graph->nodes();
  ASSERT_EQ(nodes.size(), 2U);
  EXPECT_EQ(nodes[0]->sources.first(), "y/e");
  EXPECT_EQ(nodes[0]->result()->name, "y/e");
  EXPECT_EQ(nodes[1]->result()->name, "y");
}

TEST(Inputs, KeepARealNameButShareNoSize) {
  const Model result = imported(
      model(graph({port("a", {"n", "?", "-1", "", "3"}), port("b", {"n", "n", "?", "a_dim1"})}, {}, {port("a")})));
  const Values inputs = result.method().graph->inputs();
  EXPECT_EQ(concat(*inputs[0]->type().dims), "[n,a_dim1_,a_dim2,a_dim3,3]");
  EXPECT_EQ(concat(*inputs[1]->type().dims), "[n'1,b_dim1,b_dim2,a_dim1]");
}

TEST(Weights, AreTransposedOnceHoweverManyReadThem) {
  const Model result = imported(simple({node("Gemm", {"x", "w"}, {"a"}), node("Gemm", {"a", "w"}, {"y"})},
                                       {initializer("w", "f32[2,2] [1,2,3,4]")}));
  const std::vector<Node*> nodes = result.method().graph->nodes();
  ASSERT_THAT(operatorsOf(result), ElementsAre("Linear", "Linear"));
  EXPECT_EQ(*nodes[0]->operand(1)->constant(), tensor("f32[2,2] [1,3,2,4]"));
  EXPECT_EQ(nodes[0]->operand(1)->constant()->buffer().data(), nodes[1]->operand(1)->constant()->buffer().data());
}

TEST(Weights, ThatAreAlsoInputsStayLiveUnlessBaked) {
  const Model result = imported(model(
      graph({port("x", {"1", "2"}), port("w"), port("top")},
            {node("Gemm", {"x", "w"}, {"a"}), node("Clip", {"a", "", "top"}, {"b"}), node("Add", {"b", "top"}, {"y"})},
            {port("y")}, {initializer("w", "f32[2,2] [1,2,3,4]"), initializer("top", "f32[] 6")})));
  const Graph& main = *result.method().graph;
  EXPECT_EQ(main.inputs().size(), 1U);
  EXPECT_THAT(operatorsOf(result), ElementsAre("Transpose", "Linear", "Clip", "Add"));
  for (const Value* constant : main.constants()) EXPECT_EQ(constant->overridable, constant->name == "w");
}

TEST(Float16, IsStoredButNotComputedIn) {
  const Model result = imported(model(graph({port("x", {"2"}, DataType::Float16)}, {node("Add", {"x", "w"}, {"y"})},
                                            {port("y", {}, DataType::Float16)}, {initializer("w", "f16[2] [1,2]")})));
  EXPECT_EQ(canonical(result), canonical(R"(method main(%x: f16[2]) {
    %sum = Add(%x, f16[2] [1,2])
    %y = Cast(%sum) {to=float16}
    return y: %y
  })"));
}

TEST(Branches, ThatAreNeverTakenNeedNotFit) {
  const Message fits = graph({}, {node("Neg", {"x"}, {"a"})}, {port("a")});
  const Message unfit = graph({}, {node("Squeeze", {"x", "axes"}, {"b"})}, {port("b")});
  const Model result = imported(simple(
      {node("Shape", {"x"}, {"shape"}), node("Gather", {"shape", "axes"}, {"size"}),
       node("Equal", {"size", "axes"}, {"isOne"}),
       node("If", {"isOne"}, {"y"}, {graphAttribute("then_branch", unfit), graphAttribute("else_branch", fits)})},
      {initializer("axes", "i64[1] [1]")}));
  EXPECT_EQ(interpret(result, {{"x", tensor("f32[1,2] [1,2]")}})[0], tensor("f32[1,2] [-1,-2]"));
}

Messages quantizationParameters() {
  return {initializer("s", "f32[] 0.5"), initializer("z", "u8[] 3"), initializer("w", "i8[2,2] [1,2,3,4]"),
          initializer("ws", "f32[2] [0.25,0.125]"), initializer("wz", "i8[2] [0,0]")};
}

TEST(QuantizedModels, StayInQuantizedTypesFromOperatorToOperator) {
  const Model result = imported(simple({node("QuantizeLinear", {"x", "s", "z"}, {"q"}), node("Flatten", {"q"}, {"f"}),
                                        node("QLinearMatMul", {"f", "s", "z", "w", "ws", "wz", "s", "z"}, {"m"}),
                                        node("DequantizeLinear", {"m", "s", "z"}, {"y"})},
                                       quantizationParameters()));
  EXPECT_EQ(canonical(result), canonical(R"(method main(%x: f32[n,2]) {
    %q = Quantize(%x) as u8<0.5:3>
    %f = Flatten(%q) {axis=1} as u8<0.5:3>
    %m = Linear(%f, i8<axis=0, 0.25, 0.125>[2,2] [1,3,2,4]) as u8<0.5:3>
    %y = Dequantize(%m)
    return y: %y
  })"));
}

TEST(QuantizedModels, WithDynamicScalesEndAsOneLinear) {
  const Model result =
      imported(simple({node("DynamicQuantizeLinear", {"x"}, {"q", "qs", "qz"}), node("Mul", {"qs", "ws"}, {"scales"}),
                       node("MatMulInteger", {"q", "w", "qz", "wz"}, {"sums"}), castTo(DataType::Float, "sums", "real"),
                       node("Mul", {"real", "scales"}, {"y"})},
                      quantizationParameters()));
  EXPECT_THAT(operatorsOf(result), ElementsAre("Linear"));
  EXPECT_THAT(print(result), HasSubstr("dynamic_int8"));
}

TEST(QuantizedModels, AreJoinedWithAQuantizerOutsideTheirBranch) {
  const Message layer =
      graph({},
            {node("Mul", {"qs", "ws"}, {"scales"}), node("MatMulInteger", {"q", "w", "qz", "wz"}, {"sums"}),
             castTo(DataType::Float, "sums", "real"), node("Mul", {"real", "scales"}, {"t"})},
            {port("t")});
  const Message branches =
      node("If", {"c"}, {"y"}, {graphAttribute("then_branch", layer), graphAttribute("else_branch", layer)});
  const Model result = imported(model(graph({port("x", {"n", "2"}), port("c", {}, DataType::Bool)},
                                            {node("DynamicQuantizeLinear", {"x"}, {"q", "qs", "qz"}), branches},
                                            {port("y")}, quantizationParameters())));
  ASSERT_THAT(operatorsOf(result), ElementsAre("If"));
  for (const auto& region : result.method().graph->firstNode()->regions()) {
    ASSERT_EQ(region->nodes().size(), 1);
    EXPECT_TRUE(region->firstNode()->attrs(ops::Linear).dynamicInt8);
  }
}

TEST(QuantizedModels, TakeSumsInFloatIfTheyOnlyBecomeFloats) {
  const auto operatorsWithCastTo = [](DataType type) {
    return operatorsOf(imported(simple({node("DynamicQuantizeLinear", {"x"}, {"q", "qs", "qz"}),
                                        node("MatMulInteger", {"q", "w", "qz", "wz"}, {"sums"}),
                                        castTo(type, "sums", "cast"), castTo(DataType::Float, "cast", "y")},
                                       quantizationParameters())));
  };
  EXPECT_THAT(operatorsWithCastTo(DataType::Float), ::testing::Contains("Linear"));
  EXPECT_THAT(operatorsWithCastTo(DataType::Int64), ::testing::Contains("MatMul"));
}

TEST(Metadata, IsKept) {
  const Message entry = Message().text(1, "author").text(2, "unknown");
  EXPECT_EQ(imported(simple({node("Neg", {"x"}, {"y"})}).add(onnx::field::Model::kMetadataProps, entry))
                .metadata.at("author"),
            "unknown");
}

}  // namespace
}  // namespace netfold::testing
