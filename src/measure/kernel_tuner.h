#pragma once

#include "measure/agenda.h"
#include "measure/race.h"

namespace netfold {

/// A node for which another kernel measured faster than the default one.
struct KernelChange {
  std::string_view op;
  Sources sources;
  std::string from;
  std::string to;
  /// The new time over the old.
  double timeRatio = 1;

  void fields(auto& field) {
    field("name", sources.first());
    field("op", op);
    field("sources", sources);
    field("from", from);
    field("to", to);
    field("timeRatio", timeRatio);
  }
};

struct Tuned {
  Model model;
  std::vector<KernelChange> changes;
  /// Of a run with the default kernels, and with the chosen ones.
  double millisecondsBefore = 0;
  double millisecondsAfter = 0;

  void fields(auto& field) {
    field("kernels", changes);
    field("millisecondsBefore", millisecondsBefore);
    field("millisecondsAfter", millisecondsAfter);
    field("handle", model);
  }
};

/// Finds the fastest kernel for each convolution and linear layer of the first method, and hints at it.
/// Candidates are timed within the whole model, where caches hold what they will hold in use.
class KernelTuner {
 public:
  KernelTuner(const Model& model, Feeds feeds);

  /// Takes about as long as a few runs of the model.
  Progress step();
  bool isDone() const { return isDone_; }
  Tuned takeResult() { return std::move(result_); }

 private:
  struct Choice {
    std::string_view hint;
    KernelChange change;
  };

  bool isLastRace() const;
  /// A copy with these hints, in which each node's only source is its position.
  Model variant(const std::function<std::string_view(size_t node)>& hintOf) const;
  void startRace();
  void noteWinners(const Race& race);
  void finish(const Race& race);

  Feeds feeds_;
  Tuned result_;
  /// The result's, regions included.
  std::vector<Node*> nodes_;
  std::map<size_t, Choice> choices_;
  size_t racesRun_ = 0;
  std::unique_ptr<Race> race_;
  bool isDone_ = false;
};

}  // namespace netfold
