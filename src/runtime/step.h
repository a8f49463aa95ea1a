// The seam between a program and its kernels.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "base/tensor.h"

namespace netfold::runtime {

using Views = std::span<const TensorView>;

/// How one node is computed. Making a step packs its weights; it is then reshaped whenever a shape changes, and run.
/// A step binds to its tensors' addresses anew in each run, so they may move in between.
class Step {
 public:
  /// The bytes of workspace that a run needs, or nothing if the step cannot take these shapes.
  using Workspace = std::optional<size_t>;

  Step() = default;
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;
  virtual ~Step() = default;

  /// What profiles call it.
  virtual std::string kernel() const = 0;
  /// Whether the step has its own copy of that constant operand, whose data it is then never given again.
  /// A step that has packed anything must take every shape.
  virtual bool hasPacked(size_t /*operand*/) const { return false; }
  /// Whether `run` applies the epilogue that it was made with.
  virtual bool appliesEpilogue() const { return false; }
  /// Of one run, from a step that computes several nodes and so has shapes that only it knows.
  virtual std::optional<double> multiplyAdds() const { return std::nullopt; }

  /// The shapes have passed `inferResults`, and some result has elements. An operand's data is there only if it
  /// stays the same until the next reshape.
  virtual Workspace reshape(Views operands, Views results) = 0;
  /// Allocates nothing. Every tensor, and the workspace, has Buffer::kPadding readable bytes after it.
  virtual void run(Views operands, Views results, uint8_t* workspace) = 0;
};

}  // namespace netfold::runtime
