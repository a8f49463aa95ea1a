#pragma once

#include <span>

#include "rewrite/pass.h"

namespace netfold {

/// One run of a pass. A pass that runs to a fixed point has several.
struct PassRun {
  const Pass& pass;
  /// Its place in the list.
  size_t index;
  /// How often it has run before.
  size_t round;
};

struct PassOptions {
  /// Passes to leave out. One that another needs may be skipped too: that one then finds less to do.
  std::vector<std::string> skip;
  /// Each hook may throw, to stop. `after` sees the model with its garbage collected.
  std::function<void(const PassRun& run)> before;
  std::function<void(const PassRun& run, bool changed)> after;
};

/// Throws ErrorCode::InvalidArgument, listing the passes that there are, unless one has that name.
void checkPassName(std::span<const Pass> passes, std::string_view name);

/// Runs the passes in order. Neighbours that are `toFixedPoint` form a group, which repeats until none of them changes
/// anything; those that keep undoing each other are stopped with a warning, and the others go on.
/// The report has one entry for each pass, with all its changes and what it declined in its last run.
Report runPasses(Model& model, std::span<const Pass> passes, const PassOptions& options = {});

}  // namespace netfold
