#include "measure/resumable.h"

#include <gmock/gmock.h>

#include "support/ir.h"

namespace netfold {
namespace {

/// Holds on to `held` while it runs, and fails for a negative count.
Resumable<int> countTo(int count, std::shared_ptr<int> held) {
  for (int i = 1; i <= count; ++i) co_yield {Stage::Rank, static_cast<size_t>(count - i)};
  if (count < 0) fail(ErrorCode::InvalidInput, "negative");
  co_return count + *held;
}

Resumable<int> sumOf(std::vector<int> counts, std::shared_ptr<int> held) {
  int sum = 0;
  for (const int count : counts) sum += co_await countTo(count, held);
  co_yield {Stage::Finish};
  co_return sum;
}

TEST(Resumable, PausesWhereTheAwaitedWorkDoes) {
  const auto held = std::make_shared<int>(0);
  Resumable<int> work = sumOf({2, 0, 1}, held);
  std::vector<std::string> steps;
  while (!work.isDone()) {
    const Progress progress = work.step();
    steps.push_back(concat(namesOf(Stage{})[static_cast<size_t>(progress.stage)], progress.done, '/', progress.total));
  }
  EXPECT_THAT(steps, ::testing::ElementsAre("rank1/2", "rank2/2", "rank3/3", "finish1/1", "finish2/2"));
  EXPECT_EQ(work.takeResult(), 3);
}

TEST(Resumable, AwaitsAnyAmountOfWorkWithoutGrowingTheStack) {
  const auto held = std::make_shared<int>(1);
  Resumable<int> work = sumOf(std::vector<int>(100'000), held);
  while (!work.isDone()) work.step();
  EXPECT_EQ(work.takeResult(), 100'000);
}

TEST(Resumable, FreesItsLocalsWhenGivenUpOrFailed) {
  const auto held = std::make_shared<int>(0);
  {
    Resumable<int> givenUp = sumOf({5}, held);
    givenUp.step();
    EXPECT_EQ(held.use_count(), 3);
    Resumable<int> failing = sumOf({-1}, held);
    EXPECT_TRUE(testing::failsWith(ErrorCode::InvalidInput, "negative", [&] { failing.step(); }));
  }
  EXPECT_EQ(held.use_count(), 1);
}

}  // namespace
}  // namespace netfold
