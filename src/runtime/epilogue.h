#pragma once

#include <variant>
#include <vector>

#include "runtime/codec.h"
#include "runtime/graph.h"
#include "runtime/kernels/elementwise.h"
#include "runtime/table.h"

namespace netfold::runtime {

/// The vector kernel for a node that is a function of its first operand alone, if there is one.
std::optional<kernels::Unary> unaryKernelOf(const Node& node);
std::optional<kernels::Binary> binaryKernelOf(const Op& op);
/// For an Add or a Sub from bytes to bytes whose scales suit the kernel.
std::optional<kernels::ByteSum> byteSumOf(const Node& node);

/// Elementwise operators that a step applies to its result, a piece at a time, while that is in the cache.
/// Those on float32 come first. A Conv or a Linear may also have one that rounds to bytes, and then some on bytes.
class Epilogue {
 public:
  /// The most elements that one kernel call takes.
  static constexpr size_t kTile = 512;
  using Tile = std::array<float, kTile + Buffer::kPadding / sizeof(float)>;

  /// Whether the node can be computed in the place of its operand `input`, which it then does not broadcast.
  static bool canApply(const Node& node, const Value& input);
  /// The other operand of such a node, if it must be read in each run. Null if there is none, or it is a constant that
  /// the epilogue copies.
  static Value* tensorReadBy(const Node& node, const Value& input);

  Epilogue() = default;
  /// Of one of the group's nodes.
  Epilogue(const Group& group, const Node& producer);

  bool empty() const { return floatStages_.empty() && !rounding_ && byteStages_.empty(); }
  /// Whether it takes floats and gives bytes. Any other works in place.
  bool rounds() const { return rounding_.has_value(); }

  /// From the producer's `values`, which it overwrites, to `result`. They stand for the elements [first, first + count)
  /// of the whole result. The operands are the group's.
  void apply(void* values, void* result, size_t first, size_t count, Views operands) const;

  /// Rows that lie `stride` elements apart.
  struct Rows {
    uint8_t* data;
    size_t stride;
  };
  /// On the same columns of several rows. The result's stride is that of the whole result.
  void applyToRows(Rows values, Rows result, size_t first, size_t rows, size_t columns, Views operands) const;

 private:
  /// A tensor among the group's operands, and its side of the operator.
  struct Other {
    size_t operand;
    bool isFirst;
  };
  struct BinaryStage {
    kernels::Binary function;
    Other other;
    std::optional<Codec> codec;
    /// Zero without a constant.
    size_t period = 0;
    /// The constant, repeated so that a tile can start anywhere in its period.
    Floats repeated;
  };
  struct SumStage {
    kernels::ByteSum function;
    Other other;
  };

  static Other otherOf(const Group& group, const Node& node, const Value& input);
  static BinaryStage binaryStageOf(const Group& group, const Node& node, const Value& input);
  void applyToFloats(float* tile, size_t first, size_t count, Views operands) const;
  void applyToBytes(uint8_t* bytes, size_t first, size_t count, Views operands) const;

  std::vector<std::variant<kernels::Unary, BinaryStage>> floatStages_;
  std::optional<kernels::ByteCoding> rounding_;
  std::vector<std::variant<ByteTable, SumStage>> byteStages_;
};

}  // namespace netfold::runtime
