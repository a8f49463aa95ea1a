// The plan by itself: no step is made, and no value has memory.
#include "runtime/plan.h"

#include "runtime/arena.h"
#include "runtime/graph_builder.h"
#include "runtime/harness.h"
#include "runtime/plan_cache.h"

namespace netfold::testing {
namespace {

using runtime::Plan;
using runtime::Timing;
using ::testing::ElementsAre;

class Planner {
 public:
  explicit Planner(std::string_view text)
      : graph_(runtime::buildGraph(NfmFile(parseModel(text)).contents().methods[0].graph, engine_)) {}

  Plan plan(const std::vector<Shape>& inputs) const {
    return runtime::makePlan(graph_, inputs, [&](size_t group, runtime::Infos operands, std::span<const ValueInfo>) {
      std::vector<Tensor> constants;
      for (const ValueInfo* operand : operands) constants.push_back(*operand->constant);
      return evaluate(graph_.groups[group].first().op, constants);
    });
  }

  /// The slot of a group's first result.
  const Plan::Slot& slotOf(const Plan& plan, size_t group) const {
    return plan.slots[graph_.groups.at(group).results()[0]->id];
  }

  /// Each group as its operators, such as "Conv+Add".
  std::vector<std::string> groups() const {
    std::vector<std::string> all;
    for (const runtime::Group& group : graph_.groups) {
      std::vector<std::string> ops;
      for (const runtime::Node& node : group.nodes) ops.emplace_back(node.op.name());
      all.push_back(join(ops, "+"));
    }
    return all;
  }

 private:
  runtime::Engine engine_;
  runtime::Graph graph_;
};

TEST(Plan, ReusesThePlaceOfAValueAfterItsLastUse) {
  const Planner planner(R"(method main(%x: f32[n]) {
    %a = Tan(%x)
    %b = Atan(%a)
    %c = Tan(%b)
    return y: %c })");
  const Plan plan = planner.plan({{100}});
  EXPECT_THAT(plan.timings, ::testing::Each(Timing::Planned));
  EXPECT_EQ(concat(planner.slotOf(plan, 2).info.type), "f32[100]");
  // 400 bytes take 448, which is the next multiple of the alignment.
  EXPECT_EQ(planner.slotOf(plan, 0).place, 0);
  EXPECT_EQ(planner.slotOf(plan, 1).place, 448);
  EXPECT_EQ(planner.slotOf(plan, 2).place, 0);
  EXPECT_EQ(plan.arenaBytes, 896);
  EXPECT_EQ(planner.plan({{16}}).arenaBytes, 128);
}

TEST(Plan, KeepsAValueForAsLongAsAnAliasOfItIsRead) {
  const Planner planner(R"(method main(%x: f32[4,4]) {
    %a = Tan(%x)
    %flat = Reshape(%a, i64[1] -1)
    %b = Atan(%flat)
    %c = Tan(%b)
    return y: %c, flat: %flat })");
  const Plan plan = planner.plan({{4, 4}});
  EXPECT_EQ(planner.slotOf(plan, 1).owner, planner.slotOf(plan, 0).owner);
  EXPECT_EQ(planner.slotOf(plan, 0).lastUse, 4);
  EXPECT_EQ(plan.arenaBytes, 3 * 64);
}

TEST(Plan, SettlesWhatFollowsFromShapesAndLeavesWhatFollowsFromData) {
  const Planner planner(R"(method main(%x: f32[n]) {
    %shape = Shape(%x)
    %real = Cast(%shape) {to=float32}
    %where = NonZero(%x)
    %picked = Gather(%x, %where)
    %tangent = Tan(%picked)
    return real: %real, y: %tangent })");
  const Plan plan = planner.plan({{7}});
  EXPECT_THAT(plan.timings, ElementsAre(Timing::Settled, Timing::Settled, Timing::Late, Timing::Late, Timing::Late));
  EXPECT_EQ(planner.slotOf(plan, 1).info.constant, tensor("f32[1] 7"));
  EXPECT_EQ(plan.arenaBytes, 0);
  EXPECT_EQ(plan.lateBuffers, 2);
}

TEST(Plan, HasNoPlaceForTheValuesWithinAGroup) {
  const Planner planner(R"(method main(%x: f32[1,n,n,4]) {
    %wide = Conv(%x, f32[64,1,1,4] random(1))
    %other = Tan(%x)
    %active = HardSwish(%wide)
    %filtered = Conv(%active, f32[64,3,3,1] random(2)) {groups=64, pads=[1,1,1,1]}
    %narrow = Conv(%filtered, f32[4,1,1,64] random(3))
    %y = Add(%other, %narrow)
    return y: %y })");
  EXPECT_THAT(planner.groups(), ElementsAre("Tan", "Conv+HardSwish+Conv+Conv+Add"));
  EXPECT_EQ(planner.plan({{1, 8, 8, 4}}).arenaBytes, 2 * 8 * 8 * 4 * sizeof(float));
}

TEST(Arena, ReusesWhatIsDead) {
  runtime::ArenaPlanner arena;
  EXPECT_EQ(arena.place(100, 0, 1), 0);
  EXPECT_EQ(arena.place(64, 1, 3), 128);
  EXPECT_EQ(arena.place(129, 2, 3), 192);
  EXPECT_EQ(arena.place(128, 3, 3), 0);
  EXPECT_EQ(arena.size(), 384);
}

TEST(PlanCache, KeepsSmallPlansOfRecentShapes) {
  const Planner planner(R"(method main(%x: f32[n]) {
    %shape = Shape(%x)
    %ones = Expand(f32[] 1, %shape)
    return y: %ones })");
  runtime::PlanCache cache;
  const auto wasKept = [&](int64_t size) {
    const std::vector<Shape> shapes{Shape{size}};
    bool isKept = true;
    const Plan& plan = cache.planFor(shapes, [&] {
      isKept = false;
      return planner.plan(shapes);
    });
    EXPECT_EQ(planner.slotOf(plan, 1).info.type.staticShape(), shapes[0]);
    return isKept;
  };
  for (int64_t size = 1; size <= 20; ++size) EXPECT_FALSE(wasKept(size));
  for (int64_t size = 1; size <= 20; ++size) EXPECT_TRUE(wasKept(size));
  for (int64_t size = 21; size <= 40; ++size) EXPECT_FALSE(wasKept(size));
  EXPECT_TRUE(wasKept(20));
  EXPECT_FALSE(wasKept(1));
  // This one holds four megabytes of ones.
  EXPECT_FALSE(wasKept(1 << 20));
  EXPECT_FALSE(wasKept(41));
  EXPECT_FALSE(wasKept(1 << 20));
}

}  // namespace
}  // namespace netfold::testing
