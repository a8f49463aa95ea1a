// What a PyTorch file may ask for, besides base/limits.h. Its code is interpreted, so that work has a limit too.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/error.h"

namespace netfold::torch {

/// Of all the JSON, code and pickles in a file, unpacked.
inline constexpr uint64_t kMaxTextBytes = 128 << 20;
inline constexpr size_t kMaxListLength = 65'536;
/// Of calls, blocks, expressions and containers within each other.
inline constexpr int kMaxDepth = 400;

/// Counts the steps that reading a file takes: opcodes, expressions, operators and the items of lists.
class Budget {
 public:
  static constexpr size_t kMaxSteps = 5'000'000;

  void spend(size_t steps = 1) {
    if (steps > left_) fail(ErrorCode::LimitExceeded, "reading the model takes more than ", kMaxSteps, " steps");
    left_ -= steps;
  }

  /// One level of recursion, and one step.
  class Level {
   public:
    explicit Level(Budget& budget) : budget_(budget) {
      budget.spend();
      if (budget.depth_ == kMaxDepth) fail(ErrorCode::LimitExceeded, "the model nests more than ", kMaxDepth, " deep");
      ++budget.depth_;
    }
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level() { --budget_.depth_; }

   private:
    Budget& budget_;
  };

 private:
  size_t left_ = kMaxSteps;
  int depth_ = 0;
};

}  // namespace netfold::torch
