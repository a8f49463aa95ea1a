// Memory that notices writes beyond its ends. In these tests, all of XNNPACK's own memory is such.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace netfold::testing {

class FencedBytes {
 public:
  /// The bytes and their fences are all ones, which as floats are NaN: reading what was never written shows too.
  explicit FencedBytes(size_t size);

  uint8_t* data() { return bytes_.data() + kFence; }
  size_t size() const { return bytes_.size() - 2 * kFence; }
  bool isIntact() const;

 private:
  static constexpr size_t kFence = 256;
  std::vector<uint8_t> bytes_;
};

/// False if XNNPACK has written past a block of its own since the last call, be that block in use or freed.
bool xnnpackKeptInBounds();
void failXnnpacksNextAllocation();

}  // namespace netfold::testing
