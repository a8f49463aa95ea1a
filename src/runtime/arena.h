#pragma once

#include <cstddef>
#include <vector>

namespace netfold::runtime {

/// Places values in one stretch of memory, so that two share bytes only if they never live at the same time.
class ArenaPlanner {
 public:
  /// Gives the offset of a value that lives from step `first` to step `last`. Values come in the order of `first`.
  size_t place(size_t bytes, size_t first, size_t last);
  size_t size() const { return size_; }

 private:
  struct Placed {
    size_t offset;
    size_t end;
    size_t last;
  };
  /// Sorted by offset.
  std::vector<Placed> live_;
  size_t size_ = 0;
};

}  // namespace netfold::runtime
