// The optimizer's `new`. It keeps small objects of one size together, so that walking a large graph misses the cache
// less: with malloc alone, optimizing 50,000 nodes takes up to twice as long. Everything larger comes from malloc.
//
// mimalloc is as fast, but in a 32-bit heap it wastes more than it gives out on tensors, and aborts when it runs out.
// The optimizer has one thread, so nothing here is locked.
#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <new>

namespace {

constexpr size_t kPageSize = 1 << 16;
/// Leaves room for malloc's own header, so that one page can start right where another ends.
constexpr size_t kPageBytes = kPageSize - 16;
constexpr size_t kGrain = 16;
constexpr size_t kMaxSmallSize = 512;

struct FreeSlot {
  FreeSlot* next;
};

/// The header of an aligned block of memory, which is followed by slots of one size.
struct alignas(kGrain) Page {
  size_t slotSize;
  size_t liveSlots = 0;
  FreeSlot* freeSlots = nullptr;
  /// Its neighbours among the pages of its size that have a free slot.
  Page* previous = nullptr;
  Page* next = nullptr;
};

std::array<Page*, kMaxSmallSize / kGrain + 1> pagesWithRoom;
/// By address divided by the page size.
std::bitset<SIZE_MAX / kPageSize + 1> isPage;

size_t numberOf(const void* address) { return reinterpret_cast<uintptr_t>(address) / kPageSize; }

void link(Page& page) {
  Page*& first = pagesWithRoom[page.slotSize / kGrain];
  page.previous = nullptr;
  page.next = first;
  if (first != nullptr) first->previous = &page;
  first = &page;
}

void unlink(const Page& page) {
  (page.previous != nullptr ? page.previous->next : pagesWithRoom[page.slotSize / kGrain]) = page.next;
  if (page.next != nullptr) page.next->previous = page.previous;
}

void addPage(size_t slotSize) {
  void* memory = nullptr;
  if (posix_memalign(&memory, kPageSize, kPageBytes) != 0) return;
  Page& page = *new (memory) Page{slotSize};
  auto* slots = reinterpret_cast<std::byte*>(&page + 1);
  for (size_t i = (kPageBytes - sizeof page) / slotSize; i-- > 0;) {
    page.freeSlots = new (slots + i * slotSize) FreeSlot{page.freeSlots};
  }
  isPage[numberOf(&page)] = true;
  link(page);
}

/// Null if there is no room for another page.
void* takeSlot(size_t size) {
  const size_t grains = size == 0 ? 1 : (size + kGrain - 1) / kGrain;
  if (pagesWithRoom[grains] == nullptr) addPage(grains * kGrain);
  Page* page = pagesWithRoom[grains];
  if (page == nullptr) return nullptr;
  FreeSlot* slot = page->freeSlots;
  page->freeSlots = slot->next;
  ++page->liveSlots;
  if (page->freeSlots == nullptr) unlink(*page);
  return slot;
}

void returnSlot(Page& page, void* slot) {
  if (page.freeSlots == nullptr) link(page);
  page.freeSlots = new (slot) FreeSlot{page.freeSlots};
  // The last page with room stays, or a loop that makes and frees one object would set up a page each time.
  if (--page.liveSlots > 0 || (page.previous == nullptr && page.next == nullptr)) return;
  unlink(page);
  isPage[numberOf(&page)] = false;
  std::free(&page);
}

}  // namespace

void* operator new(size_t size) {
  void* memory = size <= kMaxSmallSize ? takeSlot(size) : nullptr;
  if (memory == nullptr) memory = std::malloc(size);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

void operator delete(void* memory) noexcept {
  const size_t offset = reinterpret_cast<uintptr_t>(memory) % kPageSize;
  if (!isPage[numberOf(memory)] || offset >= kPageBytes) return std::free(memory);
  returnSlot(*reinterpret_cast<Page*>(static_cast<std::byte*>(memory) - offset), memory);
}
