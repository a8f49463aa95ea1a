// What the reader and the writer agree on outside the schema.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace netfold::format {

inline constexpr uint32_t kFirstVersion = 1;
/// An older reader would start hidden state anew in every run.
inline constexpr uint32_t kVersionWithHiddenState = 2;
/// The newest format version that this release reads.
inline constexpr uint32_t kVersion = kVersionWithHiddenState;
inline constexpr size_t kDataAlignment = 64;
inline constexpr size_t kTensorAlignment = 16;
/// A file ends with the checksum of all that comes before, little-endian.
inline constexpr size_t kChecksumSize = sizeof(uint64_t);

/// XXH64 with seed 0, so that any language can check a file with a stock library.
class Checksum {
 public:
  Checksum();

  void add(std::span<const uint8_t> bytes);
  uint64_t value() const;

 private:
  std::array<uint64_t, 4> lanes_;
  /// The bytes that do not fill a stripe yet.
  std::array<uint8_t, sizeof lanes_> rest_{};
  uint64_t length_ = 0;
};

uint64_t checksum(std::span<const uint8_t> bytes);

}  // namespace netfold::format
