// The pattern language and the driver, through rules in text.
#include <gmock/gmock.h>

#include "ir/verifier.h"
#include "rewrite/pass_manager.h"
#include "rewrite/rule_text.h"
#include "support/ir.h"

namespace netfold {
namespace {

using namespace testing;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

std::string method(std::string_view body) {
  return concat("method main(%x: f32[n,4], %z: f32[n,4]) {", body,
                body.find("return %y") == body.npos ? " return %y }" : "}");
}

struct Outcome {
  std::string text;
  std::vector<std::string> changes;
  std::vector<std::string> refusals;
  std::vector<std::string> warnings;
};

Outcome applied(std::string_view rules, std::string_view body) {
  Model model = parseModel(method(body));
  const Report report = runPasses(model, std::vector{rulePass("mine", "", {}, parseRules(rules))});
  verify(model);
  Outcome outcome{canonical(model)};
  for (const Remark& remark : report[0].remarks) {
    if (remark.kind == Remark::Kind::Changed)
      outcome.changes.push_back(remark.rule + " " + join(remark.sources.names()));
    if (remark.kind == Remark::Kind::Declined) outcome.refusals.push_back(remark.message);
    if (remark.kind == Remark::Kind::Warning) outcome.warnings.push_back(remark.message);
  }
  return outcome;
}

void expectRewrite(std::string_view rules, std::string_view before, std::string_view after) {
  EXPECT_EQ(applied(rules, before).text, canonical(method(after))) << rules;
}

/// Whether the pattern fits the graph's last node.
bool fits(const char* pattern, std::string_view body) {
  const Model model = parseModel(method(body));
  return Pattern(pattern).match(model.method().graph->nodes().back(), [](const Match&) { return true; });
}

constexpr std::string_view kSwish = "rule my-swish-2 { Mul(%x, Sigmoid(%x)) -> Silu(%x) }";

TEST(Patterns, MatchCommutativeOperatorsInEitherOrderAndOthersInOne) {
  EXPECT_TRUE(fits("Mul(%a, Exp(_))", "%e = Exp(%x)  %y = Mul(%e, %z)"));
  EXPECT_FALSE(fits("Div(%a, Exp(_))", "%e = Exp(%x)  %y = Div(%e, %z)"));
}

TEST(Patterns, ANameStandsForOneValue) {
  EXPECT_TRUE(fits("Sub(%a, %a)", "%y = Sub(%x, %x)"));
  EXPECT_FALSE(fits("Sub(%a, %a)", "%y = Sub(%x, %z)"));
  EXPECT_TRUE(fits("Sub(_, _)", "%y = Sub(%x, %z)"));
  EXPECT_FALSE(fits("%e = Exp(_)  Sub(%e, %e)", "%e = Exp(%x)  %f = Exp(%x)  %y = Sub(%e, %f)"));
}

TEST(Patterns, BacktrackIntoAnEarlierOperand) {
  EXPECT_TRUE(fits("Sub(Add(%a, _), %a)", "%s = Add(%x, %z)  %y = Sub(%s, %z)"));
}

TEST(Patterns, HaveAlternativesOfOperatorsAndOfTerms) {
  EXPECT_TRUE(fits("Sin|Cos(Neg(%a) | %a)", "%y = Cos(%x)"));
  EXPECT_TRUE(fits("Relu(%a) | Max(%a, 0)", "%y = Max(f32[] 0, %x)"));
  EXPECT_FALSE(fits("Sin|Cos(_)", "%y = Tan(%x)"));
}

TEST(Patterns, NameTraitsInPlaceOfOperators) {
  EXPECT_TRUE(fits("activation(_)", "%y = Silu(%x)"));
  EXPECT_FALSE(fits("activation(_)", "%y = Cos(%x)"));
  EXPECT_TRUE(fits("Cos|activation(_)", "%y = Cos(%x)"));
  EXPECT_TRUE(fits("elementwise(_, const)", "%y = Sub(%x, f32[] 1)"));
  EXPECT_FALSE(fits("elementwise(_, const)", "%y = Neg(%x)"));
  EXPECT_TRUE(fits("weighted(_, _) {min=0}", "%y = Linear(%x, f32[1,4] 1) {min=0}"));
  expectRewrite("rule r { Relu(%p = non_negative(...) {...}) -> %p }", "%e = Exp(%x)  %y = Relu(%e)", "%y = Exp(%x)");
}

TEST(Patterns, TellConstantsByKindByNumberAndByTensor) {
  EXPECT_TRUE(fits("Sub(_, const %c)", "%y = Sub(%x, f32[4] random(1))"));
  EXPECT_FALSE(fits("Sub(_, const)", "%y = Sub(%x, %z)"));
  EXPECT_TRUE(fits("Sub(_, 0.1)", "%y = Sub(%x, f32[4] 0.1)"));
  EXPECT_FALSE(fits("Sub(_, 1)", "%y = Sub(%x, f32[4] [1,1,1,2])"));
  EXPECT_TRUE(fits("Reshape(_, i64[2] [-1,2])", "%y = Reshape(%x, i64[2] [-1,2])"));
  EXPECT_FALSE(fits("Reshape(_, i64[2] [-1,2])", "%y = Reshape(%x, i64[2] [2,-1])"));
}

TEST(Patterns, CountOperands) {
  const char* biased = "%y = Linear(%x, f32[1,4] 1, f32[1] 2)";
  EXPECT_FALSE(fits("Linear(_, _)", biased));
  EXPECT_TRUE(fits("Linear(_, _, const?)", biased));
  EXPECT_TRUE(fits("Linear(_, _, const?)", "%y = Linear(%x, f32[1,4] 1)"));
  EXPECT_TRUE(fits("_(%x, ...)", biased));
}

TEST(Patterns, WantDefaultsForAttributesThatTheyDoNotName) {
  const char* clamped = "%y = Add(%x, %z) {min=0, max=6}";
  EXPECT_FALSE(fits("Add(_, _)", clamped));
  EXPECT_FALSE(fits("Add(_, _) {min=0}", clamped));
  EXPECT_TRUE(fits("Add(_, _) {min=0, ...}", clamped));
  EXPECT_FALSE(fits("Add(_, _) {min=1, ...}", clamped));
  EXPECT_TRUE(fits("Add(_, _) {min=%low, max=%high}", clamped));
  EXPECT_FALSE(fits("Add(_, _) {min=%same, max=%same}", clamped));
}

TEST(Patterns, ConstrainByWhatIsKnown) {
  const char* graph = "%y = Div(%x, f32[1] 2)";
  for (const char* constraint : {"rank(%a) == 2", "dim(%a, -1) >= 4", "float(%a)", "scalar(%b)", "all(%b) != 0",
                                 "%a: f32[?,4]", "all(%b) > 1.5, all(%b) <= 2", "same_shape(%a, %y)"}) {
    EXPECT_TRUE(fits(concat("%y = Div(%a, %b) where ", constraint).c_str(), graph)) << constraint;
  }
  for (const char* constraint : {"rank(%a) < 2", "dim(%a, 0) > 0", "dim(%a, 5) != 0", "integer(%a)", "scalar(%a)",
                                 "all(%a) != 0", "%a: i32[*]", "%a: f32[3,4]", "same_shape(%a, %b)"}) {
    EXPECT_FALSE(fits(concat("%y = Div(%a, %b) where ", constraint).c_str(), graph)) << constraint;
  }
}

TEST(TextRules, ReportAndKeepTheSourceNames) {
  const char* body = R"(%s = Sigmoid(%x) from "gate"  %y = Mul(%s, %x) from "product")";
  EXPECT_THAT(applied(kSwish, body).changes, ElementsAre("my-swish-2 gate, product"));
  Model model = parseModel(method(body));
  runPasses(model, std::vector{rulePass("mine", "", {}, parseRules(kSwish))});
  EXPECT_THAT(model.method().graph->firstNode()->sources.names(), ElementsAre("gate", "product"));
}

TEST(TextRules, RefuseAnInnerValueThatOthersNeedUnlessItIsShared) {
  const char* read = R"(%s = Sigmoid(%x) from "gate"  %m = Mul(%s, %x)  %y = Sub(%m, %s) from "other")";
  EXPECT_THAT(applied(kSwish, read).refusals,
              ElementsAre(R"(the result of Sigmoid "gate" is also read by Sub "other")"));
  EXPECT_THAT(applied(kSwish, "%s = Sigmoid(%x)  %y = Mul(%s, %x)  return %y, %s").refusals,
              ElementsAre("the result of Sigmoid is also an output"));
  expectRewrite("rule r { Mul(%x, shared Sigmoid(%x)) -> Silu(%x) }", read,
                "%s = Sigmoid(%x)  %m = Silu(%x)  %y = Sub(%m, %s)");
}

TEST(TextRules, ForgetARefusalThatNoLongerHolds) {
  const Outcome outcome = applied(concat(kSwish, " rule drop { Sub(%a, _) -> %a }"),
                                  "%s = Sigmoid(%x)  %m = Mul(%s, %x)  %y = Sub(%m, %s)");
  EXPECT_EQ(outcome.text, canonical(method("%y = Silu(%x)")));
  EXPECT_THAT(outcome.refusals, IsEmpty());
}

TEST(TextRules, BuildStatementsNumbersAndAttributes) {
  expectRewrite("rule r { Elu(%a) {alpha=%k} -> %h = Mul(%a, 0.5)  LeakyRelu(Add(%h, %h)) {alpha=%k} }",
                "%y = Elu(%x) {alpha=3}", "%h = Mul(%x, f32[] 0.5)  %s = Add(%h, %h)  %y = LeakyRelu(%s) {alpha=3}");
  expectRewrite("rule r { Neg(%a) -> Mul(%a, -1) }", "%s = Shape(%x)  %y = Neg(%s)",
                "%s = Shape(%x)  %y = Mul(%s, i64[] -1)");
  expectRewrite("rule r { %l = Linear(Neg(%a), %w, %b?) {...} -> Linear(%a, Neg(%w), %b) {...%l, max=6} }",
                "%n = Neg(%x)  %y = Linear(%n, %z) {min=0}", "%w = Neg(%z)  %y = Linear(%x, %w) {min=0, max=6}");
}

TEST(TextRules, ApplyInsideRegions) {
  expectRewrite(
      "rule r { Sin(%a) -> %a }",
      "%y = If(bool[] 1, %x) region(%p: f32[n,4]) { %s = Sin(%p)  return %s } region(%p: f32[n,4]) { return %p }",
      "%y = If(bool[] 1, %x) region(%p: f32[n,4]) { return %p } region(%p: f32[n,4]) { return %p }");
}

TEST(TextRules, DeclineAReplacementOfAnotherTypeOrShape) {
  EXPECT_THAT(applied("rule r { Add(%a, 0) -> %a }", "%y = Add(%x, f32[2,1,1] 0)").refusals,
              ElementsAre("the replacement is f32[n,4], not f32[2,n,4]"));
  EXPECT_THAT(applied("rule r { Relu(%a) -> Greater(%a, 0) }", "%y = Relu(%x)").refusals,
              ElementsAre("the replacement is bool[n,4], not f32[n,4]"));
  EXPECT_THAT(applied("rule r { Relu(%a) -> Add(%a, f32[3] 1) }", "%y = Relu(%x)").refusals,
              ElementsAre(::testing::StartsWith("the replacement does not fit: ")));
  EXPECT_THAT(applied("rule r { %y = Relu(%a) -> Abs(%y) }", "%y = Relu(%x)").refusals,
              ElementsAre(::testing::EndsWith("reads the value that it replaces")));
}

TEST(TextRules, LeaveEncodedNodesAlone) {
  EXPECT_THAT(
      applied("rule r { Dequantize(Abs(%a)) -> Abs(%a) }", "%a = Abs(%x) as i8<0.5>  %y = Dequantize(%a)").refusals,
      ElementsAre("Abs rounds its result to int8, and this rule is for floats"));
}

TEST(TextRules, ThatNeverSettleAreStopped) {
  for (const char* rule :
       {"rule spin { Add(%a, %b) -> Add(%b, %a) }", "rule spin { Add(%a, %b) -> Add(Add(%a, 0), %b) }"}) {
    EXPECT_THAT(applied(rule, "%y = Add(%x, %z)").warnings,
                ElementsAre(::testing::StartsWith(R"(the rule "spin" never settles)")));
  }
}

TEST(TextRules, SayWhereTheyAreWrong) {
  const std::pair<std::string, const char*> faults[] = {
      {"", R"(line 1, column 1: expected "rule", but the text ends)"},
      {"rule r {\n  Rleu(%x) -> %x }", R"(line 2, column 3: there is no operator "Rleu")"},
      {"rule r { Relu(%x) -> %q }", R"(column 22: the pattern has no value "%q")"},
      {"rule r { Relu(%x) %x }", R"(expected "->")"},
      {"rule r { Relu(%x, %y) -> %x }", "Relu never has 2 operands"},
      {"rule r { weighted(%x) -> %x }", "no operator with that trait has 1 operand"},
      {"rule r { Relu(%x) -> activation(%x) }", R"(there is no operator "activation")"},
      {"rule r { Relu(%x) -> Add(%x) }", "Add never has 1 operand"},
      {"rule r { Elu(%x) {beta=1} -> %x }", R"(Elu has no attribute "beta")"},
      {"rule r { Elu(%x) -> Elu(%x) {alpha=%k} }", R"(the pattern has no attribute "%k")"},
      {"rule r { %x -> %x }", "a pattern must end in an operator"},
      {"rule r { %a = Exp(%x)  Relu(%x) -> %x }", R"(nothing in the pattern reads "%a")"},
      {"rule r { %a = Exp(%a) -> %a }", "defined twice, or after its use"},
      {"rule r { Relu(%x) where huge(%x) -> %x }", R"(there is no constraint "huge")"},
      {"rule r { Relu(%x) where rank(%x) -> %x }", "expected a comparison"},
      {"rule r { Relu(affine(%x)) -> %x }", "needs a check in C++"},
      {"rule r { " + std::string(100'000, '('), "at most 400 terms"},
  };
  for (const auto& [text, message] : faults) {
    EXPECT_TRUE(failsWith(ErrorCode::InvalidArgument, message, [&] { parseRules(text); })) << text.substr(0, 60);
  }
}

}  // namespace
}  // namespace netfold
