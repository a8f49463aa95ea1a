#include "base/buffer.h"

#include <algorithm>
#include <cstdlib>

#include "base/checked.h"

namespace netfold {

Buffer Buffer::allocateUnwritten(size_t size, size_t spare) {
  const bool fits = size <= SIZE_MAX - kPadding - kAlignment - spare;
  auto* memory =
      fits ? static_cast<uint8_t*>(std::aligned_alloc(kAlignment, roundUp(size + kPadding + spare, kAlignment)))
           : nullptr;
  if (memory == nullptr) {
    fail(ErrorCode::OutOfMemory, "out of memory while asking for ", size,
         " bytes; dispose of models and sessions that are no longer needed, or use a smaller input");
  }
  std::fill(memory + size, memory + roundUp(size + kPadding, kAlignment), 0);
  return {std::shared_ptr<uint8_t>(memory, [](uint8_t* bytes) { std::free(bytes); }), size, spare};
}

Buffer Buffer::allocate(size_t size) {
  Buffer buffer = allocateUnwritten(size);
  std::fill_n(buffer.mutableData(), size, 0);
  return buffer;
}

Buffer Buffer::copyOf(std::span<const uint8_t> bytes) {
  Buffer copy = allocateUnwritten(bytes.size());
  std::copy(bytes.begin(), bytes.end(), copy.mutableData());
  return copy;
}

Buffer Buffer::borrow(std::span<const uint8_t> bytes) {
  return {std::shared_ptr<uint8_t>(std::shared_ptr<uint8_t>(), const_cast<uint8_t*>(bytes.data())), bytes.size()};
}

Buffer Buffer::slice(uint64_t offset, uint64_t size) const {
  if (offset > size_ || size > size_ - offset) {
    fail(ErrorCode::InvalidModel, size, " bytes at offset ", offset, " lie outside data of ", size_,
         " bytes; the file may be cut short");
  }
  return {std::shared_ptr<uint8_t>(data_, data_.get() + offset), static_cast<size_t>(size)};
}

}  // namespace netfold
