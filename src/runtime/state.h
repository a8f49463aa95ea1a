#pragma once

#include "runtime/session.h"

namespace netfold {

/// Runs a session with its state inside: what a pair's output gave in one run, its input gets in the next.
class StateKeeper {
 public:
  explicit StateKeeper(Session& session) : session_(session) {}

  /// Takes a pair inside. Throws ErrorCode::InvalidModel if the session lacks its ports, or if their types differ.
  void keep(const std::string& inputName, const std::string& outputName);
  /// Names the inputs that grow from run to run: pairs that hold a past, and its mask. Where the model allows, such a
  /// pair then stays in one place, with room for `capacity` positions. Call it once, after `keep` and before any run.
  void keepCache(std::span<const std::string> growingInputs, int64_t capacity);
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
    bool grows = false;
    /// Of a cache that is extended in place: how many positions it has. `held` is then its room, and outlasts a reset.
    std::optional<int64_t> length;
  };

  TensorView cacheOf(Slot& slot, std::span<const Feed> feeds) const;
  std::span<const Feed> withState(std::span<const Feed> feeds);

  Session& session_;
  int64_t capacity_ = 0;
  std::vector<Slot> slots_;
  std::vector<Feed> feeds_;
  std::vector<TensorView> results_;
};

}  // namespace netfold
