// A depthwise convolution by itself, on floats or on bytes.
#include "runtime/steps/layout.h"
#include "runtime/steps/sliding_lines.h"
#include "runtime/steps/steps.h"

namespace netfold::runtime {
namespace {

Codec inputCodecOf(const std::optional<Requantization>& integer) {
  return integer ? Codec(kernels::ByteCoding{1, integer->input.zeroPoint, integer->input.flip})
                 : *Codec::of(DType::Float32);
}

class DepthwiseStep final : public FilterStep {
 public:
  DepthwiseStep(const NodeInfo& node, const Filter& filter, const std::optional<Requantization>& integer)
      : lines_(node.engine, filter, integer),
        input_(inputCodecOf(integer)),
        epilogue_(node.epilogue),
        pool_(node.engine.pool) {
    if (integer) output_ = integer->output;
  }

  std::string kernel() const override { return output_ ? "depthwise-i8" : "depthwise-f32"; }
  bool appliesEpilogue() const override { return true; }

  Workspace reshape(Views operands, Views results) override {
    WorkspaceLayout scratch;
    scratch.add<float>(lines_.reshape(operands[0].shape, results[0].shape));
    scratchSize_ = scratch.size();
    return scratch.sizeFor(pool_.threads());
  }

  void run(Views operands, Views results, uint8_t* workspace) override {
    const TensorView& y = results[0];
    const size_t inputSize = lines_.geometry().columns().input * lines_.channels();
    const size_t size = lines_.geometry().columns().output * lines_.channels();
    const auto fill = [&](size_t row, float* line) {
      input_.decode(operands[0].bytes, row * inputSize, inputSize, line);
    };
    const auto take = [&](size_t row, const kernels::DepthwiseRow& work) {
      if (output_) return kernels::convolve(work, *output_, y.data<uint8_t>() + row * size);
      kernels::convolve(work, y.data<float>() + row * size);
      epilogue_.apply(y.data<float>() + row * size, row * size, size, operands);
    };
    const size_t rows = lines_.outputRows();
    const size_t pieces = pool_.threads() == 1 || y.count() < ThreadPool::kGrain ? 1 : 2 * pool_.threads();
    pool_.forRanges(rows, std::max<size_t>(divideRoundingUp(rows, pieces), 4),
                    [&](size_t first, size_t count, size_t thread) {
                      lines_.slide(first, count, arrayAt<float>(workspace, thread * scratchSize_), fill, take);
                    });
  }

 private:
  SlidingLines lines_;
  Codec input_;
  std::optional<kernels::ByteCoding> output_;
  Epilogue epilogue_;
  const ThreadPool& pool_;
  size_t scratchSize_ = 0;
};

}  // namespace

StepPointer makeDepthwiseStep(const NodeInfo& node) {
  const std::optional<Filter> filter = Filter::of(node);
  if (!filter || !SlidingLines::suits(*filter)) return nullptr;
  const std::optional<Requantization> integer = Requantization::of(node, *filter);
  return integer || isFloatFilter(node) ? std::make_unique<DepthwiseStep>(node, *filter, integer) : nullptr;
}

}  // namespace netfold::runtime
