// The kinds of Pad that XNNPACK lacks, or is slow at.
#include "base/encoding.h"
#include "ops/index_map.h"
#include "runtime/steps/steps.h"

namespace netfold::runtime {
namespace {

/// Appends float32 zeros to each row, as residual connections do where the channels grow.
class ChannelPadStep final : public Step {
 public:
  Workspace reshape(Views, Views) override { return 0; }

  void run(Views operands, Views results, uint8_t*) override {
    const size_t rows = results[0].shape.count(0, results[0].shape.rank() - 1);
    const size_t size = operands[0].byteSize() / rows;
    std::fill_n(results[0].data<uint8_t>(), results[0].byteSize(), 0);
    kernels::copyRows(operands[0].data<uint8_t>(), size, results[0].data<uint8_t>(), results[0].byteSize() / rows, size,
                      rows);
  }
};

/// Pads with the operand's own elements: reflected, wrapped or repeated.
class FoldingPadStep final : public Step {
 public:
  explicit FoldingPadStep(ops::PadMode mode) : mode_(mode) {}

  Workspace reshape(Views operands, Views results) override {
    if (operands[1].bytes == nullptr) return std::nullopt;
    const Shape& shape = operands[0].shape;
    const Shape& padded = results[0].shape;
    const size_t elementSize = byteSizeOf(results[0].dtype(), 1);
    axes_.clear();
    for (size_t axis = 0; axis < shape.rank(); ++axis) {
      const int64_t start = storedInteger(operands[1], axis);
      if (start < 0 || padded[axis] < shape[axis] + start) return std::nullopt;
      axes_.push_back({runsOf(shape[axis], start, padded[axis]), shape.count(axis + 1, shape.rank()) * elementSize,
                       padded.count(axis + 1, shape.rank()) * elementSize});
    }
    return axes_.empty() ? std::nullopt : Workspace(0);
  }

  void run(Views operands, Views results, uint8_t*) override {
    copy(0, operands[0].data<uint8_t>(), results[0].data<uint8_t>());
  }

 private:
  /// Neighbouring indices of the result that read the operand's from `first` on, forwards, backwards or in place.
  struct Run {
    size_t first;
    size_t stride = 1;
    size_t count = 1;
  };

  struct Axis {
    std::vector<Run> runs;
    /// In bytes. They are equal where no later axis is padded.
    size_t fromStride;
    size_t toStride;
  };

  std::vector<Run> runsOf(int64_t size, int64_t start, int64_t padded) const {
    std::vector<Run> runs;
    for (int64_t at = 0; at < padded; ++at) {
      const auto index = static_cast<size_t>(foldIndex(at - start, size, mode_));
      if (!runs.empty() && runs.back().count == 1) runs.back().stride = index - runs.back().first;
      if (!runs.empty() && index == runs.back().first + runs.back().count * runs.back().stride) {
        ++runs.back().count;
      } else {
        runs.push_back({index});
      }
    }
    return runs;
  }

  void copy(size_t axis, const uint8_t* from, uint8_t* to) const {
    const auto& [runs, fromStride, toStride] = axes_[axis];
    for (const auto [first, stride, count] : runs) {
      if (fromStride != toStride) {
        for (size_t i = 0; i < count; ++i) copy(axis + 1, from + (first + i * stride) * fromStride, to + i * toStride);
      } else if (stride == 1) {
        std::copy_n(from + first * fromStride, count * toStride, to);
      } else {
        kernels::copyRows(from + first * fromStride, stride * fromStride, to, toStride, toStride, count);
      }
      to += count * toStride;
    }
  }

  ops::PadMode mode_;
  std::vector<Axis> axes_;
};

}  // namespace

StepPointer makeChannelPadStep(const Node& node, Engine&) {
  if (!node.isAllFloat32() || node.op.attrs(ops::Pad).mode != ops::PadMode::Constant || node.constant(1) == nullptr)
    return nullptr;
  if (node.has(2) && (node.constant(2) == nullptr || toFloats(*node.constant(2)) != Floats{0})) return nullptr;
  const Ints pads = toInts(*node.constant(1));
  if (pads.empty() || pads.back() <= 0 || std::count(pads.begin(), pads.end(), 0) + 1 != std::ssize(pads))
    return nullptr;
  return std::make_unique<ChannelPadStep>();
}

StepPointer makeFoldingPadStep(const Node& node, Engine&) {
  const ops::PadMode mode = node.op.attrs(ops::Pad).mode;
  return mode != ops::PadMode::Constant && node.movesWholeBytes() ? std::make_unique<FoldingPadStep>(mode) : nullptr;
}

}  // namespace netfold::runtime
