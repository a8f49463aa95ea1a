#pragma once

#include "measure/race.h"
#include "measure/resumable.h"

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
Resumable<Tuned> tuneKernels(Model model, Feeds feeds, Stopwatch stopwatch = &Runner::profile);

}  // namespace netfold
