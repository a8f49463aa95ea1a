#include "runtime/xnnpack/operator.h"

#include "base/error.h"
#include "runtime/kernels/device.h"
#include "runtime/xnnpack/threads.h"

namespace netfold::runtime::xnnpack {

bool isAccepted(xnn_status status) {
  if (status == xnn_status_out_of_memory) {
    fail(ErrorCode::OutOfMemory,
         "out of memory in a kernel; dispose of models and sessions that are no longer needed, or use a smaller input");
  }
  return status == xnn_status_success;
}

void check(xnn_status status) {
  if (!isAccepted(status)) fail(ErrorCode::Internal, "XNNPACK failed with status ", static_cast<int>(status));
}

Operator::Operator(const Engine& engine) : pool_(asPthreadpool(engine.pool)) {
  check(xnn_initialize(nullptr));
  kernels::describeDeviceToXnnpack();
}

xnn_operator_t* Operator::reset() {
  if (operator_ != nullptr) xnn_delete_operator(operator_);
  operator_ = nullptr;
  return &operator_;
}

void Operator::run(xnn_status setup) const {
  check(setup);
  check(xnn_run_operator(operator_, pool_));
}

xnn_weights_cache_t Operator::weightsCache() {
  constexpr size_t kNotFound = SIZE_MAX;
  cache_.context = &packed_;
  cache_.look_up = [](void*, const xnn_weights_cache_look_up_key*) { return kNotFound; };
  cache_.reserve_space = [](void* buffer, size_t size) -> void* {
    try {
      return (*static_cast<Buffer*>(buffer) = Buffer::allocateUnwritten(size)).mutableData();
    } catch (...) {
      // XNNPACK is written in C. Given null, it cleans up and reports that memory ran out.
      return nullptr;
    }
  };
  cache_.look_up_or_insert = [](void*, const xnn_weights_cache_look_up_key*, void*, size_t) { return size_t{0}; };
  cache_.is_finalized = [](void*) { return true; };
  cache_.offset_to_addr = [](void* buffer, size_t) -> void* { return static_cast<Buffer*>(buffer)->mutableData(); };
  return &cache_;
}

}  // namespace netfold::runtime::xnnpack
