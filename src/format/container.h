// What the reader and the writer agree on outside the schema.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

struct XXH64_state_s;  // NOLINT(readability-identifier-naming)

namespace netfold::format {

inline constexpr uint32_t kFirstVersion = 1;
/// The newest format version that this release reads. It added hidden state, and the scales of blocks as tensors.
inline constexpr uint32_t kVersion = 2;
inline constexpr size_t kDataAlignment = 64;
inline constexpr size_t kTensorAlignment = 16;
/// A file ends with the checksum of all that comes before, little-endian.
inline constexpr size_t kChecksumSize = sizeof(uint64_t);

/// XXH64 with seed 0, so that any language can check a file with a stock library.
class Checksum {
 public:
  Checksum();
  ~Checksum();

  void add(std::span<const uint8_t> bytes);
  uint64_t value() const;

 private:
  std::unique_ptr<XXH64_state_s> state_;
};

uint64_t checksum(std::span<const uint8_t> bytes);

}  // namespace netfold::format
