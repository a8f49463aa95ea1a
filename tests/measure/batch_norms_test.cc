#include "measure/batch_norms.h"

#include <gtest/gtest.h>

#include <cmath>

#include "base/text.h"
#include "support/ir.h"

namespace netfold {
namespace {

/// Its last node fails if it is run.
Model normalizing(std::string_view mean, std::string_view variance) {
  return parseModel(concat(R"(method main(%x: f32[n,2,2], %index: i64[] = i64[] 99) {
    %a = Neg(%x)
    %b = BatchNormalization(%a, f32[2] 1, f32[2] 0, f32[2] )",
                           mean, ", f32[2] ", variance, R"() {axis=1, epsilon=0}
    %y = Gather(%b, %index)
    return y: %y
  })"));
}

/// After the Neg, the channels have the means 1 and -4, and the variances 1 and 4.
std::vector<Feeds> samples(size_t count) { return {count, {{"x", testing::tensor("f32[1,2,2] [0,-2, 2,6]")}}}; }

TEST(BatchNormMismatch, IsTheMeanDivergenceOfTheChannels) {
  EXPECT_NEAR(batchNormMismatch(normalizing("[1,-4]", "[1,4]"), samples(8)).value(), 0, 1e-9);
  // KL(N(m, v) || N(M, V)) = (ln(V / v) + (v + (m - M)^2) / V - 1) / 2.
  const double first = (std::log(2.0) + (1 + 4) / 2.0 - 1) / 2;
  const double second = (std::log(0.25) + 4 - 1) / 2;
  EXPECT_NEAR(batchNormMismatch(normalizing("[3,-4]", "[2,1]"), samples(8)).value(), (first + second) / 2, 1e-6);
}

TEST(BatchNormMismatch, IsAbsentWithoutStatisticsOnEitherSide) {
  EXPECT_FALSE(batchNormMismatch(normalizing("0", "1"), samples(8)));
  EXPECT_FALSE(batchNormMismatch(normalizing("[1,-4]", "[1,4]"), samples(1)));
}

}  // namespace
}  // namespace netfold
