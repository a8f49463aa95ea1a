// A Conv or a Linear as one matrix product, cut into pieces for the caches and the threads.
#include "runtime/steps/filter_product.h"
#include "runtime/steps/packed_weights.h"
#include "runtime/steps/steps.h"
#include "runtime/steps/tiling.h"

namespace netfold::runtime {
namespace {

class GemmStep final : public FilterStep {
 public:
  GemmStep(ProductPointer product, const ThreadPool& pool) : product_(std::move(product)), tiling_(pool) {}

  Epilogue* epilogue() override { return &product_->epilogue; }

  Workspace reshape(Views operands, Views results) override {
    product_->geometry.reshape(operands[0].shape, results[0].shape);
    const auto [most, fewest] = product_->rowLimits();
    tiling_.plan({.rows = product_->geometry.outputPixels(),
                  .columns = product_->groupOutputs(),
                  .depth = product_->depth(),
                  .mostRows = most,
                  .fewestRows = fewest,
                  .batch = product_->groups()});
    WorkspaceLayout scratch;
    product_->reserve(tiling_.blockRows(), scratch);
    return tiling_.reserve(scratch);
  }

  void run(Views operands, Views results, uint8_t* workspace) override {
    tiling_.forEachPiece(workspace, [&](const Tiling::Piece& piece) {
      const FilterProduct::Block block{operands[0].data<uint8_t>(), piece.batch, piece.firstRow, piece.rows,
                                       piece.scratch};
      if (!piece.hadSameRows) product_->load(block);
      const size_t first = piece.firstRow * product_->outputs();
      product_->compute(block, {piece.firstColumn, piece.columns},
                        results[0].data<uint8_t>() + first * product_->resultSize(), first, operands);
    });
  }

 private:
  ProductPointer product_;
  Tiling tiling_;
};

}  // namespace

StepPointer makeGemmStep(const Node& node, Engine& engine) {
  const std::optional<Filter> filter = Filter::of(node);
  if (!filter || !(isFloatFilter(node) || suitsIntegerProduct(node, *filter))) return nullptr;
  return std::make_unique<GemmStep>(isFloatFilter(node)
                                        ? makeFloatProduct(engine, *filter, node.operands[1]->isExpendable)
                                        : makeIntegerProduct(node, engine, *filter),
                                    engine.pool);
}

StepPointer makePackedStep(const Node& node, Engine& engine) {
  if (node.type(0) != DType::Float32 || node.resultType() != DType::Float32) return nullptr;
  const std::optional<Filter> filter = PackedWeights::suits(*node.operands[1]) ? Filter::of(node) : std::nullopt;
  if (!filter || filter->groups > 1) return nullptr;
  return std::make_unique<GemmStep>(makePackedProduct(node, engine, *filter), engine.pool);
}

}  // namespace netfold::runtime
