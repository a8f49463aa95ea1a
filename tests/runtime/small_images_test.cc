// Images about as small as their windows and strides, where kernels take their special cases.
#include "base/random.h"
#include "runtime/harness.h"

namespace netfold::testing {
namespace {

TEST(SmallImages, SamePaddingMatchesTheReference) {
  Random random(3);
  const auto pair = [&](int64_t most) { return join(Ints{random.integer(1, most), random.integer(1, most)}, ","); };
  for (int trial = 0; trial < 150; ++trial) {
    const int64_t groups = random.integer(1, 3);
    const int64_t inputs = random.integer(1, 2);
    const std::string kernel = pair(3);
    const std::string window =
        concat("strides=[", pair(4), "], padding=", trial % 4 == 0 ? "same_lower" : "same_upper");
    const std::string model =
        concat("method main(%x: f32[2,n,", random.integer(1, 6), ",", groups * inputs, "]) {", "%c = Conv(%x, f32[",
               groups * random.integer(1, 2), ",", kernel, ",", inputs, "] random(1)) {groups=", groups,
               ", dilations=[", pair(2), "], ", window, "}", "%m = MaxPool(%x) {kernel=[", kernel, "], ", window, "}",
               "%a = AveragePool(%x) {kernel=[", kernel, "], ", window, "}  return %c, %m, %a }");
    ASSERT_TRUE(matchesReference(model, {.sizes = {1, 4, 2, 7}}));
  }
}

TEST(SmallImages, UnevenPadsAndDilationsMatchTheReference) {
  Random random(5);
  const auto pair = [&](int64_t most) { return Ints{random.integer(1, most), random.integer(1, most)}; };
  for (int trial = 0; trial < 200; ++trial) {
    const Ints kernel = pair(3);
    Ints pads;
    for (size_t side = 0; side < 4; ++side)
      pads.push_back(random.integer(0, 1) * random.integer(0, kernel[side % 2] - 1));
    const int64_t groups = random.integer(1, 3);
    const std::string strides = join(pair(3), ",");
    const std::string window =
        concat("strides=[", strides, "], dilations=[", join(pair(2), ","), "], pads=[", join(pads, ","), "]");
    const std::string filter =
        concat("(%x, f32[6,", join(kernel, ","), ",", 6 / groups, "] random(1)) {groups=", groups, ", ", window, "}");
    const std::string pool = concat("(%x) {kernel=[", join(kernel, ","), "], ceil_mode=", trial % 2, ", ", window, "}");
    const std::string model =
        concat("method main(%x: f32[2,n,", random.integer(5, 8), ",6]) { %c = Conv", filter, " %t = ConvTranspose",
               filter, " %m = MaxPool", pool, " %a = AveragePool", pool, " return %c, %t, %m, %a }");
    ASSERT_TRUE(matchesReference(model, {.sizes = {5, 8}}));
  }
}

TEST(SmallImages, AnEmptyOneGivesTheBiasOverItsPadding) {
  const std::string conv = "Conv(%x, f32[8,3,3,8] random(1), f32[8] random(2)) {pads=[2,1,2,1], min=0}";
  const std::string depthwise = "Conv(%x, f32[8,3,3,1] random(1), f32[8] random(2)) {pads=[2,1,2,1], groups=8}";
  const std::string transposed = "ConvTranspose(%x, f32[8,3,3,8] random(1), f32[8] random(2))";
  const auto check = [](const std::string& node, const Check& wanted) {
    EXPECT_TRUE(matchesReference(concat("method main(%x: f32[2,n,4,8]) { %y = ", node, " return %y }"), wanted));
  };
  const std::vector<int64_t> sizes{2, 0, 1};
  check(conv, {"winograd", 100, sizes});
  check(conv, {"xnnpack", 100, sizes, {"winograd", "gemm"}});
  check(conv, {"gemm", 100, sizes, {"winograd", "xnnpack"}});
  check(depthwise, {"depthwise", 100, sizes});
  check(transposed, {"xnnpack", 100, sizes});
}

}  // namespace
}  // namespace netfold::testing
