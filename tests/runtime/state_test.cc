#include "runtime/state.h"

#include "base/encoding.h"
#include "runtime/harness.h"

namespace netfold::testing {
namespace {

using ::testing::ElementsAre;

Floats answerTo(StateKeeper& keeper, const Tensor& x) {
  const Feed feed{"x", x.view()};
  const std::span<const TensorView> outputs = keeper.run({&feed, 1});
  EXPECT_EQ(outputs.size(), 1);
  return toFloats(Tensor::borrow(outputs[0]));
}

TEST(StateKeeper, StartsACacheOfThePastEmptyAndLetsItGrow) {
  const auto session = sessionOf(R"(method main(%x: f32[batch,1], %past: f32[batch,length]) {
    %all = Concat(%past, %x) {axis=1}
    return present: %all, y: %all
  })");
  StateKeeper keeper(*session);
  keeper.keep("past", "present");
  EXPECT_THAT(answerTo(keeper, Tensor::of<float>({2, 1}, {1, 2})), ElementsAre(1, 2));
  EXPECT_THAT(answerTo(keeper, Tensor::of<float>({2, 1}, {3, 4})), ElementsAre(1, 3, 2, 4));
  keeper.reset();
  EXPECT_THAT(answerTo(keeper, Tensor::of<float>({1, 1}, {5})), ElementsAre(5));
}

TEST(StateKeeper, StartsFromRealZeroAndConvertsBetweenScales) {
  const auto session = sessionOf(R"(method main(%x: f32[1], %h: i8<0.5:-100>[1]) {
    %next = Add(%x, %h) as i8<1:7>
    %y = Dequantize(%h)
    return y: %y, next: %next
  })");
  StateKeeper keeper(*session);
  keeper.keep("h", "next");
  for (const float sum : {0.0F, 3.0F, 6.0F}) EXPECT_THAT(answerTo(keeper, Tensor::list<float>({3})), ElementsAre(sum));
  EXPECT_TRUE(failsWith(ErrorCode::InvalidModel, "no such port", [&] { keeper.keep("h", "other"); }));
}

}  // namespace
}  // namespace netfold::testing
