// What follows from a graph and the shapes of its inputs: each value's shape, lifetime and place. A plan holds no
// address and knows no kernel. It depends on no input's data, so it lasts for as long as the shapes stay the same.
#pragma once

#include <functional>

#include "runtime/graph.h"

namespace netfold::runtime {

/// When the shapes of a group's results are known.
enum class Timing : uint8_t {
  Settled,  ///< The plan has even their data, and the group does not run.
  Planned,  ///< The plan has them, and the results lie in the arena.
  Late,     ///< Only while running. The results take turns in buffers that grow.
};

struct Plan {
  struct Slot {
    /// A settled value is a constant here. Of a late one, only the element type is known.
    ValueInfo info;
    bool isLate = false;
    /// The value whose memory it uses: itself, unless it is an alias.
    format::ValueId owner = 0;
    /// Of an owner: the index of the last group that reads it or an alias of it. An output outlives every group.
    size_t lastUse = 0;
    /// Of an owner that a step writes: its offset in the arena or, if it is late, the index of its buffer.
    size_t place = 0;
  };

  /// By the values' ids. The graph's constants need none, and theirs are empty.
  std::vector<Slot> slots;
  /// For each group.
  std::vector<Timing> timings;
  size_t arenaBytes = 0;
  size_t lateBuffers = 0;

  const ValueInfo& infoOf(const Value& value) const { return value.isConstant ? value : slots[value.id].info; }
  std::vector<const ValueInfo*> infosOf(std::span<Value* const> values) const;
};

/// Computes the group of that index, whose operands all follow from the shapes. `results` have static types.
using Evaluate = std::function<std::vector<Tensor>(size_t group, Infos operands, std::span<const ValueInfo> results)>;

/// There is a shape for each input. That of a region's constant input does not count, and nor does that of an input
/// that grows, which is late.
Plan makePlan(const Graph& graph, std::span<const Shape> inputs, const Evaluate& evaluate,
              std::span<const size_t> growingInputs = {});

bool haveStaticShapes(std::span<const ValueInfo> infos);

}  // namespace netfold::runtime
