// Which candidate wins depends on the machine, so these hold whichever does.
#include <cmath>

#include "measure/kernel_tuner.h"
#include "quant/quantizing.h"
#include "runtime/hints.h"

namespace netfold::quant {
namespace {

using ::testing::ElementsAre;

TEST(FastestArithmetic, SwitchesOnlyWhereThatPaysForTheConversions) {
  const auto choose = [](double conversion) {
    return fastestArithmetic(std::vector<LayerTimes>{{9, 1, conversion}, {1, 4, conversion}, {9, 1, conversion}});
  };
  EXPECT_THAT(choose(1), ElementsAre(true, false, true));
  EXPECT_THAT(choose(2), ElementsAre(true, true, true));
  EXPECT_THAT(choose(14), ElementsAre(false, false, false));
}

TEST(FastestArithmetic, NeverAsksWhatALayerCannotDo) {
  const std::vector<LayerTimes> layers{{HUGE_VAL, 5, 100}, {5, HUGE_VAL, 100}, {2, 1, 100}};
  EXPECT_THAT(fastestArithmetic(layers), ElementsAre(true, false, false));
}

TEST(KernelTuner, KeepsTheAnswerAndHintsAtWhatItReports) {
  const Model model = parseModel(kResidualNetwork);
  const Feeds feeds = randomFeeds(model);
  KernelTuner tuner(model, feeds);
  while (!tuner.isDone()) tuner.step();
  const Tuned tuned = tuner.takeResult();

  EXPECT_EQ(print(tuned.model), print(model));
  Runner runner(tuned.model);
  EXPECT_TRUE(testing::agree(interpret(model, feeds), copiesOf(runner.run(feeds)), 100));
  EXPECT_LE(tuned.millisecondsAfter, tuned.millisecondsBefore);
  std::vector<std::string> hinted;
  for (const Node* node : tuned.model.method().graph->nodes()) {
    if (!runtime::findKernelHint(node->hints).empty()) hinted.push_back(node->sources.first());
  }
  std::vector<std::string> reported;
  reported.reserve(tuned.changes.size());
  for (const KernelChange& change : tuned.changes) reported.push_back(change.sources.first());
  EXPECT_EQ(hinted, reported);
}

TEST(PrecisionTuner, KeepsTheBudgetTheWeightsAndWhatIsPinned) {
  const Model model = parseModel(kResidualNetwork);
  const Options options{
      .modules = {{"stem", {.precision = Precision::Int8}}}, .budget = {.decibels = 25}, .tune = true};
  const Quantized result = quantize(model, options);
  EXPECT_TRUE(result.report.budget->isMet());
  EXPECT_GE(decibelsKept(model, result.model), 25);
  EXPECT_EQ(layerFrom(result, "/stem/Conv").precision, Precision::Int8);
  EXPECT_THAT(layerFrom(result, "/block/block.2/Conv").precision,
              ::testing::AnyOf(Precision::Int8, Precision::Int8Weights));
}

}  // namespace
}  // namespace netfold::quant
