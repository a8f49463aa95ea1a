// A matrix product whose right operand changes from run to run, and so is packed in each, or read where it lies.
#include "runtime/kernels/few_rows.h"
#include "runtime/kernels/gemm.h"
#include "runtime/steps/broadcast.h"
#include "runtime/steps/matrices.h"
#include "runtime/steps/steps.h"
#include "runtime/steps/tiling.h"

namespace netfold::runtime {
namespace {

using kernels::kPanel;

class MatMulStep final : public Step {
 public:
  explicit MatMulStep(const ThreadPool& pool) : tiling_(pool) {}

  Workspace reshape(Views operands, Views results) override {
    if (operands[0].shape.rank() < 2 || operands[1].shape.rank() < 2 || operands[0].count() == 0) return std::nullopt;
    a_ = Matrices(operands[0].shape);
    b_ = Matrices(operands[1].shape);
    y_ = Matrices(results[0].shape);
    aBatch_ = {a_.batch, y_.batch};
    bBatch_ = {b_.batch, y_.batch};
    constexpr size_t kCachedWords = 64 << 10;
    // As when one token attends to a cache. Threads then share the matrices of the batch, and not their columns.
    streams_ = y_.rows < kernels::kTileRows && y_.columns % 4 == 0 && y_.batch.count() > 1;
    tiling_.plan({.rows = y_.rows,
                  .columns = streams_ ? 1 : y_.columns,
                  .depth = streams_ ? b_.rows * b_.columns : b_.rows,
                  .mostRows = kCachedWords / b_.rows,
                  .fewestRows = 32,
                  .batch = y_.batch.count()});
    WorkspaceLayout scratch;
    scratch.add<float>(streams_ ? 0 : uint64_t{roundUp(b_.columns, kPanel)} * b_.rows);
    return tiling_.reserve(scratch);
  }

  void run(Views operands, Views results, uint8_t* workspace) override {
    tiling_.forEachPiece(workspace, [&](const Tiling::Piece& piece) {
      const float* a = a_.at(operands[0], aBatch_.offsetOf(piece.batch), piece.firstRow);
      const float* b = b_.at(operands[1], bBatch_.offsetOf(piece.batch));
      float* y = y_.at(results[0], piece.batch, piece.firstRow);
      if (streams_) return kernels::multiplyByStreamed(a, piece.rows, a_.columns, {b, b_.rows, b_.columns}, y);
      auto* panels = arrayAt<float>(piece.scratch, 0);
      if (!piece.hadSameBatch) kernels::pack(b, b_.columns, b_.columns, b_.rows, panels);
      kernels::multiply({piece.rows, piece.columns, b_.rows, a, a_.columns, panels + piece.firstColumn * b_.rows},
                        {y + piece.firstColumn, y_.columns});
    });
  }

 private:
  Tiling tiling_;
  Matrices a_;
  Matrices b_;
  Matrices y_;
  Broadcast aBatch_;
  Broadcast bBatch_;
  bool streams_ = false;
};

}  // namespace

StepPointer makeMatMulStep(const Node& node, Engine& engine) {
  return node.isAllFloat32() ? std::make_unique<MatMulStep>(engine.pool) : nullptr;
}

}  // namespace netfold::runtime
