#include "runtime/fences.h"

#include <xnnpack.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <utility>

namespace netfold::testing {
namespace {

constexpr uint8_t kOnes = 0xFF;

struct Heap {
  std::map<void*, FencedBytes> blocks;
  bool freedBrokenBlock = false;
  bool failsNext = false;
} heap;

void* allocate(void*, size_t size) {
  if (std::exchange(heap.failsNext, false)) return nullptr;
  FencedBytes block(size);
  void* address = block.data();
  heap.blocks.emplace(address, std::move(block));
  return address;
}

void release(void*, void* address) {
  if (address == nullptr) return;
  heap.freedBrokenBlock = heap.freedBrokenBlock || !heap.blocks.at(address).isIntact();
  heap.blocks.erase(address);
}

void* reallocate(void*, void* old, size_t size) {
  void* address = allocate(nullptr, size);
  if (address == nullptr || old == nullptr) return address;
  std::memcpy(address, old, std::min(size, heap.blocks.at(old).size()));
  release(nullptr, old);
  return address;
}

constexpr xnn_allocator kAllocator{
    .allocate = allocate,
    .reallocate = reallocate,
    .deallocate = release,
    .aligned_allocate = [](void*, size_t, size_t size) { return allocate(nullptr, size); },
    .aligned_deallocate = release,
};

// XNNPACK keeps the allocator of its first initialization, so this one comes before any test.
[[maybe_unused]] const xnn_status kInitialized = xnn_initialize(&kAllocator);

}  // namespace

FencedBytes::FencedBytes(size_t size) : bytes_(size + 2 * kFence) { std::memset(bytes_.data(), kOnes, bytes_.size()); }

bool FencedBytes::isIntact() const {
  static const std::vector<uint8_t> kWhole(kFence, kOnes);
  return std::memcmp(bytes_.data(), kWhole.data(), kFence) == 0 &&
         std::memcmp(bytes_.data() + kFence + size(), kWhole.data(), kFence) == 0;
}

bool xnnpackKeptInBounds() {
  return !std::exchange(heap.freedBrokenBlock, false) &&
         std::all_of(heap.blocks.begin(), heap.blocks.end(), [](const auto& entry) { return entry.second.isIntact(); });
}

void failXnnpacksNextAllocation() { heap.failsNext = true; }

}  // namespace netfold::testing
