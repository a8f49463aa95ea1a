#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "ops/scratch.h"
#include "runtime/thread_pool.h"

namespace netfold::runtime {

/// Memory that grows to the most ever asked of it, and is kept.
class Block {
 public:
  /// Growing loses the contents.
  uint8_t* reserve(size_t size) {
    if (size > buffer_.size() || buffer_.data() == nullptr) {
      buffer_ = {};
      buffer_ = Buffer::allocate(size);
    }
    return data();
  }
  uint8_t* data() { return buffer_.mutableData(); }
  size_t size() const { return buffer_.size(); }

 private:
  Buffer buffer_;
};

/// A session's runs, which random operators draw by.
struct RunCount {
  /// The current one included.
  uint32_t started = 0;
  uint32_t beforeRewind = 0;

  uint32_t sinceRewind() const { return started - beforeRewind - 1; }
};

/// What all the steps of a session share.
struct Engine {
  ThreadPool pool;
  bool referenceOnly = false;
  /// See SessionOptions.
  std::vector<std::string> withoutKernels;
  std::optional<double> workLeft;
  bool profiling = false;
  /// One step at a time has these two.
  Block workspace;
  Scratch scratch;
  size_t weightBytes = 0;
  RunCount runs;

  bool allows(std::string_view family) const {
    return std::find(withoutKernels.begin(), withoutKernels.end(), family) == withoutKernels.end();
  }

  /// Call it before the work is done, and only if there is a limit.
  void spend(double work) {
    workLeft = workLeft.value_or(0) - work;
    if (*workLeft < 0) fail(ErrorCode::LimitExceeded, "it takes more work than is allowed here");
  }

  /// Zeroed, and counted in `weightBytes`.
  Buffer allocateWeights(size_t size) {
    weightBytes += size;
    return Buffer::allocate(size);
  }
};

}  // namespace netfold::runtime
