#include "runtime/steps/inverted_residual.h"

#include "ops/convolution.h"
#include "runtime/kernels/gemm.h"
#include "runtime/steps/layout.h"
#include "runtime/steps/panels.h"
#include "runtime/steps/sliding_lines.h"

namespace netfold::runtime {
namespace {

Filter floatFilterOf(const NodeInfo& node) {
  Filter filter = *Filter::of(node);
  if (filter.weights.type().isEncoded()) filter.weights = decodedCopyOf(filter.weights, node.engine.pool);
  return filter;
}

class Pointwise {
 public:
  explicit Pointwise(const NodeInfo& node) : Pointwise(node, floatFilterOf(node)) {}

  size_t inputs() const { return inputs_; }
  size_t outputs() const { return outputs_; }

  /// `first` is the element of the node's result that `y` stands for.
  void compute(const float* x, size_t pixels, float* y, size_t first = 0, Views operands = {}) const {
    kernels::multiply({pixels, outputs_, inputs_, x, inputs_, panels_.data()},
                      {.data = y, .stride = outputs_, .bias = bias_.data(), .clamp = clamp_});
    epilogue_.apply(y, first, pixels * outputs_, operands);
  }

 private:
  Pointwise(const NodeInfo& node, const Filter& filter)
      : inputs_(filter.inputs()),
        outputs_(filter.outputs()),
        panels_(packPanels(node.engine, filter.weights.buffer(), outputs_, inputs_, false)),
        bias_(filter.bias),
        clamp_(filter.clamp),
        epilogue_(node.epilogue) {
    bias_.resize(outputs_ + kernels::kPanel);
  }

  size_t inputs_;
  size_t outputs_;
  Buffer panels_;
  Floats bias_;
  ops::Clamp clamp_;
  Epilogue epilogue_;
};

class InvertedResidualStep final : public Step {
 public:
  InvertedResidualStep(std::span<const NodeInfo> nodes, const NodeInfo& depthwise)
      : lines_(depthwise.engine, floatFilterOf(depthwise), std::nullopt),
        epilogue_(depthwise.epilogue),
        pool_(depthwise.engine.pool) {
    if (&nodes.front() != &depthwise) expansion_.emplace(nodes.front());
    if (&nodes.back() != &depthwise) projection_.emplace(nodes.back());
    for (const NodeInfo& node : nodes) {
      lastNodeStart_ = packedOperands_;
      packedOperands_ += node.operands.size() - 1;
    }
  }

  std::string kernel() const override { return "inverted-residual-f32"; }
  bool hasPacked(size_t operand) const override { return operand > 0 && operand <= packedOperands_; }
  bool appliesEpilogue() const override { return true; }

  std::optional<double> multiplyAdds() const override {
    const Geometry& geometry = lines_.geometry();
    const double inputPixels = static_cast<double>(geometry.batch()) * geometry.rows().input * geometry.columns().input;
    const size_t perOutput = geometry.taps() + (projection_ ? projection_->outputs() : 0);
    return (inputPixels * (expansion_ ? expansion_->inputs() : 0) +
            static_cast<double>(geometry.outputPixels()) * perOutput) *
           lines_.channels();
  }

  Workspace reshape(Views operands, Views results) override {
    WorkspaceLayout scratch;
    scratch.add<float>(lines_.reshape(operands[0].shape, results[0].shape));
    rowOffset_ = scratch.add<float>(projection_ ? uint64_t{lines_.geometry().columns().output} * lines_.channels() : 0);
    scratchSize_ = scratch.size();
    return scratch.sizeFor(pool_.threads());
  }

  void run(Views operands, Views results, uint8_t* workspace) override {
    // Each piece expands the rows at its edges again, so there are few.
    constexpr size_t kFewestRows = 4;
    const size_t rows = lines_.outputRows();
    pool_.forRanges(rows, std::max(divideRoundingUp(rows, pool_.threads()), kFewestRows),
                    [&](size_t first, size_t count, size_t thread) {
                      computeRows(first, count, operands, results[0].data<float>(), workspace + thread * scratchSize_);
                    });
  }

 private:
  void computeRows(size_t first, size_t count, Views operands, float* y, uint8_t* scratch) const {
    const float* x = operands[0].data<float>();
    const Views ofLastNode = operands.subspan(lastNodeStart_);
    const Geometry::Axis& columns = lines_.geometry().columns();
    const size_t channels = lines_.channels();
    const auto fill = [&](size_t row, float* line) {
      if (expansion_) return expansion_->compute(x + row * columns.input * expansion_->inputs(), columns.input, line);
      std::copy_n(x + row * columns.input * channels, columns.input * channels, line);
    };
    const auto take = [&](size_t row, const kernels::DepthwiseRow& work) {
      const size_t size = columns.output * channels;
      float* filtered = projection_ ? arrayAt<float>(scratch, rowOffset_) : y + row * size;
      kernels::convolve(work, filtered);
      epilogue_.apply(filtered, projection_ ? 0 : row * size, size, ofLastNode);
      if (!projection_) return;
      const size_t start = row * columns.output * projection_->outputs();
      projection_->compute(filtered, columns.output, y + start, start, ofLastNode);
    };
    lines_.slide(first, count, arrayAt<float>(scratch, 0), fill, take);
  }

  std::optional<Pointwise> expansion_;
  SlidingLines lines_;
  Epilogue epilogue_;
  std::optional<Pointwise> projection_;
  const ThreadPool& pool_;
  size_t packedOperands_ = 0;
  /// From here on, the operands are numbered as the last node's epilogue has them.
  size_t lastNodeStart_ = 0;
  size_t rowOffset_ = 0;
  size_t scratchSize_ = 0;
};

}  // namespace

BlockPart blockPartOf(const NodeInfo& node) {
  // Each row reads all the weights, so they must stay in the cache too.
  constexpr size_t kMostWeights = 16 << 10;
  // A taller window would have threads expand most rows twice.
  constexpr size_t kTallest = 7;
  if (!node.op.is(ops::Conv) || node.type(0) != DType::Float32 || node.resultType() != DType::Float32 ||
      node.type(1).decoded() != DType::Float32) {
    return BlockPart::None;
  }
  const std::optional<Filter> filter = Filter::of(node);
  if (!filter || filter->geometry.rank() != 2) return BlockPart::None;
  if (filter->groups == 1 && filter->geometry.isPointwise() && filter->weights.count() <= kMostWeights) {
    return BlockPart::Pointwise;
  }
  return SlidingLines::suits(*filter) && filter->geometry.rows().extent() <= kTallest ? BlockPart::Depthwise
                                                                                      : BlockPart::None;
}

StepPointer makeInvertedResidualStep(std::span<const NodeInfo> nodes) {
  const bool expands = blockPartOf(nodes.front()) == BlockPart::Pointwise;
  return std::make_unique<InvertedResidualStep>(nodes, nodes[expands ? 1 : 0]);
}

}  // namespace netfold::runtime
