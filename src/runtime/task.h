#pragma once

#include <algorithm>
#include <memory>

#include "base/error.h"
#include "format/reader/reader.h"
#include "ops/tensor_type.h"
#include "runtime/step.h"

namespace netfold::runtime {

using format::ValueId;
class Program;

/// Runs the regions of an If or a Loop.
class ControlFlow {
 public:
  ControlFlow() = default;
  ControlFlow(const ControlFlow&) = delete;
  ControlFlow& operator=(const ControlFlow&) = delete;
  virtual ~ControlFlow() = default;

  /// The results are valid until the next run, and may share memory with the operands.
  virtual Views run(Views operands) = 0;
  virtual std::span<const std::unique_ptr<Program>> regions() const = 0;
  /// Not counting the regions' own.
  virtual size_t bufferBytes() const { return 0; }
};

/// Whether a node on these operands gives the same results in every run.
inline bool givesConstants(const Op& op, std::span<const ValueInfo* const> operands) {
  const auto isConstant = [](const ValueInfo* operand) { return operand->constant.has_value(); };
  return !op.has(kRandom) && std::all_of(operands.begin(), operands.end(), isConstant);
}

/// A node whose first operand is the result of the one before it in a task, and never reaches memory.
struct Link {
  Op op;
  std::string source;
  /// How many of the task's operands are its other ones.
  size_t operands;
};

/// A node of the file, with the nodes that were fused into it.
struct Task {
  Op op;
  Encoding encoding;
  std::vector<std::string> sources;
  /// The node's own and its links', then those of the epilogue.
  std::vector<ValueId> operands;
  size_t ownOperands = 0;
  std::vector<ValueId> results;
  /// Spelled "+Add+Relu".
  std::string fusedNames;
  std::vector<Link> links;

  /// With neither, the result is the first operand's memory under another shape.
  std::unique_ptr<Step> step;
  std::unique_ptr<ControlFlow> control;

  bool isAlias() const { return !step && !control; }
  std::string firstSource() const { return sources.empty() ? "" : sources.front(); }
  /// The error, naming this task.
  Error blame(const Error& error) const { return error.at(op.name(), firstSource()); }
};

}  // namespace netfold::runtime
