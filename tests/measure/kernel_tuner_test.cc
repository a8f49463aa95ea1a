#include "measure/kernel_tuner.h"

#include <gmock/gmock.h>

#include "runtime/kernel_table.h"
#include "support/ir.h"

namespace netfold {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

constexpr std::string_view kLayers = R"(method main(%x: f32[1,6,6,4]) {
  %a = Conv(%x, f32[12,1,1,4] random(1)) from "same name"
  %y = Conv(%a, f32[8,1,1,12] random(2)) from "same name"
  return y: %y
})";

/// Each of the two steps takes 1 ms, but on XNNPACK what is given.
Tuned tuneWhereXnnpackTakes(const Model& model, std::vector<double> milliseconds) {
  const Stopwatch stopwatch = [=](Runner& runner, const Feeds& feeds, int) {
    Profile profile = runner.profile(feeds, 1);
    for (size_t i = 0; i < profile.size(); ++i) {
      profile[i].milliseconds = profile[i].kernel.starts_with("xnnpack") ? milliseconds.at(i) : 1;
    }
    return profile;
  };
  Resumable<Tuned> tuning = tuneKernels(model.clone(), testing::randomFeeds(model), stopwatch);
  while (!tuning.isDone()) tuning.step();
  return tuning.takeResult();
}

std::vector<std::string_view> hintsOf(const Model& model) {
  std::vector<std::string_view> hints;
  for (const Node* node : model.method().graph->nodes()) hints.push_back(runtime::findKernelHint(node->hints));
  return hints;
}

TEST(KernelTuner, HintsAtTheFasterKernelAndKeepsTheAnswer) {
  const Model model = parseModel(kLayers);
  const Tuned tuned = tuneWhereXnnpackTakes(model, {3, 0.5});
  EXPECT_THAT(hintsOf(tuned.model), ElementsAre("", "xnnpack"));
  ASSERT_EQ(tuned.changes.size(), 1U);
  EXPECT_EQ(tuned.changes[0].sources.first(), "same name");
  EXPECT_EQ(tuned.changes[0].to, "xnnpack-conv-f32");
  EXPECT_EQ(tuned.changes[0].timeRatio, 0.5);
  EXPECT_EQ(tuned.millisecondsBefore, 2);
  EXPECT_EQ(tuned.millisecondsAfter, 1.5);

  const Feeds feeds = testing::randomFeeds(model);
  EXPECT_TRUE(testing::agree(testing::interpret(model, feeds), Runner(tuned.model).answer(feeds), 100));
}

TEST(KernelTuner, DropsOldHintsAndTakesNoSmallGain) {
  const Model hinted = tuneWhereXnnpackTakes(parseModel(kLayers), {0.5, 0.5}).model;
  ASSERT_THAT(hintsOf(hinted), ElementsAre("xnnpack", "xnnpack"));
  const Tuned tuned = tuneWhereXnnpackTakes(hinted, {0.97, 0.97});
  EXPECT_THAT(hintsOf(tuned.model), ElementsAre("", ""));
  EXPECT_THAT(tuned.changes, IsEmpty());
  EXPECT_EQ(tuned.millisecondsAfter, tuned.millisecondsBefore);
}

}  // namespace
}  // namespace netfold
