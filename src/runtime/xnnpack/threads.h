#pragma once

#include <pthreadpool.h>

#include "runtime/thread_pool.h"

namespace netfold::runtime::xnnpack {

/// What to give XNNPACK, so that it runs on this pool.
pthreadpool_t asPthreadpool(const ThreadPool& pool);

}  // namespace netfold::runtime::xnnpack
