#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace netfold {

/// Shared bytes. Copies and slices keep the whole allocation alive, so a constant can view the file that held it.
class Buffer {
 public:
  static constexpr size_t kAlignment = 64;
  /// Readable bytes after the end of every allocation: SIMD kernels read past their input.
  static constexpr size_t kPadding = 16;

  Buffer() = default;
  /// Zeroed. Throws ErrorCode::OutOfMemory.
  static Buffer allocate(size_t size);
  /// For a caller that writes every byte. New memory is slow to touch, and here that waits until then.
  /// `spare` more bytes are set aside after them.
  static Buffer allocateUnwritten(size_t size, size_t spare = 0);
  static Buffer copyOf(std::span<const uint8_t> bytes);
  /// Owns nothing: the caller keeps the bytes alive.
  static Buffer borrow(std::span<const uint8_t> bytes);

  /// Throws ErrorCode::InvalidModel if the range lies outside.
  Buffer slice(uint64_t offset, uint64_t size) const;

  /// The same bytes, and then the spare ones that they were allocated with.
  Buffer withSpare() const { return {data_, size_ + spare_}; }
  /// Whether it owns its bytes, and no other buffer holds any of their allocation.
  bool isSoleOwner() const { return data_.use_count() == 1; }

  size_t size() const { return size_; }
  const uint8_t* data() const { return data_.get(); }
  std::span<const uint8_t> bytes() const { return {data_.get(), size_}; }
  /// For whoever allocated it, until it is shared.
  uint8_t* mutableData() { return data_.get(); }

 private:
  Buffer(std::shared_ptr<uint8_t> data, size_t size, size_t spare = 0)
      : data_(std::move(data)), size_(size), spare_(spare) {}

  std::shared_ptr<uint8_t> data_;
  size_t size_ = 0;
  size_t spare_ = 0;
};

}  // namespace netfold
