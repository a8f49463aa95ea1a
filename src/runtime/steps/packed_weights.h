#pragma once

#include "runtime/engine.h"
#include "runtime/graph.h"
#include "runtime/kernels/packed.h"

namespace netfold::runtime {

/// A constant matrix of 4-bit or 8-bit weights in panels, which take hardly more memory than its file does. A Linear
/// and a Gather pack the same constant alike, and so share one copy.
class PackedWeights {
 public:
  /// Whether the value is such a matrix, with scales for the whole, for its rows or for blocks of its rows.
  static bool suits(const Value& weights);
  PackedWeights(const Value& weights, Engine& engine);

  const kernels::PackedMatrix& matrix() const { return matrix_; }

 private:
  void packWords(const Value& weights, Engine& engine);
  void packParameters(const Tensor& weights, Engine& engine);

  kernels::PackedMatrix matrix_{};
  Buffer words_;
  Buffer scales_;
  Buffer zeroOffsets_;
};

}  // namespace netfold::runtime
