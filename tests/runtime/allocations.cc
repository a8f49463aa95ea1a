#include "runtime/allocations.h"

#include <algorithm>
#include <cstdlib>
#include <new>

namespace {
size_t count = 0;
}

void* operator new(size_t size) {
  ++count;
  if (void* memory = std::malloc(std::max<size_t>(size, 1))) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t) noexcept { std::free(memory); }

size_t netfold::testing::allocationCount() { return count; }
