#include "passes/layout/commute.h"

#include <algorithm>

#include "ir/permutation.h"
#include "passes/support/reshape_target.h"

namespace netfold::layout {
namespace {

/// Neighbouring axes of a reshape's operand, and those of its result that hold the same elements.
struct Group {
  size_t from;
  size_t fromCount;
  size_t to;
  size_t toCount;
};

std::optional<Group> groupAt(const Dims& from, size_t i, const Dims& to, size_t j) {
  if (i < from.size() && j < to.size() && from[i] == to[j]) return Group{i, 1, j, 1};
  if (i < from.size() && from[i] == 1) return Group{i, 1, j, 0};
  if (j < to.size() && to[j] == 1) return Group{i, 0, j, 1};
  Dim fromProduct = 1;
  for (size_t fromEnd = i; fromEnd < from.size(); ++fromEnd) {
    fromProduct = fromProduct * from[fromEnd];
    Dim toProduct = 1;
    for (size_t toEnd = j; toEnd < to.size(); ++toEnd) {
      toProduct = toProduct * to[toEnd];
      if (fromProduct == toProduct) return Group{i, fromEnd + 1 - i, j, toEnd + 1 - j};
    }
  }
  return std::nullopt;
}

/// The order that the axes of `to` have when the operand's axes stand at `places`.
std::optional<Ints> orderAfterReshape(const Ints& places, const Dims& from, const Dims& to) {
  std::vector<std::pair<int64_t, int64_t>> placed;
  int64_t place = -1;
  for (size_t i = 0, j = 0; i < from.size() || j < to.size();) {
    const std::optional<Group> group = groupAt(from, i, to, j);
    if (!group) return std::nullopt;
    for (size_t k = 1; k < group->fromCount; ++k) {
      if (places[i + k] != places[i + k - 1] + 1) return std::nullopt;
    }
    // A new axis of size 1 follows the one before it.
    if (group->fromCount > 0) place = places[i];
    for (size_t k = 0; k < group->toCount; ++k) placed.emplace_back(place, j + k);
    i += group->fromCount;
    j += group->toCount;
  }
  std::sort(placed.begin(), placed.end());
  Ints order;
  for (const auto& entry : placed) order.push_back(entry.second);
  return order;
}

std::optional<Reshaped> reshapedTo(const Dims& from, const Dims& to) {
  if (std::find(to.begin(), to.end(), Dim(0)) != to.end()) return std::nullopt;
  const std::optional<Ints> sizes = passes::reshapeTarget({DType::Float32, from}, to);
  return sizes ? std::optional(Reshaped{to, *sizes}) : std::nullopt;
}

}  // namespace

std::optional<Commuted> sinkTranspose(const Ints& perm, const Dims& from, const Dims& to) {
  const std::optional<Ints> order = orderAfterReshape(perm, from, to);
  const auto reshaped = order ? reshapedTo(permuted(from, inverse(perm)), permuted(to, *order)) : std::nullopt;
  if (!order || !reshaped) return std::nullopt;
  return Commuted{*reshaped, inverse(*order)};
}

std::optional<Commuted> hoistTranspose(const Dims& from, const Dims& to, const Ints& perm) {
  const std::optional<Ints> order = orderAfterReshape(inverse(perm), to, from);
  const auto reshaped = order ? reshapedTo(permuted(from, *order), permuted(to, perm)) : std::nullopt;
  if (!order || !reshaped) return std::nullopt;
  return Commuted{*reshaped, *order};
}

}  // namespace netfold::layout
