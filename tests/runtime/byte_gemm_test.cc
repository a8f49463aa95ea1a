// Products of bytes, against sums that are worked out here in 64 bits.
#include "runtime/kernels/byte_gemm.h"

#include <cmath>

#include "base/encoding.h"
#include "base/random.h"
#include "runtime/harness.h"
#include "runtime/kernels/row_rounding.h"

namespace netfold::testing {
namespace {

using kernels::kLaneLimit;
using kernels::kPanel;

/// Levels within the zero point's window, but for one in about `rarity` that is anywhere.
Ints activations(Random& random, size_t count, int32_t zeroPoint, int64_t rarity) {
  const int32_t start = kernels::windowStartOf(zeroPoint);
  Ints levels(count);
  for (int64_t& level : levels) {
    level = random.integer(1, rarity) == 1 ? random.integer(-128, 127) : start + random.integer(0, 127);
  }
  return levels;
}

Ints weightsUpTo(Random& random, size_t count, int64_t largest) {
  Ints weights(count);
  for (int64_t& weight : weights) weight = random.integer(-largest, largest);
  return weights;
}

/// With scales of 1, a Linear that gives floats gives the sums themselves.
::testing::AssertionResult givesExactSums(const Ints& x, int32_t zeroPoint, const Ints& weights, size_t depth,
                                          bool isUnsigned = false) {
  const size_t rows = x.size() / depth;
  const size_t columns = weights.size() / depth;
  Floats expected;
  for (size_t i = 0; i < rows * columns; ++i) {
    int64_t sum = 0;
    for (size_t k = 0; k < depth; ++k)
      sum += (x[i / columns * depth + k] - zeroPoint) * weights[i % columns * depth + k];
    expected.push_back(static_cast<float>(sum));
  }
  Ints stored = x;
  for (int64_t& level : stored) level += isUnsigned ? 128 : 0;
  const std::string type =
      concat(isUnsigned ? "u8<1:" : "i8<1:", zeroPoint + (isUnsigned ? 128 : 0), ">[", rows, ",", depth, "]");
  const auto session = sessionOf(concat("method main(%x: ", type, ") { %y = Linear(%x, i8<1>[", columns, ",", depth,
                                        "] [", join(weights), "]) return y: %y }"),
                                 {.withoutKernels = {"xnnpack"}});
  if (toFloats(run(*session, {{"x", tensor(concat(type, " [", join(stored), "]"))}})[0]) == expected) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << type << " by " << columns << " columns";
}

TEST(ByteGemm, IsExactForEveryShapeWindowAndShareOfOutliers) {
  Random random(3);
  for (int trial = 0; trial < 120; ++trial) {
    const auto rows = static_cast<size_t>(random.integer(1, 23));
    const auto depth = static_cast<size_t>(random.integer(1, 90));
    const auto columns = static_cast<size_t>(random.integer(1, trial % 10 == 0 ? 150 : 20));
    const auto zeroPoint = static_cast<int32_t>(trial % 4 == 0 ? -128 : random.integer(-128, 127));
    const int64_t rarity = std::array{1, 15, 60, 1 << 30}[trial / 4 % 4];
    // Weights up to 32 always fit their lanes, and those up to 127 hardly ever do.
    EXPECT_TRUE(givesExactSums(activations(random, rows * depth, zeroPoint, rarity), zeroPoint,
                               weightsUpTo(random, columns * depth, trial % 3 == 0 ? 127 : 32), depth, trial % 5 == 0));
  }
}

TEST(ByteGemm, WidensLargeWeightsForRowsFullOfOutliers) {
  Random random(4);
  for (const size_t depth : {200, 601}) {
    EXPECT_TRUE(givesExactSums(activations(random, 6 * depth, 0, 1), 0, weightsUpTo(random, 171 * depth, 40), depth));
  }
}

TEST(ByteGemm, SumsInSixteenBitsOnlyUpToTheLaneLimit) {
  constexpr size_t kDepth = 48;
  for (const int64_t sign : {1, -1}) {
    for (const int64_t total : {kLaneLimit, kLaneLimit + 1}) {
      for (size_t last = 0; last < kDepth; ++last) {
        Ints weights(kDepth);
        int64_t rest = total;
        for (size_t k = 0; k < kDepth; ++k) {
          if (k != last && kernels::laneOf(k) == kernels::laneOf(last)) weights[k] = sign * 30, rest -= 30;
        }
        weights[last] = sign * rest;
        const std::vector<int8_t> bytes(weights.begin(), weights.end());
        std::vector<uint8_t> panels(kPanel * kDepth);
        kernels::packTransposed(bytes.data(), kDepth / 4, 1, kDepth / 4, panels.data());
        std::array<int32_t, kPanel> sums{};
        EXPECT_EQ(kernels::sumColumns({panels.data(), 1, kDepth}, sums.data()), total == kLaneLimit) << last;
        EXPECT_EQ(sums[0], sign * total);
        if (last % 13 == 0) EXPECT_TRUE(givesExactSums(Ints(5 * kDepth, -1), -128, weights, kDepth));
      }
    }
  }
}

TEST(ByteGemm, PadsPatchesWithTheZeroPoint) {
  Random random(5);
  for (const int32_t zeroPoint : {-128, -20, 100}) {
    for (const std::string form :
         {"3,3,6] random(1, -30, 30)) {pads=[1,2,1,0], strides=[2,1]}", "1,1,3] random(1, -30, 30)) {groups=2}"}) {
      const std::string type = concat("i8<0.1:", zeroPoint, ">[2,9,7,6]");
      const Model model =
          parseModel(concat("method main(%x: ", type, ") { %y = Conv(%x, i8<0.01>[10,", form, " return y: %y }"));
      const Feeds feeds{{"x", tensor(concat(type, " [", join(activations(random, 756, zeroPoint, 50)), "]"))}};
      Session session(writeNfm(model), {.withoutKernels = {"xnnpack"}});
      EXPECT_TRUE(agree(interpret(model, feeds), run(session, feeds), 120));
    }
  }
}

/// Sums of uniform numbers, which are near a bell curve.
Floats bellCurve(Random& random, size_t count) {
  Floats row(count + 4);
  for (size_t i = 0; i < 6 * count; ++i) row[i / 6] += static_cast<float>(random.integer(-1000, 1000)) / 1414;
  return row;
}

TEST(SevenBitRows, FitTheirBulkInTheWindowAndClipNothing) {
  constexpr size_t kCount = 381;
  Random random(6);
  Floats row = bellCurve(random, kCount);
  row[5] = 900;
  row[380] = -70;
  std::vector<int16_t> integers(row.size());
  const auto [scale, start] = kernels::roundRowToWindow(row.data(), kCount, INT16_MAX, integers.data());
  // The deviation is 1, and without the two huge elements the row spans about 6.
  EXPECT_LT(scale, 8.0 / 127);
  size_t outliers = 0;
  for (size_t i = 0; i < kCount; ++i) {
    EXPECT_NEAR(static_cast<float>(integers[i]) * scale, row[i], scale * 0.51);
    outliers += integers[i] < start || integers[i] >= start + kernels::kWindowLevels ? 1 : 0;
  }
  EXPECT_LE(outliers, 4);
}

std::string sevenBitLinear(const std::string& depth) {
  return concat("method main(%x: f32[n,", depth, "]) { %y = Linear(%x, i8<0.01>[45,", depth,
                "] random(1, -30, 30), f32[45] random(2)) {dynamic_int8=true, seven_bit_rows=true} return y: %y }");
}

// Six deviations in 126 levels leave a bell curve 37 dB.
TEST(SevenBitRows, KeepWhatSevenBitsCan) {
  for (const std::string depth : {"1", "37", "384", "1001"}) {
    EXPECT_TRUE(matchesReference(sevenBitLinear(depth), {"gemm-dynamic-i8", 36, {1, 14, 70}}));
  }
}

TEST(SevenBitRows, TakeSparseHugeAndBrokenRows) {
  constexpr size_t kDepth = 96;
  const Model model = parseModel(sevenBitLinear("96"));
  Session session(writeNfm(model));
  const auto answers = [&](const Floats& row) {
    const Feeds feeds{{"x", Tensor::of({1, kDepth}, Floats(row.begin(), row.begin() + kDepth))}};
    return std::pair(interpret(model, feeds), run(session, feeds));
  };
  Random random(7);
  Floats sparse = bellCurve(random, kDepth);
  for (size_t i = 0; i < kDepth; i += 8) sparse[i] = 0;
  Floats spiked = bellCurve(random, kDepth);
  spiked[17] = -3e4F;
  for (const Floats& row : {sparse, spiked, Floats(kDepth), Floats(kDepth, 1e30F)}) {
    const auto [expected, actual] = answers(row);
    EXPECT_TRUE(agree(expected, actual, 60));
  }
  for (const float broken : {NAN, -NAN, INFINITY, -INFINITY}) {
    spiked[40] = broken;
    for (const float y : toFloats(answers(spiked).second[0])) EXPECT_FALSE(std::isfinite(y));
  }
}

}  // namespace
}  // namespace netfold::testing
