// A graph cut into runs of neighbouring nodes, each of which can have a session of its own.
#pragma once

#include <functional>

#include "measure/model_copy.h"
#include "measure/runner.h"

namespace netfold {

/// What some values hold for one sample.
using Trace = std::unordered_map<const Value*, Tensor>;

/// The graph's inputs, as the feeds or their defaults have them.
Trace traceOfInputs(const Graph& graph, const Feeds& feeds);

struct Segment {
  std::vector<Node*> nodes;
  /// What it reads from the graph's inputs and from earlier segments.
  Values inputs;
  /// What it makes that is wanted, or that later segments read.
  Values outputs;

  ModelCopy copy() const;
  /// Takes the inputs from the trace, and adds the outputs to it. `with` runs a copy.
  void run(Runner& with, Trace& trace) const;
};

/// Cuts the nodes wherever `isFull` holds for those since the last cut and a node with weights comes next. A value that
/// crosses a cut becomes an input, and what is known of its sizes and elements is lost, which such a node can bear.
std::vector<Segment> cutIntoSegments(std::span<Node* const> nodes, const Values& wanted,
                                     const std::function<bool(std::span<Node* const>)>& isFull);

}  // namespace netfold
