// A filter on floats whose weights stay in their stored size.
#include "runtime/steps/filter_product.h"
#include "runtime/steps/packed_weights.h"
#include "runtime/steps/tiling.h"

namespace netfold::runtime {
namespace {

class PackedProduct final : public FilterProduct {
 public:
  PackedProduct(const Node& node, Engine& engine, const Filter& filter)
      : FilterProduct(filter, Arithmetic::onFloats(filter)),
        weights_(*node.operands[1], engine),
        isInteger_(mayQuantizeInput(node)) {}

  RowLimits rowLimits() const override {
    // So many bytes of rows stay in the second-level cache while the weights pass by.
    constexpr size_t kCachedBytes = 256 << 10;
    const size_t rowBytes = isInteger_ ? kernels::quantizedRowBytes(weights_.matrix()) : depth() * sizeof(float);
    return {.most = kCachedBytes / rowBytes, .fewest = isInteger_ ? size_t{32} : 96};
  }

  void load(const Block& block) const override {
    if (!isInteger_) return loadFloats(block);
    kernels::quantizeRows(weights_.matrix(), {channelsOf<float>(block) + block.firstRow * depth(), block.rows, depth()},
                          block.scratch + offset_);
  }

 private:
  /// For more than one row of floats, it pays to decode each weight once, so many columns at a time.
  size_t decodedColumns() const { return depth() > 2048 ? kernels::kPanel : Tiling::kColumnMultiple; }

  void reserveRows(size_t rows, WorkspaceLayout& scratch) override {
    const kernels::PackedMatrix& matrix = weights_.matrix();
    if (isInteger_) {
      offset_ = scratch.add<uint8_t>(uint64_t{rows} * kernels::quantizedRowBytes(matrix));
    } else {
      reserveFloats(rows, scratch);
      offset_ = scratch.add<float>(uint64_t{matrix.depth()} * (rows > 1 ? decodedColumns() : 1));
    }
  }

  void multiply(const Block& block, kernels::Columns columns, kernels::Destination destination) const override {
    const kernels::PackedMatrix& matrix = weights_.matrix();
    if (isInteger_)
      return kernels::multiplyQuantized(matrix, block.scratch + offset_, block.rows, columns, destination);
    auto* floats = arrayAt<float>(block.scratch, offset_);
    kernels::Product product = floatProductOf(block, columns.count, floats);
    if (block.rows == 1) {
      std::fill(std::copy_n(static_cast<const float*>(product.left), depth(), floats), floats + matrix.depth(), 0.0F);
      return kernels::multiplyRow(matrix, floats, columns, destination);
    }
    for (size_t done = 0; done < columns.count; done += decodedColumns()) {
      product.columns = std::min(decodedColumns(), columns.count - done);
      kernels::decodePanels(matrix, {columns.first + done, product.columns}, depth(), floats);
      kernels::multiply(product, destination.from(done));
    }
  }

  PackedWeights weights_;
  bool isInteger_;
  /// Of the rounded rows, of the decoded panels, or of a single row with its padding.
  size_t offset_ = 0;
};

}  // namespace

ProductPointer makePackedProduct(const Node& node, Engine& engine, const Filter& filter) {
  return std::make_unique<PackedProduct>(node, engine, filter);
}

}  // namespace netfold::runtime
