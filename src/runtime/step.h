// The seam between the executor and the kernels.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "base/tensor.h"

namespace netfold::runtime {

class Epilogue;
using Views = std::span<const TensorView>;

/// The numbers that a kernel computes on, where its name in a profile says so.
enum class Precision : uint8_t { Unnamed, Float32, Int8, DynamicInt8 };

/// The parts of a name such as "gemm-f32+convert".
struct KernelLabel {
  std::string_view name;
  Precision precision = Precision::Unnamed;
  /// Whether tensors are decoded for the kernel, or encoded after it, in each run.
  bool converts = false;
};

/// How one group is computed. Making a step packs its weights; it is then reshaped whenever a shape changes, and run.
/// A step binds to its tensors' addresses anew in each run, so they may move in between.
class Step {
 public:
  /// The bytes of workspace that a run needs, or nothing if the step cannot take these shapes.
  using Workspace = std::optional<size_t>;

  Step() = default;
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;
  virtual ~Step() = default;

  /// Whether the step has its own copy of that constant operand, whose data it is then never given again.
  /// A step that has packed anything must take every shape.
  virtual bool hasPacked(size_t /*operand*/) const { return false; }
  /// Where the group's epilogue goes, if `run` can apply one.
  virtual Epilogue* epilogue() { return nullptr; }
  /// Of one run, from a step that computes several nodes and so has shapes that only it knows.
  virtual std::optional<double> multiplyAdds() const { return std::nullopt; }

  /// The shapes have passed `inferResults`, and some result has elements. An operand's data is there only if it
  /// stays the same until the next reshape.
  virtual Workspace reshape(Views operands, Views results) = 0;
  /// Allocates nothing. Every tensor, and the workspace, has Buffer::kPadding readable bytes after it.
  virtual void run(Views operands, Views results, uint8_t* workspace) = 0;

  /// The table of kernels sets it. A step that takes another route for some shapes updates it in `reshape`.
  KernelLabel label;
};

using StepPointer = std::unique_ptr<Step>;

}  // namespace netfold::runtime
