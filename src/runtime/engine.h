#pragma once

#include <cstring>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/tensor.h"
#include "ops/scratch.h"
#include "runtime/thread_pool.h"

namespace netfold::runtime {

/// Memory that grows to the most ever asked of it, and is kept.
class GrowingBuffer {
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

/// A file's weights, as its steps read them. They are told apart by their bytes, because the same source may be
/// decoded, transposed and packed in many ways, and equal bytes prove that two nodes did all of that alike.
class Weights {
 public:
  /// Gives the buffer to use from now on: an earlier one if that has the same bytes. Nothing may write to it any more.
  Buffer share(Buffer weights) {
    const auto [kept, isNew] = buffers_.insert(std::move(weights));
    if (isNew) bytes_ += kept->size();
    return *kept;
  }
  Tensor share(const Tensor& tensor) { return {tensor.type(), tensor.shape(), share(tensor.buffer())}; }
  size_t bytes() const { return bytes_; }

 private:
  struct ByContent {
    bool operator()(const Buffer& a, const Buffer& b) const {
      if (a.size() != b.size()) return a.size() < b.size();
      return a.data() != b.data() && std::memcmp(a.data(), b.data(), a.size()) < 0;
    }
  };

  std::set<Buffer, ByContent> buffers_;
  size_t bytes_ = 0;
};

/// The run that is under way.
struct CurrentRun {
  /// Differs from that of every earlier run.
  uint32_t serial = 0;
  /// How many runs its session has had since it was made or rewound. Random operators draw by it.
  uint32_t sinceRewind = 0;
  bool isProfiled = false;
};

/// What all the steps of a loaded file share. One of its sessions runs at a time.
struct Engine {
  ThreadPool pool;
  /// See SessionOptions for these three.
  std::vector<std::string> withoutKernels;
  bool prefersMemory = false;
  std::optional<double> workLeft;
  Weights weights;
  /// One step at a time has these two.
  GrowingBuffer workspace;
  Scratch scratch;
  CurrentRun run;

  /// Call it before the work is done, and only if there is a limit.
  void spend(double work) {
    workLeft = workLeft.value_or(0) - work;
    if (*workLeft < 0) fail(ErrorCode::LimitExceeded, "it takes more work than is allowed here");
  }
};

}  // namespace netfold::runtime
