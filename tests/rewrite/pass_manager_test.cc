#include "rewrite/pass_manager.h"

#include <gmock/gmock.h>

#include "rewrite/rule_text.h"
#include "support/ir.h"

namespace netfold {
namespace {

using namespace testing;
using ::testing::ElementsAre;

Pass passOf(const char* name, std::string_view rule, std::vector<std::string> needs = {}) {
  return rulePass(name, "", std::move(needs), parseRules(concat("rule ", name, " {", rule, "}")));
}

class PassManagerTest : public ::testing::Test {
 protected:
  std::string lastOperator() const { return std::string(model_.method().graph->nodes().back()->op().name()); }

  Model model_ = parseModel("method main(%x: f32[2]) { %a = Abs(%x)  %y = Sin(%a)  return %y }");
};

TEST_F(PassManagerTest, RepeatsAGroupUntilNothingChanges) {
  const std::vector passes{passOf("second", "Cos(Abs(%x)) -> Tan(%x)"), passOf("first", "Sin(%x) -> Cos(%x)"),
                           passOf("idle", "Exp(%x) -> %x")};
  std::vector<std::string> runs;
  const auto after = [&](const PassRun& run, bool changed) {
    runs.push_back(concat(run.pass.name, run.round, changed ? "!" : ""));
  };
  const Report report = runPasses(model_, passes, {.after = after});
  EXPECT_EQ(lastOperator(), "Tan");
  EXPECT_THAT(runs, ElementsAre("second0", "first0!", "idle0", "second1!", "first1", "idle1", "second2"));
  EXPECT_THAT(model_.passes, ElementsAre("first", "second"));
  ASSERT_EQ(report.size(), 3U);
  EXPECT_EQ(report[0].remarks.size(), 1U);
  EXPECT_EQ(report[0].nodesBefore, 2U);
  EXPECT_EQ(report[0].nodesAfter, 1U);
}

TEST_F(PassManagerTest, RunsOtherPassesOnce) {
  std::vector passes{passOf("second", "Cos(%x) -> Tan(%x)"), passOf("first", "Sin(%x) -> Cos(%x)")};
  passes[0].toFixedPoint = false;
  runPasses(model_, passes);
  EXPECT_EQ(lastOperator(), "Cos");
}

TEST_F(PassManagerTest, HoldsALatePassBackUntilTheOthersAreDone) {
  std::vector passes{passOf("second", "Cos(%x) -> Tan(%x)"), passOf("first", "Sin(%x) -> Cos(%x)"),
                     passOf("late", "Cos(%x) -> Exp(%x)")};
  passes[2].late = true;
  runPasses(model_, passes);
  EXPECT_EQ(lastOperator(), "Tan");
}

TEST_F(PassManagerTest, SkipsAPassEvenIfAnotherNeedsIt) {
  const std::vector passes{passOf("a", "Sin(%x) -> Cos(%x)"), passOf("b", "Abs(%x) -> %x", {"a"})};
  const Report report = runPasses(model_, passes, {.skip = {"a"}});
  EXPECT_EQ(lastOperator(), "Sin");
  EXPECT_TRUE(report[0].skipped);
  EXPECT_THAT(model_.passes, ElementsAre("b"));
  EXPECT_TRUE(failsWith(ErrorCode::InvalidArgument, R"(there is no pass named "c". The passes are a, b)",
                        [&] { runPasses(model_, passes, {.skip = {"c"}}); }));
}

TEST_F(PassManagerTest, ChecksThatNeededPassesComeFirst) {
  const std::vector passes{passOf("b", "Abs(%x) -> %x", {"a"}), passOf("a", "Sin(%x) -> Cos(%x)")};
  EXPECT_TRUE(failsWith(ErrorCode::Internal, R"("b" needs "a")", [&] { runPasses(model_, passes); }));
}

TEST_F(PassManagerTest, TellsOfARefusalOnceHoweverManyRoundsThereAre) {
  const std::vector passes{passOf("picky", "Abs(%x) -> Greater(%x, 0)"), passOf("second", "Cos(%x) -> Tan(%x)"),
                           passOf("first", "Sin(%x) -> Cos(%x)")};
  EXPECT_EQ(runPasses(model_, passes)[0].remarks.size(), 1U);
}

TEST_F(PassManagerTest, StopsPassesThatUndoEachOtherAndGoesOn) {
  std::vector passes{passOf("there", "Sin(%x) -> Cos(%x)"), passOf("back", "Cos(%x) -> Sin(%x)"),
                     passOf("last", "Abs(%x) -> Neg(%x)")};
  passes.back().late = true;
  const Report report = runPasses(model_, passes);
  for (const PassReport& culprit : {report[0], report[1]}) {
    EXPECT_EQ(culprit.remarks.back().kind, Remark::Kind::Warning);
    EXPECT_NE(culprit.remarks.back().message.find(R"("there" (rule "there"), "back" (rule "back"))"),
              std::string::npos);
  }
  EXPECT_EQ(model_.passes.back(), "last");
}

}  // namespace
}  // namespace netfold
