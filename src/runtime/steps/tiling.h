#pragma once

#include <algorithm>
#include <vector>

#include "runtime/steps/layout.h"
#include "runtime/thread_pool.h"

namespace netfold::runtime {

/// Cuts the result of a matrix product into blocks of rows, for the cache, and those into slices of columns if the
/// threads would otherwise have too little to share. Each thread has scratch memory for its current block.
class Tiling {
 public:
  struct Problem {
    size_t rows;
    size_t columns;
    /// Multiply-adds for each element.
    size_t depth;
    size_t mostRows;
    /// With fewer, reading the weights would take longer than using them.
    size_t fewestRows;
    /// Of products that are independent of each other.
    size_t batch = 1;
  };
  struct Piece {
    size_t batch;
    size_t firstRow;
    size_t rows;
    size_t firstColumn;
    size_t columns;
    uint8_t* scratch;
    /// Whether the scratch still holds what this thread left there for the same rows, or for the same batch.
    bool hadSameRows;
    bool hadSameBatch;
  };
  /// Slices start at multiples of this.
  static constexpr size_t kColumnMultiple = 32;

  explicit Tiling(const ThreadPool& pool) : pool_(pool), lastBlocks_(pool.threads()) {}

  void plan(const Problem& problem);
  size_t blockRows() const { return blockRows_; }
  /// Gives the size of the workspace.
  size_t reserve(const WorkspaceLayout& scratch) {
    scratchSize_ = scratch.size();
    return scratch.sizeFor(pool_.threads());
  }

  template <class Work>
  void forEachPiece(uint8_t* workspace, const Work& work) {
    std::fill(lastBlocks_.begin(), lastBlocks_.end(), SIZE_MAX);
    pool_.forEach(problem_.batch * blocks_ * slices_,
                  [&](size_t item, size_t thread) { work(take(item, thread, workspace)); });
  }

 private:
  Piece take(size_t item, size_t thread, uint8_t* workspace);

  const ThreadPool& pool_;
  Problem problem_{};
  size_t blockRows_ = 0;
  size_t blocks_ = 0;
  size_t sliceColumns_ = 0;
  size_t slices_ = 0;
  size_t scratchSize_ = 0;
  /// For each thread.
  std::vector<size_t> lastBlocks_;
};

}  // namespace netfold::runtime
