#include "format/writer/importer.h"
#include "runtime/harness.h"
#include "runtime/kernel_table.h"

namespace netfold::testing {
namespace {

using ::testing::HasSubstr;

constexpr std::string_view kConv = R"(method main(%x: f32[1,13,11,16]) {
  %y = Conv(%x, f32[24,3,3,16] random(1), f32[24] random(2)) {pads=[1,1,1,1]}
  return %y
})";

Model hinted(std::string_view text, std::string_view kernel) {
  Model model = parseModel(text);
  runtime::setKernelHint(model.method().graph->firstNode()->hints, kernel);
  return model;
}

std::string stepsOf(const Model& model) {
  Session session(writeNfm(model));
  return testing::stepsOf(session, randomFeeds(model));
}

TEST(Hints, EachChoosesItsKernelAndKeepsTheAnswer) {
  // Released files hold these.
  EXPECT_THAT(runtime::kernelHints(), ::testing::UnorderedElementsAre("xnnpack", "gemm", "winograd2", "winograd4"));
  for (const std::string_view kernel : runtime::kernelHints()) {
    const Model model = hinted(kConv, kernel);
    const Feeds feeds = randomFeeds(model);
    Session session(writeNfm(model));
    EXPECT_THAT(stepsOf(model), HasSubstr(concat("Conv:", kernel)));
    EXPECT_TRUE(agree(interpret(model, feeds), run(session, feeds), 100)) << kernel;
  }
}

TEST(Hints, ThoseThatDoNotApplyAreIgnored) {
  const std::string usual = stepsOf(parseModel(kConv));
  EXPECT_EQ(stepsOf(hinted(kConv, "a kernel of a later release")), usual);

  const Model foreign = parseModel(kConv);
  foreign.method().graph->firstNode()->hints = {{"kernel.other", std::string("gemm")}, {"number", int64_t{1}}};
  EXPECT_EQ(stepsOf(foreign), usual);

  const std::string_view pointwise =
      "method main(%x: f32[1,4,4,8]) { %y = Conv(%x, f32[8,1,1,8] random(1)) return %y }";
  EXPECT_EQ(stepsOf(hinted(pointwise, "winograd4")), stepsOf(parseModel(pointwise)));
}

TEST(Hints, SurviveLoadingAndCloningBesideThoseOfOtherDevices) {
  const Model model = parseModel(kConv);
  Attributes& hints = model.method().graph->firstNode()->hints;
  hints = {{"kernel.other", std::string("xnnpack")}};
  runtime::setKernelHint(hints, "winograd2");
  runtime::setKernelHint(hints, "gemm");
  const Model loaded = importNfm(writeNfm(model)).clone();
  EXPECT_EQ(loaded.method().graph->firstNode()->hints.size(), 2U);
  EXPECT_EQ(runtime::findKernelHint(loaded.method().graph->firstNode()->hints), "gemm");
}

}  // namespace
}  // namespace netfold::testing
