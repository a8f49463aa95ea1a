#include "runtime/cache.h"

#include <algorithm>

#include "base/encoding.h"
#include "ops/heads.h"
#include "ops/reduction.h"
#include "ops/shaping.h"
#include "runtime/kernel_table.h"

namespace netfold::runtime {
namespace {

using namespace ops::cached;

size_t countReadsOfData(const Graph& graph, const Value* value) {
  auto reads = std::ranges::count(graph.outputs, value);
  for (const Group& group : graph.groups) {
    if (!group.first().op.is(ops::ShapeOf)) reads += std::ranges::count(group.operands, value);
  }
  return static_cast<size_t>(reads);
}

}  // namespace

bool canExtendInPlace(const Graph& graph, const Group& group, std::span<const PortPair> pairs) {
  if (!group.first().op.is(ops::CachedAttention) || group.step->label.name != kCachedAttentionKernel ||
      group.first().hasEncodedTensors()) {
    return false;
  }
  return std::ranges::all_of(std::array<size_t, 2>{0, 1}, [&](size_t i) {
    const Value* past = group.operands[kPastKeys + i];
    const Value* present = group.results()[1 + i];
    const auto output = static_cast<size_t>(std::ranges::find(graph.outputs, present) - graph.outputs.begin());
    return std::ranges::count(pairs, PortPair{past->id, output}) == 1 && countReadsOfData(graph, past) == 1 &&
           countReadsOfData(graph, present) == 1;
  });
}

bool differOnlyInCacheLength(Views before, Views now) {
  for (size_t i = 0; i < now.size(); ++i) {
    Shape expected = before[i].shape;
    if (i == kPastKeys || i == kPastValues) expected[kPositionAxis] = now[kPastKeys].shape[kPositionAxis];
    if (i == kMask && expected.rank() > 0 && now[i].shape.rank() > 0)
      expected[expected.rank() - 1] = now[i].shape.back();
    if (expected != now[i].shape) return false;
  }
  // The step itself checks the length of a causal mask.
  if (now.size() != kMask + 1 || now[kMask].shape.rank() == 0) return true;
  return now[kMask].shape.back() == 1 || now[kMask].shape.back() == presentLength(now);
}

bool onlyCounts(const Group& group) {
  const Node& node = group.first();
  if (node.op.is(ops::ShapeOf)) return true;
  // Sums of integers run on the reference kernel, which keeps nothing from a reshape.
  const Tensor* axes = node.op.is(ops::ReduceSum) && !isFloat(node.type(0).decoded()) ? node.constant(1) : nullptr;
  return axes != nullptr && node.operands[0]->type.hasRank(2) && axes->count() == 1 &&
         resolveAxis(storedInteger(axes->view(), 0), 2) == 1;
}

bool givesSameShape(const Group& group, const Shape& before, const Shape& now) {
  return before.rank() == now.rank() && (group.first().op.is(ops::ShapeOf) || before[0] == now[0]);
}

}  // namespace netfold::runtime
