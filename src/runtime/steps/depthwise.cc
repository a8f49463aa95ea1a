// A depthwise convolution, a row at a time. It can compute the pointwise ones before and after it too, so that the
// wide images of an inverted residual never leave the cache.
#include <utility>

#include "ops/convolution.h"
#include "runtime/filter.h"
#include "runtime/kernels/depthwise.h"
#include "runtime/steps/filter_product.h"
#include "runtime/steps/steps.h"

namespace netfold::runtime {
namespace {

/// Input rows pass through a few padded float32 lines, so the kernel knows neither edges nor types, nor where its input
/// comes from.
class SlidingLines {
 public:
  static bool suits(const Filter& filter) {
    return filter.isDepthwise() && filter.geometry.rank() <= 2 && filter.geometry.rows().kernel <= kMostLines;
  }

  /// With a requantization, the lines hold whole numbers, whose products with whole weights are few enough to sum
  /// exactly. Without one, the weights are float32.
  SlidingLines(Engine& engine, const Filter& filter, const std::optional<Requantization>& integer)
      : geometry_(filter.geometry), channels_(filter.groups), clamp_(filter.clamp) {
    const size_t taps = geometry_.taps();
    packed_ = Buffer::allocate(roundUp<size_t>(channels_, 4) * (2 + taps) * sizeof(float));
    const std::optional<ByteWeights> bytes = integer ? ByteWeights::of(filter) : std::nullopt;
    const float* floats = filter.weights.view().data<float>();
    std::vector<int16_t> widened(taps);
    for (size_t channel = 0; channel < channels_; ++channel) {
      float* lane = arrayAt<float>(packed_.mutableData(), 0) + channel / 4 * 4 * (2 + taps) + channel % 4;
      lane[0] = integer ? integer->scales[channel] : 1;
      lane[4] = (integer ? integer->bias : filter.bias)[channel];
      if (bytes) bytes->widen(channel, widened.data());
      for (size_t tap = 0; tap < taps; ++tap) {
        lane[4 * (2 + tap)] = bytes ? static_cast<float>(widened[tap]) : floats[channel * taps + tap];
      }
    }
    packed_ = engine.weights.share(packed_);
  }

  /// Only the shapes' batch and pixels count. Gives the floats of memory that `slide` needs.
  uint64_t reshape(const Shape& input, const Shape& output) {
    geometry_.reshape(input, output);
    lineSize_ = checkedCast<size_t>(kernels::lineWidthFor(geometry_.columns()) * channels_);
    return uint64_t{lineSize_} * geometry_.rows().kernel;
  }

  const Geometry& geometry() const { return geometry_; }
  size_t channels() const { return channels_; }
  /// Here and below, rows count through the whole batch.
  size_t outputRows() const { return geometry_.batch() * geometry_.rows().output; }

  /// Calls `take(row, work)` for the output rows [first, first + count), and before that `fill(row, line)` for each
  /// input row that it needs and the lines do not hold.
  template <class Fill, class Take>
  void slide(size_t first, size_t count, float* memory, const Fill& fill, const Take& take) const {
    const Geometry::Axis& axis = geometry_.rows();
    clearPadding(memory);
    std::array<size_t, kMostLines> held{};
    held.fill(SIZE_MAX);
    const auto fetch = [&](size_t row) {
      const size_t slot = row / axis.dilation % axis.kernel;
      float* line = memory + slot * lineSize_;
      if (std::exchange(held[slot], row) != row) fill(row, line + geometry_.columns().padStart * channels_);
      return line;
    };
    // Rows that are a dilation apart have their lines in common.
    const size_t spacing = axis.stride == 1 ? axis.dilation : 1;
    for (size_t phase = 0; phase < spacing; ++phase) {
      for (size_t row = first + phase; row < first + count; row += spacing) {
        std::array<const float*, kMostLines> inside{};
        size_t lines = 0;
        size_t skipped = 0;
        for (uint32_t tap = 0; tap < axis.kernel; ++tap) {
          const int32_t index = axis.origin(row % axis.output) + static_cast<int32_t>(tap * axis.dilation);
          if (index < 0) ++skipped;
          if (axis.holds(index)) inside[lines++] = fetch(row / axis.output * axis.input + static_cast<size_t>(index));
        }
        take(row, kernels::DepthwiseRow{std::span(inside).first(lines), skipped, geometry_, channels_,
                                        reinterpret_cast<const float*>(packed_.data()), clamp_});
      }
    }
  }

 private:
  /// There is one for each row of the kernel.
  static constexpr size_t kMostLines = 16;

  void clearPadding(float* memory) const {
    const Geometry::Axis& columns = geometry_.columns();
    for (size_t line = 0; line < geometry_.rows().kernel; ++line, memory += lineSize_) {
      std::fill_n(memory, columns.padStart * channels_, 0.0F);
      std::fill(memory + (columns.padStart + columns.input) * channels_, memory + lineSize_, 0.0F);
    }
  }

  Geometry geometry_;
  size_t channels_;
  ops::Clamp clamp_;
  Buffer packed_;
  size_t lineSize_ = 0;
};

/// With float32 weights, if the node computes in float.
Filter decodedFilterOf(const Node& node, const Engine& engine) {
  Filter filter = *Filter::of(node);
  if (node.type(0) == DType::Float32 && filter.weights.type().isEncoded()) {
    filter.weights = decodedCopyOf(filter.weights, engine.pool);
  }
  return filter;
}

/// One end of an inverted residual, which computes a row of an image at a time.
class Pointwise {
 public:
  Pointwise(Engine& engine, const Group& residual, const Node& node)
      : product_(node.type(0) == DType::Float32 ? makeFloatProduct(engine, decodedFilterOf(node, engine), false)
                                                : makeIntegerProduct(node, engine, *Filter::of(node))) {
    product_->epilogue = Epilogue(residual, node);
  }

  size_t inputs() const { return product_->inputs(); }
  size_t outputs() const { return product_->outputs(); }

  void reshape(size_t pixels, WorkspaceLayout& scratch) {
    pixels_ = pixels;
    const Shape row{1, 1, static_cast<int64_t>(pixels), 1};
    product_->geometry.reshape(row, row);
    product_->reserve(std::max<size_t>(pixels, 1), scratch);
  }

  /// From that row of the image `x` to that row of `y`.
  void compute(const uint8_t* x, size_t inputRow, uint8_t* y, size_t resultRow, uint8_t* scratch,
               Views operands) const {
    const FilterProduct::Block block{x + inputRow * pixels_ * inputs() * product_->inputSize(), 0, 0, pixels_, scratch};
    const size_t first = resultRow * pixels_ * outputs();
    product_->load(block);
    product_->compute(block, {0, outputs()}, y + first * product_->resultSize(), first, operands);
  }

 private:
  ProductPointer product_;
  size_t pixels_ = 0;
};

class DepthwiseStep final : public FilterStep {
 public:
  /// With a requantization, it goes from bytes to bytes.
  DepthwiseStep(Engine& engine, const Filter& filter, const std::optional<Requantization>& integer)
      : lines_(engine, filter, integer), input_(*Codec::of(DType::Float32)), pool_(engine.pool) {
    if (!integer) return;
    input_ = Codec(kernels::ByteCoding{1, integer->input.zeroPoint, integer->input.flip});
    output_ = integer->output;
  }

  DepthwiseStep(Engine& engine, const Group& residual, const Node& depthwise)
      : DepthwiseStep(engine, decodedFilterOf(depthwise, engine),
                      Requantization::of(depthwise, *Filter::of(depthwise))) {
    epilogue_ = Epilogue(residual, depthwise);
    for (const Node& node : residual.nodes) {
      if (node.isInEpilogue || &node == &depthwise) continue;
      (&node == &residual.first() ? expansion_ : projection_).emplace(engine, residual, node);
    }
  }

  Epilogue* epilogue() override { return &epilogue_; }

  std::optional<double> multiplyAdds() const override {
    if (isAlone()) return std::nullopt;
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
    const Geometry::Axis& columns = lines_.geometry().columns();
    const uint64_t size = uint64_t{columns.output} * lines_.channels();
    if (epilogue_.rounds()) unroundedOffset_ = scratch.add<float>(size);
    if (expansion_) {
      if (!input_.isFloat32()) expandedOffset_ = scratch.add<uint8_t>(uint64_t{columns.input} * lines_.channels());
      expansion_->reshape(columns.input, scratch);
    }
    if (projection_) {
      filteredOffset_ = scratch.add<uint8_t>(size * filteredSize());
      projection_->reshape(columns.output, scratch);
    }
    scratchSize_ = scratch.size();
    return scratch.sizeFor(pool_.threads());
  }

  void run(Views operands, Views results, uint8_t* workspace) override {
    // Each piece of a residual expands the rows at its edges again, so those pieces are few.
    constexpr size_t kFewestRows = 4;
    size_t pieces = pool_.threads();
    if (isAlone() && pieces > 1) pieces = results[0].count() < ThreadPool::kGrain ? 1 : 2 * pieces;
    const size_t rows = lines_.outputRows();
    pool_.forRanges(
        rows, std::max(divideRoundingUp(rows, pieces), kFewestRows), [&](size_t first, size_t count, size_t thread) {
          computeRows(first, count, operands, results[0].data<uint8_t>(), workspace + thread * scratchSize_);
        });
  }

 private:
  bool isAlone() const { return !expansion_ && !projection_; }

  /// In bytes, of one element of the depthwise convolution's result after its epilogue.
  size_t filteredSize() const { return output_ || epilogue_.rounds() ? 1 : sizeof(float); }

  void computeRows(size_t first, size_t count, Views operands, uint8_t* y, uint8_t* scratch) const {
    const auto* x = operands[0].data<uint8_t>();
    const Geometry::Axis& columns = lines_.geometry().columns();
    const size_t inputSize = columns.input * lines_.channels();
    const size_t size = columns.output * lines_.channels();
    const auto fill = [&](size_t row, float* line) {
      if (!expansion_) return input_.decode(x, row * inputSize, inputSize, line);
      uint8_t* expanded = input_.isFloat32() ? reinterpret_cast<uint8_t*>(line) : scratch + expandedOffset_;
      expansion_->compute(x, row, expanded, 0, scratch, {});
      if (!input_.isFloat32()) input_.decode(expanded, 0, inputSize, line);
    };
    const auto take = [&](size_t row, const kernels::DepthwiseRow& work) {
      uint8_t* filtered = projection_ ? scratch + filteredOffset_ : y + row * size * filteredSize();
      uint8_t* values = epilogue_.rounds() ? scratch + unroundedOffset_ : filtered;
      output_ ? kernels::convolve(work, *output_, values) : kernels::convolve(work, arrayAt<float>(values, 0));
      epilogue_.apply(values, filtered, projection_ ? 0 : row * size, size, operands);
      if (projection_) projection_->compute(filtered, 0, y, row, scratch, operands);
    };
    lines_.slide(first, count, arrayAt<float>(scratch, 0), fill, take);
  }

  std::optional<Pointwise> expansion_;
  SlidingLines lines_;
  Codec input_;
  std::optional<kernels::ByteCoding> output_;
  Epilogue epilogue_;
  std::optional<Pointwise> projection_;
  const ThreadPool& pool_;
  size_t expandedOffset_ = 0;
  size_t unroundedOffset_ = 0;
  size_t filteredOffset_ = 0;
  size_t scratchSize_ = 0;
};

/// Whether the images around a pointwise convolution are so large, or of unknown size. On smaller ones, integer
/// products lose more by taking a row at a time than the cache gives them.
bool mayLeaveCache(const Node& node, const Filter& filter) {
  constexpr double kCachedElements = 128 << 10;
  const std::optional<Dims>& dims = node.results[0]->type.dims;
  const std::optional<Shape> image = dims ? staticShapeOf({dims->begin() + 1, dims->end() - 1}) : std::nullopt;
  return !image || static_cast<double>(image->count()) * std::max(filter.inputs(), filter.outputs()) > kCachedElements;
}

}  // namespace

StepPointer makeDepthwiseStep(const Node& node, Engine& engine) {
  const std::optional<Filter> filter = Filter::of(node);
  if (!filter || !SlidingLines::suits(*filter)) return nullptr;
  const std::optional<Requantization> integer = Requantization::of(node, *filter);
  return integer || isFloatFilter(node) ? std::make_unique<DepthwiseStep>(engine, *filter, integer) : nullptr;
}

ResidualPart residualPartOf(const Node& node) {
  // Each row reads all the weights, so they must stay in the cache too.
  constexpr size_t kMostWeights = 16 << 10;
  // A taller window would have threads expand most rows twice.
  constexpr size_t kTallest = 7;
  const std::optional<Filter> filter = node.op.is(ops::Conv) ? Filter::of(node) : std::nullopt;
  if (!filter || filter->geometry.rank() != 2) return ResidualPart::None;
  const bool isOnFloats =
      node.type(0) == DType::Float32 && node.resultType() == DType::Float32 && node.type(1).decoded() == DType::Float32;
  if (filter->groups == 1 && filter->geometry.isPointwise() && filter->weights.count() <= kMostWeights) {
    const bool joins = isOnFloats || (mayLeaveCache(node, *filter) && suitsIntegerProduct(node, *filter));
    return joins ? ResidualPart::Pointwise : ResidualPart::None;
  }
  const bool slides = SlidingLines::suits(*filter) && filter->geometry.rows().extent() <= kTallest;
  return slides && (isOnFloats || Requantization::of(node, *filter)) ? ResidualPart::Depthwise : ResidualPart::None;
}

StepPointer makeInvertedResidualStep(const Group& group, Engine& engine) {
  const auto isDepthwise = [](const Node& node) { return residualPartOf(node) == ResidualPart::Depthwise; };
  const Node& depthwise = *std::find_if(group.nodes.begin(), group.nodes.end(), isDepthwise);
  return std::make_unique<DepthwiseStep>(engine, group, depthwise);
}

}  // namespace netfold::runtime
