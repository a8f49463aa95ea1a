// A Conv or a Linear as one matrix product: each output pixel's patch of the input, times the packed weights.
#include "runtime/kernels/patches.h"
#include "runtime/steps/arithmetic.h"
#include "runtime/steps/panels.h"
#include "runtime/steps/steps.h"
#include "runtime/steps/tiling.h"

namespace netfold::runtime {
namespace {

using kernels::kPanel;
using kernels::kWordSize;

class GemmStep final : public FilterStep {
 public:
  GemmStep(const Node& node, Engine& engine, const Filter& filter, Arithmetic arithmetic)
      : arithmetic_(std::move(arithmetic)),
        geometry_(filter.geometry),
        groups_(filter.groups),
        groupInputs_(filter.groupInputs),
        groupOutputs_(filter.groupOutputs),
        depth_(filter.depth()),
        words_(arithmetic_.wordsOf(depth_)),
        tiling_(engine.pool) {
    if (!arithmetic_.isInteger() && groups_ == 1) {
      panels_ = packPanels(engine, filter.weights.buffer(), groupOutputs_, depth_, node.operands[1]->isExpendable);
      return;
    }
    panels_ =
        Buffer::allocate(checkedCast<size_t>(uint64_t{groups_} * roundUp(groupOutputs_, kPanel) * words_ * kWordSize));
    pack(filter);
    panels_ = engine.weights.share(panels_);
  }

  Epilogue* epilogue() override { return &epilogue_; }

  Workspace reshape(Views operands, Views results) override {
    geometry_.reshape(operands[0].shape, results[0].shape);
    tiling_.plan({.rows = geometry_.outputPixels(),
                  .columns = groupOutputs_,
                  .depth = depth_,
                  .mostRows = mostRows(),
                  .fewestRows = 32,
                  .batch = groups_});
    WorkspaceLayout scratch;
    if (!readsInPlace()) scratch.add<uint32_t>(uint64_t{tiling_.blockRows()} * words_);
    rowScalesOffset_ = scratch.add<float>(tiling_.blockRows());
    return tiling_.reserve(scratch);
  }

  void run(Views operands, Views results, uint8_t* workspace) override {
    const TensorView& y = results[0];
    tiling_.forEachPiece(workspace, [&](const Tiling::Piece& piece) {
      kernels::Product product{piece.rows,
                               piece.columns,
                               words_,
                               piece.scratch,
                               words_,
                               panelsAt(piece.batch, piece.firstColumn),
                               arithmetic_.isInteger(),
                               panels_.data() + panels_.size()};
      if (readsInPlace()) {
        product.leftStride = groups_ * groupInputs_;
        product.left = operands[0].data<float>() + piece.firstRow * product.leftStride + piece.batch * groupInputs_;
      } else if (!piece.hadSameRows) {
        gather(operands[0], piece);
      }
      const size_t channel = piece.batch * groupOutputs_ + piece.firstColumn;
      kernels::Destination destination = arithmetic_.destination(y, piece.firstRow, channel);
      if (quantizesRows()) destination.rowScales = arrayAt<float>(piece.scratch, rowScalesOffset_);
      kernels::multiply(product, destination);
      epilogue_.applyToRows(y.data<float>(), piece.firstRow * destination.stride + channel, piece.rows, piece.columns,
                            destination.stride, operands);
    });
  }

 private:
  bool readsInPlace() const { return !arithmetic_.isInteger() && geometry_.isPointwise(); }
  bool quantizesRows() const { return arithmetic_.isInteger() && !arithmetic_.inputCoding(); }

  /// Each block of rows reads all the weights, so the further out in the caches those lie, the more rows it has.
  size_t mostRows() const {
    constexpr size_t kSmallWeights = 64 << 10;
    constexpr size_t kLargeWeights = 1 << 20;
    constexpr size_t kRowsForLargeWeights = 128;
    const size_t rowSize = (words_ + (epilogue_.empty() ? 0 : std::min(groupOutputs_, words_ * 4))) * kWordSize;
    const size_t cachedRows = (panels_.size() <= kSmallWeights ? 24 << 10 : 256 << 10) / rowSize;
    return panels_.size() < kLargeWeights ? cachedRows : std::max(cachedRows, kRowsForLargeWeights);
  }

  uint8_t* panelsAt(size_t group, size_t column) {
    return panels_.mutableData() + (group * roundUp(groupOutputs_, kPanel) + column) * words_ * kWordSize;
  }

  void pack(const Filter& filter) {
    const std::optional<ByteWeights> bytes = ByteWeights::of(filter);
    std::vector<int16_t> widened(bytes ? kPanel * 2 * words_ : 0);
    for (size_t group = 0; group < groups_; ++group) {
      for (size_t column = 0; column < groupOutputs_; column += kPanel) {
        const size_t output = group * groupOutputs_ + column;
        const size_t count = std::min(kPanel, groupOutputs_ - column);
        if (bytes) {
          for (size_t i = 0; i < count; ++i) bytes->widen(output + i, &widened[i * 2 * words_]);
        }
        const void* rows =
            bytes ? static_cast<void*>(widened.data()) : filter.weights.view().data<float>() + output * depth_;
        kernels::packTransposed(rows, words_, count, words_, panelsAt(group, column));
      }
    }
  }

  void gather(const TensorView& x, const Tiling::Piece& piece) const {
    const size_t offset = piece.batch * groupInputs_;
    kernels::Patches patches{geometry_, piece.firstRow, piece.rows, groupInputs_, groups_ * groupInputs_, words_};
    if (!arithmetic_.isInteger())
      return kernels::gather(patches, x.data<float>() + offset, arrayAt<float>(piece.scratch, 0));

    auto* rows = arrayAt<int16_t>(piece.scratch, 0);
    patches.rowStride *= 2;
    if (const auto& coding = arithmetic_.inputCoding()) {
      if (!geometry_.isPointwise() || patches.pixelStride != patches.rowStride || groups_ > 1) {
        return kernels::gather(patches, *coding, x.data<uint8_t>() + offset, rows);
      }
      return kernels::widenBytes(*coding, x.data<uint8_t>() + piece.firstRow * depth_, rows, piece.rows * depth_);
    }
    // The operands are 16 bits wide anyway, so a row keeps as many bits as the sums have room for.
    const auto largest = static_cast<int32_t>(std::min<size_t>(INT16_MAX, INT32_MAX / (depth_ * UINT8_MAX)));
    for (size_t row = 0; row < piece.rows; ++row) {
      arrayAt<float>(piece.scratch, rowScalesOffset_)[row] = kernels::quantizeRow(
          x.data<float>() + (piece.firstRow + row) * depth_, depth_, largest, rows + row * patches.rowStride);
    }
  }

  Arithmetic arithmetic_;
  Geometry geometry_;
  size_t groups_;
  size_t groupInputs_;
  size_t groupOutputs_;
  size_t depth_;
  size_t words_;
  Epilogue epilogue_;
  Tiling tiling_;
  Buffer panels_;
  size_t rowScalesOffset_ = 0;
};

}  // namespace

StepPointer makeGemmStep(const Node& node, Engine& engine) {
  const std::optional<Filter> filter = Filter::of(node);
  std::optional<Arithmetic> arithmetic = filter ? Arithmetic::of(node, *filter) : std::nullopt;
  if (!arithmetic) return nullptr;
  // Many narrow groups would leave most of each panel empty. As float32 they have better kernels.
  if (arithmetic->isInteger() && filter->groups > 1 && filter->groupInputs == 1) return nullptr;
  return std::make_unique<GemmStep>(node, engine, *filter, std::move(*arithmetic));
}

}  // namespace netfold::runtime
