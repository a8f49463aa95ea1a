#include "quant/observe/observers.h"

#include <cmath>

#include "base/encoding.h"
#include "base/random.h"
#include "quant/observe/recorder.h"
#include "quant/observe/samples.h"
#include "support/ir.h"

namespace netfold::quant {
namespace {

Floats uniform(size_t count, float low, float high, uint64_t seed = 1) {
  Random random(seed);
  Floats values(count);
  for (float& value : values) value = random.uniform(low, high);
  return values;
}

Distribution distributionOf(const std::vector<Floats>& samples) {
  Recorder recorder(1, false);
  for (const Floats& sample : samples) recorder.add(sample);
  return recorder.distribution();
}

Range rangeBy(Observer observer, const Distribution& values, LayerSettings settings = {}) {
  settings.observer = observer;
  return chooseRange(values, settings).range;
}

/// Exponentially distributed with mean 1: the share above x is exp(-x).
Distribution longTail() {
  Floats values(1'000'000);
  for (size_t i = 0; i < values.size(); ++i) values[i] = -std::log((static_cast<float>(i) + 0.5F) / 1e6F);
  return distributionOf({values});
}

TEST(Recorder, KeepsEarlierValuesWhenItsRangeGrows) {
  const Distribution values = distributionOf({Floats(50), uniform(1000, -1, 1), uniform(1000, 90, 100)});
  EXPECT_NEAR(values.range.min, -1, 0.01);
  EXPECT_NEAR(values.range.max, 100, 0.1);
  EXPECT_EQ(values.zeros, 50);
  EXPECT_NEAR(values.nonZeros(), 2000, 0.1);
  EXPECT_NEAR(values.shareOutside({-1.1F, 1.1F}), 1000.0 / 2050, 1e-3);
}

TEST(Recorder, KnowsEachChannelAndScalesItAfterwards) {
  Recorder recorder(2, true);
  recorder.add(Floats{1, 100, 3, -100});
  recorder.add(Floats{2, 30});
  const ChannelStatistics channels = recorder.channels();
  EXPECT_EQ(channels.min, (Floats{1, -100}));
  EXPECT_EQ(channels.max, (Floats{3, 100}));
  EXPECT_EQ(channels.mean, (Floats{2, 10}));
  EXPECT_EQ(recorder.elementsPerSample(), 3);

  const Distribution scaled = recorder.distribution({10, 0.1F});
  EXPECT_FLOAT_EQ(scaled.range.min, -10);
  EXPECT_FLOAT_EQ(scaled.range.max, 30);
  EXPECT_NEAR(scaled.shareOutside({-11, 15}), 2.0 / 6, 1e-4);
}

TEST(Recorder, NoticesWhatIsNotFinite) {
  for (const float bad : {NAN, INFINITY, -3e38F}) {
    Recorder recorder(1, false);
    recorder.add(Floats{1, bad});
    EXPECT_FALSE(recorder.isFinite()) << bad;
  }
}

TEST(Observers, MovingAverageFollowsTheTypicalSample) {
  const Distribution values = distributionOf({{-1, 2}, {-3, 10}, {-2, 3}});
  EXPECT_FLOAT_EQ(rangeBy(Observer::MinMax, values).max, 10);
  EXPECT_FLOAT_EQ(rangeBy(Observer::MovingAverage, values).min, -2);
  EXPECT_FLOAT_EQ(rangeBy(Observer::MovingAverage, values).max, 5);
}

TEST(Observers, PercentileCutsThatShareOfTheTail) {
  EXPECT_NEAR(rangeBy(Observer::Percentile, longTail(), {.percentile = 99}).max, std::log(100), 0.02);
  EXPECT_NEAR(rangeBy(Observer::Percentile, longTail()).max, std::log(10'000), 0.02);
  const Range both = rangeBy(Observer::Percentile, distributionOf({uniform(100'000, -1, 1)}), {.percentile = 90});
  EXPECT_NEAR(both.min, -0.9, 0.01);
  EXPECT_NEAR(both.max, 0.9, 0.01);
}

TEST(Observers, LeastSquaresBalancesRoundingAndClipping) {
  // (c / 255)^2 / 12 + 2 exp(-c) is least at c = 11.15.
  EXPECT_NEAR(rangeBy(Observer::Mse, longTail()).max, 11.15, 0.6);
  EXPECT_NEAR(rangeBy(Observer::Mse, distributionOf({uniform(100'000, 0, 1)})).max, 1, 0.01);
}

TEST(Observers, EntropyDropsRareOutliersOnly) {
  Floats values = uniform(200'000, 0, 1);
  EXPECT_NEAR(rangeBy(Observer::Entropy, distributionOf({values})).max, 1, 0.01);
  for (float& value : values) value = value * value * value;
  values[0] = 3;
  const float end = rangeBy(Observer::Entropy, distributionOf({values})).max;
  EXPECT_GT(end, 0.7);
  EXPECT_LT(end, 1.5);
}

TEST(Observers, SymmetricRangesHaveNoZeroPoint) {
  const Range range = rangeBy(Observer::MinMax, distributionOf({{-1, 2.54F}}), {.symmetric = true});
  EXPECT_EQ(int8Covering(range, true), ElementType::perTensor(DType::Int8, 2.54F / 127, 0));
}

TEST(Int8Covering, CoversTheRangeAndWastesLessThanAStep) {
  for (const Range range : {Range{0, 6}, {-6, 0}, {-3, 41}, {-0.001F, 100}, {-100, 0.001F}, {2, 5}, {-1, 1}}) {
    const ElementType type = int8Covering(range);
    const Range covered = coveredBy(type);
    EXPECT_LE(covered.min, std::min(range.min, 0.0F) * 0.999'999F);
    EXPECT_GE(covered.max, range.max * 0.999'999F);
    EXPECT_LE(covered.width(), range.withZero().width() * 256.1F / 255);
    EXPECT_EQ(toFloats(fromFloats(type, {}, Floats{0})), Floats{0});
  }
}

TEST(Reservoir, DrawsEvenlyFromAStream) {
  Reservoir reservoir(200);
  size_t returned = 0;
  for (int i = 0; i < 4000; ++i) returned += reservoir.offer({{}, i < 1000 ? "early" : "late"}) ? 1 : 0;
  EXPECT_EQ(returned, 3800U);
  const Samples& kept = reservoir.samples();
  EXPECT_NEAR(std::count_if(kept.begin(), kept.end(), [](const auto& sample) { return sample.tag == "early"; }), 50,
              20);
}

}  // namespace
}  // namespace netfold::quant
