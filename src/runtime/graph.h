// A graph as the runtime holds it: typed values, and nodes in the groups that run together.
#pragma once

#include <memory>

#include "base/error.h"
#include "format/reader/reader.h"
#include "runtime/step.h"

namespace netfold::runtime {

class Executor;
struct Graph;

/// What loading knows of a value. Its element type is final, but its shape, and even its rank, may be unknown.
struct Value : ValueInfo {
  format::ValueId id = 0;
  /// Stays true after the data has been packed and freed.
  bool isConstant = false;
  /// Of a constant, only the uses that still need its data.
  size_t uses = 0;
  /// Whether nothing else holds the constant's data, so that the step being made may pack it where it lies.
  bool isExpendable = false;
  /// Whether the constant is a matrix that a Linear multiplies by, and that a Gather also reads.
  bool isTied = false;

  /// One use no longer needs a constant's data. After the last, the data is freed, and so are the scales of its blocks.
  void release();
};

struct Node {
  Op op;
  std::vector<Value*> operands;
  std::vector<Value*> results;
  /// The kernel that measured fastest on a device like this one, or empty.
  std::string kernelHint;
  Encoding encoding;
  std::vector<std::string> sources;
  std::vector<Graph> regions;
  /// False for a node, in a region that may never run, that its operands' shapes or data do not suit.
  bool fitsOperands = true;
  /// Whether it is applied in place to the result of the node before it in its group.
  bool isInEpilogue = false;

  bool has(size_t operand) const { return operand < operands.size(); }
  const ElementType& type(size_t operand) const { return operands[operand]->type.element; }
  const ElementType& resultType() const { return results[0]->type.element; }
  /// Null unless the operand is there and is a constant.
  const Tensor* constant(size_t operand) const {
    return has(operand) && operands[operand]->constant ? &*operands[operand]->constant : nullptr;
  }
  bool isConstantOrAbsent(size_t operand) const { return !has(operand) || constant(operand) != nullptr; }

  bool hasEncodedTensors() const;
  /// Whether the result is float32, and no operand or result is encoded.
  bool isAllFloat32() const { return resultType() == DType::Float32 && !hasEncodedTensors(); }
  /// Whether the result has the first operand's type, and that has no scales along an axis.
  bool keepsStoredElements() const;
  /// Whether, besides, no two elements share a byte.
  bool movesWholeBytes() const { return keepsStoredElements() && resultType().storage() != DType::Int4; }
  /// Whether the result is the first operand's memory under another shape or type, which takes no step at all.
  bool isAlias() const;

  /// The error, naming this node.
  Error blame(const Error& error) const { return error.at(op.name(), sources.empty() ? "" : sources.front()); }
};

/// Nodes that one step computes. Each after the first reads the result of the one before, which never reaches memory.
struct Group {
  std::vector<Node> nodes;
  /// What the step is given in each run: the first node's operands, then the tensors that epilogues read. The step has
  /// its own copy of every other constant.
  std::vector<Value*> operands;
  bool isAlias = false;
  /// Null for an alias and for control flow.
  StepPointer step;

  const Node& first() const { return nodes.front(); }
  std::span<Value* const> results() const { return nodes.back().results; }
};

struct Graph {
  /// By id, the inputs first. Nodes point into it, so its size is fixed.
  std::vector<Value> values;
  size_t inputCount = 0;
  /// In the order in which they run.
  std::vector<Group> groups;
  std::vector<const Value*> outputs;
  /// A step is ready for one set of shapes at a time. This is the executor whose shapes those are.
  const Executor* reshapedFor = nullptr;
};

using Infos = std::span<const ValueInfo* const>;

/// Whether a node on these operands gives the same results in every run.
bool givesConstants(const Op& op, Infos operands);
/// The types of the group's results, given what is known of `group.operands`.
std::vector<ValueInfo> inferGroup(const Group& group, Infos operands);

}  // namespace netfold::runtime
