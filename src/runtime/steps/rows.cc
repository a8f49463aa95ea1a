// Softmax, normalizations and reductions.
#include "runtime/kernels/rows.h"

#include "base/encoding.h"
#include "ops/normalization.h"
#include "ops/reduction.h"
#include "ops/shape_context.h"
#include "runtime/steps/steps.h"

namespace netfold::runtime {
namespace {

/// Maps each row of the first operand to a row of the result.
class RowStep : public Step {
 public:
  explicit RowStep(const ThreadPool& pool) : pool_(pool) {}

  Workspace reshape(Views operands, Views) final {
    length_ = rowLength(operands);
    return length_ > 0 ? Workspace(0) : std::nullopt;
  }

  void run(Views operands, Views results, uint8_t*) final {
    pool_.forRows(results[0].count() / length_, length_, [&](size_t first, size_t count, size_t) {
      for (size_t start = first * length_; start < (first + count) * length_; start += length_) {
        mapRow(operands, operands[0].data<float>() + start, results[0].data<float>() + start, length_);
      }
    });
  }

 private:
  /// Zero to decline.
  virtual size_t rowLength(Views operands) const = 0;
  virtual void mapRow(Views operands, const float* x, float* y, size_t length) const = 0;

  const ThreadPool& pool_;
  size_t length_ = 0;
};

class SoftmaxStep final : public RowStep {
 public:
  SoftmaxStep(const Node& node, const ThreadPool& pool) : RowStep(pool), axis_(node.op.attrs(ops::Softmax).axis) {}

 private:
  size_t rowLength(Views operands) const override {
    const Shape& shape = operands[0].shape;
    const size_t axis = resolveAxis(axis_, shape.rank());
    return shape.count(axis + 1, shape.rank()) == 1 ? static_cast<size_t>(shape[axis]) : 0;
  }
  void mapRow(Views, const float* x, float* y, size_t length) const override {
    kernels::softmax(x, 1, nullptr, y, length);
  }

  int64_t axis_;
};

class NormalizationStep final : public RowStep {
 public:
  NormalizationStep(const Node& node, const ThreadPool& pool)
      : RowStep(pool),
        attrs_(node.op.attrs(ops::LayerNormalization)),
        isCentered_(node.op.is(ops::LayerNormalization)),
        operandCount_(node.operands.size()) {}

 private:
  size_t rowLength(Views operands) const override {
    const Shape& shape = operands[0].shape;
    const size_t rowAxes = shape.rank() - resolveAxis(attrs_.axis, shape.rank());
    const size_t length = shape.count(shape.rank() - rowAxes, shape.rank());
    for (const TensorView& parameter : operands.subspan(1, operandCount_ - 1)) {
      const size_t outerAxes = parameter.shape.rank() - std::min(parameter.shape.rank(), rowAxes);
      if (parameter.count() != length || parameter.shape.count(0, outerAxes) != 1) return 0;
    }
    return length;
  }
  void mapRow(Views operands, const float* x, float* y, size_t length) const override {
    const auto parameter = [&](size_t index) {
      return index < operandCount_ ? operands[index].data<float>() : nullptr;
    };
    kernels::normalize({isCentered_, attrs_.epsilon, parameter(1), parameter(2)}, x, y, length);
  }

  ops::NormAttrs attrs_;
  bool isCentered_;
  size_t operandCount_;
};

/// Over axes that are neighbours, which makes the operand [outer, length, inner].
class ReductionStep final : public Step {
 public:
  ReductionStep(const Node& node, const ThreadPool& pool)
      : reduction_(node.op.is(ops::ReduceMax) ? kernels::Reduction::Max : kernels::Reduction::Sum),
        isMean_(node.op.is(ops::ReduceMean)),
        pool_(pool) {}

  Workspace reshape(Views operands, Views) override {
    const Shape& shape = operands[0].shape;
    if (operands[1].bytes == nullptr || operands[1].count() == 0 || shape.count() == 0) return std::nullopt;
    const uint32_t reduced = axisMask(toInts(Tensor::borrow(operands[1])), shape.rank());
    outer_ = length_ = inner_ = 1;
    for (size_t axis = 0; axis < shape.rank(); ++axis) {
      const auto size = static_cast<size_t>(shape[axis]);
      const bool isReduced = ((reduced >> axis) & 1) != 0;
      if (isReduced && size > 1 && inner_ > 1) return std::nullopt;
      (isReduced ? length_ : length_ > 1 ? inner_ : outer_) *= size;
    }
    return 0;
  }

  void run(Views operands, Views results, uint8_t*) override {
    const auto* x = operands[0].data<const float>();
    auto* y = results[0].data<float>();
    const float factor = isMean_ ? 1 / static_cast<float>(length_) : 1;
    if (inner_ == 1) {
      return pool_.forRows(outer_, length_, [&](size_t first, size_t count, size_t) {
        for (size_t i = first; i < first + count; ++i)
          y[i] = kernels::reduceRow(reduction_, x + i * length_, length_) * factor;
      });
    }
    constexpr size_t kSlice = 64;
    const size_t slices = divideRoundingUp(inner_, kSlice);
    pool_.forRows(outer_ * slices, length_ * std::min(inner_, kSlice), [&](size_t first, size_t count, size_t) {
      for (size_t i = first; i < first + count; ++i) {
        const size_t column = i % slices * kSlice;
        kernels::reduceColumns(reduction_, x + i / slices * length_ * inner_ + column, length_, inner_, factor,
                               y + i / slices * inner_ + column, std::min(kSlice, inner_ - column));
      }
    });
  }

 private:
  kernels::Reduction reduction_;
  bool isMean_;
  const ThreadPool& pool_;
  size_t outer_ = 0;
  size_t length_ = 0;
  size_t inner_ = 0;
};

template <class FloatStep>
StepPointer makeIfFloat(const Node& node, Engine& engine) {
  return node.isAllFloat32() ? std::make_unique<FloatStep>(node, engine.pool) : nullptr;
}

}  // namespace

StepPointer makeSoftmaxStep(const Node& node, Engine& engine) { return makeIfFloat<SoftmaxStep>(node, engine); }
StepPointer makeNormalizationStep(const Node& node, Engine& engine) {
  return makeIfFloat<NormalizationStep>(node, engine);
}
StepPointer makeReductionStep(const Node& node, Engine& engine) { return makeIfFloat<ReductionStep>(node, engine); }

}  // namespace netfold::runtime
