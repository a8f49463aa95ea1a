// A Linear on floats whose quantized weights stay packed.
#include "runtime/filter.h"
#include "runtime/steps/packed_weights.h"
#include "runtime/steps/steps.h"
#include "runtime/steps/tiling.h"

namespace netfold::runtime {
namespace {

class PackedLinearStep final : public FilterStep {
 public:
  PackedLinearStep(const Node& node, Engine& engine, const Filter& filter)
      : weights_(*node.operands[1], engine),
        isInteger_(mayQuantizeInput(node)),
        depth_(filter.depth()),
        columns_(filter.outputs()),
        clamp_(filter.clamp),
        bias_(filter.bias),
        tiling_(engine.pool) {
    bias_.resize(columns_ + kernels::kPanel);
  }

  Epilogue* epilogue() override { return &epilogue_; }

  Workspace reshape(Views, Views results) override {
    // So many bytes of rows stay in the second-level cache while the weights pass by.
    constexpr size_t kCachedBytes = 256 << 10;
    const kernels::PackedMatrix& matrix = weights_.matrix();
    const size_t rowBytes = isInteger_ ? kernels::quantizedRowBytes(matrix) : depth_ * sizeof(float);
    tiling_.plan({.rows = results[0].count() / columns_,
                  .columns = columns_,
                  .depth = depth_,
                  .mostRows = kCachedBytes / rowBytes,
                  .fewestRows = isInteger_ ? size_t{32} : 96});
    WorkspaceLayout scratch;
    if (isInteger_) {
      scratch.add<uint8_t>(uint64_t{tiling_.blockRows()} * rowBytes);
    } else {
      scratch.add<float>(uint64_t{matrix.depth()} * (tiling_.blockRows() > kFewRows ? kDecodedColumns : 1));
    }
    return tiling_.reserve(scratch);
  }

  void run(Views operands, Views results, uint8_t* workspace) override {
    auto* y = results[0].data<float>();
    tiling_.forEachPiece(workspace, [&](const Tiling::Piece& piece) {
      const kernels::FloatRows x{operands[0].data<float>() + piece.firstRow * depth_, piece.rows, depth_};
      if (isInteger_) {
        multiplyIntegers(x, piece, y);
      } else if (piece.rows > kFewRows) {
        multiplyDecoded(x, piece, y);
      } else {
        multiplyEachRow(x, piece, y);
      }
      epilogue_.applyToRows(y, piece.firstRow * columns_ + piece.firstColumn, piece.rows, piece.columns, columns_,
                            operands);
    });
  }

 private:
  /// For more rows of floats, it pays to decode each weight once, a few panels at a time.
  static constexpr size_t kFewRows = 1;
  static constexpr size_t kDecodedColumns = Tiling::kColumnMultiple;

  kernels::Destination destination(float* y, size_t row, size_t column) const {
    return {.data = y + row * columns_ + column, .stride = columns_, .bias = &bias_[column], .clamp = clamp_};
  }

  void multiplyIntegers(kernels::FloatRows x, const Tiling::Piece& piece, float* y) const {
    if (!piece.hadSameRows) kernels::quantizeRows(weights_.matrix(), x, piece.scratch);
    kernels::multiplyQuantized(weights_.matrix(), piece.scratch, x.count, {piece.firstColumn, piece.columns},
                               destination(y, piece.firstRow, piece.firstColumn));
  }

  void multiplyDecoded(kernels::FloatRows x, const Tiling::Piece& piece, float* y) const {
    auto* panels = arrayAt<float>(piece.scratch, 0);
    for (size_t done = 0; done < piece.columns; done += kDecodedColumns) {
      const kernels::Columns columns{piece.firstColumn + done, std::min(kDecodedColumns, piece.columns - done)};
      kernels::decodePanels(weights_.matrix(), columns, depth_, panels);
      kernels::multiply({x.count, columns.count, depth_, x.data, depth_, panels},
                        destination(y, piece.firstRow, columns.first));
    }
  }

  void multiplyEachRow(kernels::FloatRows x, const Tiling::Piece& piece, float* y) const {
    auto* padded = arrayAt<float>(piece.scratch, 0);
    for (size_t row = 0; row < x.count; ++row) {
      std::fill(std::copy_n(x.data + row * depth_, depth_, padded), padded + weights_.matrix().depth(), 0.0F);
      kernels::multiplyRow(weights_.matrix(), padded, {piece.firstColumn, piece.columns},
                           destination(y, piece.firstRow + row, piece.firstColumn));
    }
  }

  PackedWeights weights_;
  bool isInteger_;
  size_t depth_;
  size_t columns_;
  ops::Clamp clamp_;
  Floats bias_;
  Epilogue epilogue_;
  Tiling tiling_;
};

}  // namespace

StepPointer makePackedLinearStep(const Node& node, Engine& engine) {
  if (node.type(0) != DType::Float32 || node.resultType() != DType::Float32) return nullptr;
  const std::optional<Filter> filter = PackedWeights::suits(*node.operands[1]) ? Filter::of(node) : std::nullopt;
  return filter ? std::make_unique<PackedLinearStep>(node, engine, *filter) : nullptr;
}

}  // namespace netfold::runtime
