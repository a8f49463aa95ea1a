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
  /// More segments make each probe cheaper, and keep more values.
  Prober(const Network& network, size_t segments);

  void addSample(const Feeds& feeds);
  Noise probe(const Change& change);
  /// An estimate for neighbouring changes, at the cost of about one probe. Each is followed only through the segment
  /// after the last that any of them edits. The sum of their errors there goes on to the end, and its noise is shared
  /// out by how large each one's error was.
  std::vector<Noise> probeTogether(std::span<const Change> changes);
  /// The first segment that it edits. Past the last if nothing that is measured depends on it.
  size_t segmentOf(const Change& change) const;

 private:
  /// By the index of their segments.
  using Runners = std::map<size_t, Runner>;

  Runners runnersFor(const Change& change) const;
  /// Runs the segments from `first` up to `end`.
  void run(size_t first, size_t end, Runners& edited, Trace& trace);
  /// The floats that the segments before `cut` give, and that later ones read or noise is measured at.
  Values valuesAcross(size_t cut) const;
  /// `disturbed` gives each sample's trace, run to the end.
  Noise noiseOf(const std::function<Trace(size_t sample)>& disturbed) const;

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
