// Slice: a copy of many short runs.
#include "ops/slice.h"

#include "base/encoding.h"
#include "ops/movement.h"
#include "ops/walk.h"
#include "runtime/steps/steps.h"

namespace netfold::runtime {
namespace {

size_t elementSizeOf(const TensorView& tensor) { return byteSizeOf(tensor.dtype(), 1); }

bool hasData(Views operands) {
  return std::all_of(operands.begin(), operands.end(),
                     [](const TensorView& operand) { return operand.bytes != nullptr; });
}

class SliceStep final : public Step {
 public:
  Workspace reshape(Views operands, Views results) override {
    enum Operand : uint8_t { kStarts = 1, kEnds, kAxes, kSteps };
    if (!hasData(operands.subspan(kStarts, kSteps))) return std::nullopt;
    const Shape& shape = operands[0].shape;
    Strides strides = stridesOf(shape);
    for (size_t& stride : strides) stride *= elementSizeOf(results[0]);
    start_ = 0;
    for (size_t i = 0; i < operands[kStarts].count(); ++i) {
      const auto entry = [&](Operand operand) { return storedInteger(operands[operand], i); };
      const size_t axis = resolveAxis(entry(kAxes), shape.rank());
      start_ += static_cast<size_t>(ops::sliceRange(shape[axis], entry(kStarts), entry(kEnds), entry(kSteps)).start) *
                strides[axis];
      strides[axis] *= static_cast<size_t>(entry(kSteps));
    }
    // The innermost axes that lie together in the operand make one run.
    const Shape& taken = results[0].shape;
    size_t rank = taken.rank();
    runSize_ = elementSizeOf(results[0]);
    while (rank > 0 && (taken[rank - 1] == 1 || strides[rank - 1] == runSize_)) {
      runSize_ *= static_cast<size_t>(taken[--rank]);
    }
    runs_ = Walk(Shape(std::span(taken.begin(), rank)), strides);
    return 0;
  }

  void run(Views operands, Views results, uint8_t*) override {
    for (Walk runs = runs_; !runs.isDone(); runs.nextRow()) {
      kernels::copyRows(operands[0].data<uint8_t>() + (start_ + runs.at(0)), runs.step(0),
                        results[0].data<uint8_t>() + runs.position() * runSize_, runSize_, runSize_, runs.rowLength());
    }
  }

 private:
  /// All in bytes.
  size_t start_ = 0;
  size_t runSize_ = 0;
  Walk runs_;
};

}  // namespace

StepPointer makeSliceStep(const Node& node, Engine&) {
  return node.movesWholeBytes() ? std::make_unique<SliceStep>() : nullptr;
}

}  // namespace netfold::runtime
