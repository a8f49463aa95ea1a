#include "runtime/plan_cache.h"

#include <algorithm>

namespace netfold::runtime {
namespace {

/// What the plans that are not in use may take together.
constexpr size_t kMostIdleBytes = 2 << 20;
constexpr size_t kMostIdlePlans = 32;

size_t bytesOf(const Plan& plan) {
  size_t bytes = plan.slots.size() * sizeof(Plan::Slot);
  for (const Plan::Slot& slot : plan.slots) {
    if (slot.info.constant) bytes += slot.info.constant->buffer().size();
    if (slot.info.type.dims) bytes += slot.info.type.dims->size() * sizeof(Dim);
  }
  return bytes;
}

}  // namespace

const Plan& PlanCache::planFor(const std::vector<Shape>& shapes, const std::function<Plan()>& make) {
  if (const auto found = std::ranges::find(entries_, shapes, &Entry::shapes); found != entries_.end()) {
    entries_.splice(entries_.begin(), entries_, found);
    return found->plan;
  }
  size_t bytes = 0;
  size_t count = 0;
  entries_.remove_if([&](const Entry& entry) {
    bytes += entry.bytes;
    return bytes > kMostIdleBytes || ++count > kMostIdlePlans;
  });
  Entry& entry = entries_.emplace_front(Entry{shapes, make()});
  entry.bytes = bytesOf(entry.plan);
  return entry.plan;
}

}  // namespace netfold::runtime
