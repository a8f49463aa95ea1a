#pragma once

#include <functional>

#include "measure/segments.h"
#include "quant/network.h"
#include "quant/observe/samples.h"

namespace netfold::quant {

/// Noise as a share of the signal's variance. For a language model it is the divergence, which adds up alike.
struct Noise {
  /// The mean over the heads.
  double atHeads = 0;
  /// At the worst of the comparable outputs. Zero if there are none.
  double atOutputs = 0;
};

/// Changes a copy of the segment that holds `place`.
struct Edit {
  const Node* place;
  std::function<void(ModelCopy&)> apply;
};

using Change = std::vector<Edit>;

/// Measures how much noise one local change to a float model causes.
///
/// The graph is cut into segments, each with a session of its own, and the values that cross the cuts are kept for each
/// sample. So a probe packs the weights of one segment only, and runs nothing that comes before it.
class Prober {
 public:
  explicit Prober(const Network& network);

  void addSample(const Feeds& feeds);
  Noise probe(const Change& change);

 private:
  const Network& network_;
  /// The outputs that noise is measured at.
  Values outputs_;
  /// What random operators give. Each sample has one draw of them, for all its probes.
  Values draws_;
  std::unique_ptr<Runner> drawer_;
  std::vector<Segment> segments_;
  /// One for each segment.
  std::vector<std::unique_ptr<Runner>> runners_;
  std::unordered_map<const Node*, size_t> segmentIndices_;
  std::vector<Trace> traces_;
};

}  // namespace netfold::quant
