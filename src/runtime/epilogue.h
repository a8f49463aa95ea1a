#pragma once

#include <variant>
#include <vector>

#include "runtime/graph.h"
#include "runtime/kernels/elementwise.h"

namespace netfold::runtime {

/// The vector kernel for a node that is a function of its first operand alone, if there is one.
std::optional<kernels::Unary> unaryKernelOf(const Node& node);
std::optional<kernels::Binary> binaryKernelOf(const Op& op);

/// Elementwise operators that a step applies to its float32 result, a piece at a time, while that is in the cache.
class Epilogue {
 public:
  /// The most elements that one kernel call takes.
  static constexpr size_t kTile = 512;

  /// Whether the node can be computed in the place of its float32 operand `input`, which it then does not broadcast.
  static bool canApply(const Node& node, const Value& input);
  /// The other operand of such a node, if it must be read in each run. Null if there is none, or it is a constant that
  /// repeats along the result, which the epilogue copies.
  static Value* tensorReadBy(const Node& node, const Value& input);

  Epilogue() = default;
  /// Of one of the group's nodes.
  Epilogue(const Group& group, const Node& producer);

  bool empty() const { return stages_.empty(); }

  /// On `values`, which are elements [first, first + count) of the result. The operands are the group's.
  void apply(float* values, size_t first, size_t count, Views operands) const;
  /// On the same columns of several rows of the result itself. `first` is the first one's element.
  void applyToRows(float* result, size_t first, size_t rows, size_t columns, size_t stride, Views operands) const;

 private:
  struct BinaryStage {
    kernels::Binary function;
    bool resultIsSecond;
    size_t operand = 0;
    /// Zero without a constant.
    size_t period = 0;
    /// The constant, repeated so that a tile can start anywhere in its period.
    Floats repeated;
  };
  static BinaryStage binaryStageOf(const Group& group, const Node& node, const Value& input);

  std::vector<std::variant<kernels::Unary, BinaryStage>> stages_;
};

}  // namespace netfold::runtime
