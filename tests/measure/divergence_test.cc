#include "measure/divergence.h"

#include <gtest/gtest.h>

#include <cmath>

namespace netfold {
namespace {

DivergenceMeter measured(const Shape& shape, const Floats& expected, const Floats& actual) {
  DivergenceMeter meter;
  meter.add(Tensor::of(shape, expected).view(), Tensor::of(shape, actual).view());
  return meter;
}

TEST(Divergence, IsTheMeanOverPositions) {
  // Odds of 3 to 1 against 1 to 3 are half of log 3 apart. An offset on all logits changes nothing.
  const float three = std::log(3.0F);
  const DivergenceMeter meter = measured({1, 2, 2}, {three, 0, 1, 2}, {0, three, 41, 42});
  EXPECT_NEAR(meter.divergence(), three / 4, 1e-6);
  EXPECT_EQ(meter.agreement(), 0.5);
}

TEST(Divergence, LeavesOutTokensThatBothRuleOut) {
  EXPECT_NEAR(measured({1, 3}, {0, 1, -INFINITY}, {0, 1, -INFINITY}).divergence(), 0, 1e-6);
}

TEST(Divergence, IsInfiniteForANaN) { EXPECT_EQ(measured({1, 2}, {0, 1}, {0, NAN}).divergence(), INFINITY); }

}  // namespace
}  // namespace netfold
