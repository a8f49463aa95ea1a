#include "format/container.h"

#define XXH_IMPLEMENTATION
#define XXH_STATIC_LINKING_ONLY
#define XXH_NO_XXH3
#include <xxhash.h>

namespace netfold::format {

Checksum::Checksum() : state_(std::make_unique<XXH64_state_t>()) { XXH64_reset(state_.get(), 0); }

Checksum::~Checksum() = default;

void Checksum::add(std::span<const uint8_t> bytes) { XXH64_update(state_.get(), bytes.data(), bytes.size()); }

uint64_t Checksum::value() const { return XXH64_digest(state_.get()); }

uint64_t checksum(std::span<const uint8_t> bytes) { return XXH64(bytes.data(), bytes.size(), 0); }

}  // namespace netfold::format
