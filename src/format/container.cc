#include "format/container.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace netfold::format {
namespace {

constexpr uint64_t kPrime1 = 0x9E3779B185EBCA87;
constexpr uint64_t kPrime2 = 0xC2B2AE3D27D4EB4F;
constexpr uint64_t kPrime3 = 0x165667B19E3779F9;
constexpr uint64_t kPrime4 = 0x85EBCA77C2B2AE63;
constexpr uint64_t kPrime5 = 0x27D4EB2F165667C5;
constexpr size_t kStripe = 4 * sizeof(uint64_t);

template <class Word>
uint64_t take(std::span<const uint8_t>& bytes) {
  Word word = 0;
  std::memcpy(&word, bytes.data(), sizeof word);
  bytes = bytes.subspan(sizeof word);
  return word;
}

uint64_t absorb(uint64_t lane, uint64_t word) { return std::rotl(lane + word * kPrime2, 31) * kPrime1; }

using Lanes = std::array<uint64_t, 4>;

/// Gives what is left over.
std::span<const uint8_t> absorbStripes(Lanes& lanes, std::span<const uint8_t> bytes) {
  auto [a, b, c, d] = lanes;
  while (bytes.size() >= kStripe) {
    a = absorb(a, take<uint64_t>(bytes));
    b = absorb(b, take<uint64_t>(bytes));
    c = absorb(c, take<uint64_t>(bytes));
    d = absorb(d, take<uint64_t>(bytes));
  }
  lanes = {a, b, c, d};
  return bytes;
}

uint64_t merge(const Lanes& lanes) {
  uint64_t hash = std::rotl(lanes[0], 1) + std::rotl(lanes[1], 7) + std::rotl(lanes[2], 12) + std::rotl(lanes[3], 18);
  for (const uint64_t lane : lanes) hash = (hash ^ absorb(0, lane)) * kPrime1 + kPrime4;
  return hash;
}

}  // namespace

Checksum::Checksum() : lanes_{kPrime1 + kPrime2, kPrime2, 0, 0 - kPrime1} {}

void Checksum::add(std::span<const uint8_t> bytes) {
  const auto held = static_cast<size_t>(length_ % kStripe);
  length_ += bytes.size();
  if (held > 0) {
    const size_t count = std::min(kStripe - held, bytes.size());
    std::copy_n(bytes.data(), count, &rest_[held]);
    if (held + count < kStripe) return;
    absorbStripes(lanes_, rest_);
    bytes = bytes.subspan(count);
  }
  bytes = absorbStripes(lanes_, bytes);
  std::copy(bytes.begin(), bytes.end(), rest_.begin());
}

uint64_t Checksum::value() const {
  std::span<const uint8_t> bytes = std::span(rest_).first(static_cast<size_t>(length_ % kStripe));
  uint64_t hash = (length_ >= kStripe ? merge(lanes_) : kPrime5) + length_;
  while (bytes.size() >= 8) hash = std::rotl(hash ^ absorb(0, take<uint64_t>(bytes)), 27) * kPrime1 + kPrime4;
  if (bytes.size() >= 4) hash = std::rotl(hash ^ (take<uint32_t>(bytes) * kPrime1), 23) * kPrime2 + kPrime3;
  while (!bytes.empty()) hash = std::rotl(hash ^ (take<uint8_t>(bytes) * kPrime5), 11) * kPrime1;
  hash = (hash ^ (hash >> 33)) * kPrime2;
  hash = (hash ^ (hash >> 29)) * kPrime3;
  return hash ^ (hash >> 32);
}

uint64_t checksum(std::span<const uint8_t> bytes) {
  Checksum sum;
  sum.add(bytes);
  return sum.value();
}

}  // namespace netfold::format
