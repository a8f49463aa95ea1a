#pragma once

#include <cstddef>

namespace netfold::testing {

/// How often C++ has allocated so far. Buffers are counted too, through their shared owner.
size_t allocationCount();

}  // namespace netfold::testing
