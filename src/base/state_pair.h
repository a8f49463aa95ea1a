#pragma once

#include <string>

namespace netfold {

/// An output of a method, and the input that it feeds in the next run. The graph itself stays a pure function.
/// The first run gets the input's default value, or else zeros.
struct StatePair {
  std::string input;
  std::string output;
  /// The source model keeps it out of sight, as TFLite does its variables, so callers never see these two ports.
  /// Hidden ports come after all others, and a hidden input has a default value.
  bool hidden = false;
};

}  // namespace netfold
