#pragma once

#include <cstddef>
#include <memory>

namespace netfold::runtime {

/// The threads that XNNPACK's kernels and ours share. The caller is thread 0, and does whatever no worker comes for.
class ThreadPool {
 public:
  /// So many elements of light work are worth handing to another thread.
  static constexpr size_t kGrain = 16384;

  /// A module without threads starts none.
  explicit ThreadPool(size_t threads = 1);
  ~ThreadPool();

  size_t threads() const { return threads_; }

  /// Calls `work(item, thread)` for each item below `count`, in any order. The work must not throw.
  template <class Work>
  void forEach(size_t count, const Work& work) const {
    dispatch(count, &work,
             [](void* context, size_t thread, size_t item) { (*static_cast<const Work*>(context))(item, thread); });
  }

  /// Calls `work(first, count, thread)` on pieces of [0, total), each `grain` long but for the last.
  template <class Work>
  void forRanges(size_t total, size_t grain, const Work& work) const {
    forEach((total + grain - 1) / grain, [&](size_t piece, size_t thread) {
      const size_t first = piece * grain;
      work(first, total - first < grain ? total - first : grain, thread);
    });
  }

  /// The same over rows of `rowSize` elements, in pieces of about kGrain elements.
  template <class Work>
  void forRows(size_t rows, size_t rowSize, const Work& work) const {
    forRanges(rows, kGrain / (rowSize + 1) + 1, work);
  }

 private:
  class Workers;

  void dispatch(size_t count, const void* context, void (*call)(void* context, size_t thread, size_t item)) const;

  std::unique_ptr<Workers> workers_;
  size_t threads_;
};

}  // namespace netfold::runtime
