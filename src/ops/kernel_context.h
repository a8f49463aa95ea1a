// What a reference kernel reads and writes. A kernel runs only after its shape rule passed, and only if some result
// has an element.
#pragma once

#include <cstring>

#include "base/tensor.h"
#include "ops/scratch.h"

namespace netfold {

/// Dense elements without an encoding: float32 or plain integers to compute with, or bytes to move.
struct Array {
  DType dtype;
  Shape shape;
  void* memory;
  size_t count;
  size_t elementSize;

  static Array of(const TensorView& view);

  size_t rank() const { return shape.rank(); }
  size_t size(size_t axis) const { return static_cast<size_t>(shape[axis]); }
  size_t lastSize() const { return size(rank() - 1); }
  bool holdsFloats() const { return dtype == DType::Float32; }
  float* floats() const { return static_cast<float*>(memory); }
  uint8_t* address(size_t index) const { return static_cast<uint8_t*>(memory) + index * elementSize; }

  /// Kernels compute on every integer type, and on bool, as int64. That keeps the runtime small.
  int64_t integer(size_t index) const;
  /// Wraps around if the value does not fit.
  void setInteger(size_t index, int64_t value) const;
};

/// An array seen as [outer, length, inner] around one axis.
struct AxisSplit {
  AxisSplit(const Shape& shape, int64_t axis);

  /// The number of lines along the axis, and where each starts. A line's elements lie `inner` apart.
  size_t lineCount() const { return outer * inner; }
  size_t lineStart(size_t line) const { return line / inner * length * inner + line % inner; }

  size_t outer;
  size_t length;
  size_t inner;
};

class KernelContext {
 public:
  /// Operands and results both as the kernel sees them and as they are stored.
  KernelContext(std::span<const Array> operands, std::span<const Array> results,
                std::span<const TensorView> storedOperands, std::span<const TensorView> storedResults, Scratch& scratch)
      : operands_(operands),
        results_(results),
        storedOperands_(storedOperands),
        storedResults_(storedResults),
        scratch_(scratch) {}

  bool has(size_t operand) const { return operand < operands_.size(); }
  std::span<const Array> operands() const { return operands_; }
  std::span<const Array> results() const { return results_; }
  const Array& operand(size_t index) const { return operands_[index]; }
  const Array& result(size_t index = 0) const { return results_[index]; }
  std::span<const TensorView> storedOperands() const { return storedOperands_; }
  const TensorView& storedOperand(size_t index) const { return storedOperands_[index]; }
  const TensorView& storedResult() const { return storedResults_[0]; }
  /// Null if the operand is left out.
  const float* optionalFloats(size_t index) const { return has(index) ? operand(index).floats() : nullptr; }
  /// An integer operand, widened.
  std::span<const int64_t> list(size_t index);

  Scratch& scratch() { return scratch_; }
  /// Uninitialized, and valid until the kernel returns.
  template <class T>
  T* take(size_t rows, size_t columns = 1) {
    return static_cast<T*>(takeBytes(rows, columns, sizeof(T)));
  }

 private:
  void* takeBytes(size_t rows, size_t columns, size_t elementSize);

  std::span<const Array> operands_;
  std::span<const Array> results_;
  std::span<const TensorView> storedOperands_;
  std::span<const TensorView> storedResults_;
  Scratch& scratch_;
};

/// A memcpy that is quick for a single element, and takes null for nothing.
inline void copyBytes(void* to, const void* from, size_t size) {
  if (size == 4) {
    std::memcpy(to, from, 4);
  } else if (size == 1) {
    std::memcpy(to, from, 1);
  } else if (size != 0) {
    std::memcpy(to, from, size);
  }
}

/// The kernel of every operator whose result has the bytes of operand 0.
void copyOperand(KernelContext& context);

}  // namespace netfold
