#include "ops/dim.h"

#include "support/ir.h"

namespace netfold {
namespace {

const Dim kH = Dim::symbol("h");
const Dim kW = Dim::symbol("w");

TEST(Dim, EqualExpressionsAreEqualHoweverTheyWereBuilt) {
  EXPECT_TRUE((kH + 1) * (kW - 1) == kW * kH - kH + kW - 1);
  EXPECT_TRUE(kH * 3 - kH * 3 == 0);
  EXPECT_TRUE(floorDiv(kH - 3, 2) + 2 == ceilDiv(kH, 2));
  EXPECT_TRUE(floorDiv(kH * kW * 12, kW * 4) == kH * 3);
}

TEST(Dim, ClaimsNoEqualityThatCouldFail) {
  EXPECT_FALSE(floorDiv(kH, 2) * 2 == kH);
  EXPECT_FALSE(Dim::unknown() == Dim::unknown());
  EXPECT_FALSE(Dim::symbol("h*w") == kH * kW);
  EXPECT_TRUE(floorDiv(kH, kW).isUnknown());
  EXPECT_TRUE((Dim(INT64_MAX) + 1).isUnknown());
}

TEST(Dim, KnowsThatSizesAreNotNegative) {
  EXPECT_TRUE(ceilDiv(kH, 2).neverEquals(-1));
  EXPECT_FALSE(kH.neverEquals(0));
  EXPECT_FALSE((kH - kW).isAtLeast(0));
}

TEST(Dim, DividesTowardsMinusInfinity) {
  EXPECT_TRUE(floorDiv(Dim(-7), 2) == -4);
  EXPECT_TRUE(floorDiv(Dim(7), -2) == -4);
  EXPECT_TRUE(floorDiv(Dim(7), 0).isUnknown());
}

TEST(Dim, BroadcastingSettles) {
  EXPECT_TRUE(broadcast(kH, 5) == 5);
  EXPECT_TRUE(broadcast(1, kH) == kH);
  EXPECT_TRUE(broadcast(broadcast(kH, kW), broadcast(kH * 2, kH)) == broadcast(kW, broadcast(kH, kH * 2)));
  EXPECT_TRUE(broadcast(broadcast(kH, kW), kH) == broadcast(kW, kH));
  EXPECT_TRUE(testing::failsWith(ErrorCode::InvalidModel, "do not broadcast", [] { broadcast(Dim(2), 3); }));
}

TEST(Dim, IsSpelledAsArithmetic) {
  EXPECT_EQ(concat(Dims{2, kH, ceilDiv(kW, 2) * 2 - 1, Dim::unknown()}), "[2,h,2*floor((w+1)/2)-1,?]");
}

TEST(Dim, OccurrencesOfANameMayDiffer) {
  const Dim other = Dim::symbol("h", 1);
  EXPECT_FALSE(other == kH);
  EXPECT_TRUE(floorDiv(broadcast(kH, other), 2).asDeclared() == floorDiv(kH, 2));
  EXPECT_TRUE((other - kH).asDeclared().isUnknown());
}

TEST(Dim, ZeroBroadcastsOnlyToZero) {
  EXPECT_TRUE((kH * 12).isZeroOnlyWith(broadcast(kH, kW) * 4));
  EXPECT_FALSE((kH * kW).isZeroOnlyWith(kH));
  EXPECT_FALSE(broadcast(kH, kW).isZeroOnlyWith(kH));
}

}  // namespace
}  // namespace netfold
