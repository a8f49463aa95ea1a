#pragma once

#include <xnnpack.h>

#include "runtime/engine.h"

namespace netfold::runtime::xnnpack {

/// Throws unless XNNPACK succeeded.
void check(xnn_status status);
/// False if XNNPACK refused the parameters. Throws if it ran out of memory.
bool isAccepted(xnn_status status);

/// XNNPACK multiplies the sizes of its tables and packed weights in 32 bits, and would write past one that wrapped
/// around.
inline bool isAddressable(double count, size_t elementSize) {
  return count * static_cast<double>(elementSize) < 0x1p31;
}

/// Owns one of XNNPACK's operators.
class Operator {
 public:
  explicit Operator(const Engine& engine);
  Operator(const Operator&) = delete;
  Operator& operator=(const Operator&) = delete;
  ~Operator() { reset(); }

  /// Deletes the operator, and gives the place for an xnn_create function to put the next.
  xnn_operator_t* reset();
  xnn_operator_t get() const { return operator_; }
  pthreadpool_t pool() const { return pool_; }
  /// Takes the status of the xnn_setup function that bound the operator to its tensors.
  void run(xnn_status setup) const;

  /// For an xnn_create function, which then packs into memory of ours. Each reshape asks anew for the address.
  xnn_weights_cache_t weightsCache();
  /// Call it once the operator is made.
  void shareWeights(Weights& weights) { packed_ = weights.share(packed_); }

 private:
  xnn_operator_t operator_ = nullptr;
  pthreadpool_t pool_;
  xnn_weights_cache_provider cache_{};
  Buffer packed_;
};

}  // namespace netfold::runtime::xnnpack
