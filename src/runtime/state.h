#pragma once

#include "runtime/session.h"

namespace netfold {

/// Runs a session with its state inside: what a pair's output gave in one run, its input gets in the next.
class StateKeeper {
 public:
  explicit StateKeeper(Session& session) : session_(session) {}

  /// Takes a pair inside. Throws ErrorCode::InvalidModel if the session lacks its ports, or if their types differ.
  void keep(const std::string& inputName, const std::string& outputName);
  /// Takes and gives all ports but the pairs'. A run that fails leaves the state as it was.
  std::span<const TensorView> run(std::span<const Feed> feeds);
  /// Times runs from the present state, and leaves it as it was.
  std::vector<StepProfile> profile(std::span<const Feed> feeds, int runs);
  /// Makes the next run a first one.
  void reset();
  size_t bytes() const;

 private:
  struct Slot {
    const Port* input;
    size_t output;
    /// Empty before the first run.
    std::optional<Tensor> held;
    /// Filled first and then swapped in, so that running out of memory cannot leave the state half new.
    std::optional<Tensor> next;
  };

  std::span<const Feed> withState(std::span<const Feed> feeds);

  Session& session_;
  std::vector<Slot> slots_;
  std::vector<Feed> feeds_;
  std::vector<TensorView> results_;
};

}  // namespace netfold
