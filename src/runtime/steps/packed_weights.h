#pragma once

#include "runtime/engine.h"
#include "runtime/graph.h"
#include "runtime/kernels/packed.h"

namespace netfold::runtime {

/// Constant 4-bit, 8-bit or float16 weights in panels, which take hardly more memory than their file does. A Linear
/// and a Gather pack the same constant alike, and so share one copy.
class PackedWeights {
 public:
  /// Whether the value holds such weights, with scales for the whole, for each filter or for blocks of its last axis.
  static bool suits(const Value& weights);
  PackedWeights(const Value& weights, Engine& engine);

  const kernels::PackedMatrix& matrix() const { return matrix_; }

 private:
  void packWords(const Value& weights, Engine& engine);
  void packParameters(const Tensor& weights, const Quantization& quantization, Engine& engine);

  kernels::PackedMatrix matrix_{};
  Buffer words_;
  Buffer scales_;
  Buffer zeroOffsets_;
};

}  // namespace netfold::runtime
